import textwrap

import pytest

from selfmend.code.edits.editor import apply_edits
from tests.support.files import write_files


@pytest.fixture
def edit(tmp_path):
    """Applies a reply to some files, and returns all the files as text."""

    def run(files, reply, focus=None):
        write_files(tmp_path, files)
        apply_edits(textwrap.dedent(reply).lstrip("\n"), tmp_path, focus)
        paths = filter(lambda path: path.is_file(), tmp_path.rglob("*"))
        return {str(p.relative_to(tmp_path)): p.read_text(errors="replace") for p in paths}

    return run
