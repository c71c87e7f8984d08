"""Small projects on disk."""

import textwrap


def write_files(folder, files):
    """Create `files`, a mapping from relative path to text (dedented) or bytes."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
    return folder
