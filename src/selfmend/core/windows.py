"""What a user of Windows is told, by the command and by the library."""

USE_WSL = (
    "selfmend does not run on Windows itself. Run `wsl --install`, and then install and use "
    "selfmend inside WSL, with your project in its file system."
)
