from selfmend.cli import reports
from selfmend.workspace.store import EMPTY, Store


def test_a_diff_names_binary_and_empty_files_and_shows_no_encoded_bytes(tmp_path, capsys):
    store = Store(tmp_path / "store")
    files = {"logo.png": bytes(range(256)), "new.py": b"", "text.py": b"x = 1\n"}

    reports.diff(store.diff(EMPTY, store.write(EMPTY, files)))

    assert capsys.readouterr().out.splitlines() == [
        *("diff --git a/logo.png b/logo.png", "new file mode 100644", "Binary content"),
        *("diff --git a/new.py b/new.py", "new file mode 100644"),
        *("new file mode 100644", "--- /dev/null", "+++ b/text.py", "@@ -0,0 +1 @@", "+x = 1"),
    ]
