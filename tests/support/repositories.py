"""Real git repositories, and folders' contents."""

import subprocess


def git(folder, *args, stdin=None):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    command = ["git", *identity, "-c", "protocol.file.allow=always", *args]
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    return folder


def contents(folder, without=".git"):
    """Every file's bytes and every link's target."""
    return {
        path.relative_to(folder).as_posix(): (
            str(path.readlink()) if path.is_symlink() else path.read_bytes()
        )
        for path in folder.rglob("*")
        if (path.is_symlink() or path.is_file()) and without not in path.relative_to(folder).parts
    }
