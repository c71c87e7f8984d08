"""The built-in techniques, a file each."""
