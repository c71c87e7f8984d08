from selfmend.cli.app import main

main()
