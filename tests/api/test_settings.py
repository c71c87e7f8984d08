import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend import UsageError
from selfmend.api.settings import amend_settings, load_settings
from selfmend.core.durations import format_duration, parse_duration
from tests.support.files import write_files

SETTINGS = '# Für später\ncheck = "make test"\nmax-time = "1h 30m"\n'


def test_flags_come_before_variables_and_variables_before_the_file(tmp_path, monkeypatch):
    write_files(tmp_path, {"selfmend.toml": "max_attempts = 1\nplateau = 1\nexperts = 1\n"})
    monkeypatch.setenv("SELFMEND_MAX_ATTEMPTS", "2")
    monkeypatch.setenv("SELFMEND_PLATEAU", "2")

    settings = load_settings(tmp_path, {"max_attempts": 3, "plateau": None})

    assert (settings.max_attempts, settings.plateau, settings.experts) == (3, 2, 1)


@pytest.mark.parametrize(("trust", "files"), [("1", ("/file",)), ("", ())])
def test_a_grant_adds_to_the_variables_and_a_trusted_files(tmp_path, monkeypatch, trust, files):
    write_files(tmp_path, {"selfmend.toml": 'sandbox_write = "/file"'})
    monkeypatch.setenv("SELFMEND_TRUST", trust)
    monkeypatch.setenv("SELFMEND_SANDBOX_WRITE", "/variable")

    settings = load_settings(tmp_path, {"sandbox_write": ["/flag"]})

    assert settings.sandbox_write == (*files, "/variable", "/flag")


def test_a_grant_on_resume_adds_to_the_runs_own_or_takes_one_back():
    spec = {"settings": {"sandbox_env": ["A", "B", "!C"]}}

    assert amend_settings(spec, {"sandbox_env": ["!B", "C"]}).sandbox_env == ("A", "!B", "C")


def test_pyproject_holds_settings_too(tmp_path):
    write_files(tmp_path, {"pyproject.toml": '[tool.selfmend]\nagent = ["local", "claude"]\n'})

    assert load_settings(tmp_path, {}).agent == ("local", "claude")


def test_a_broken_pyproject_without_our_settings_is_left_for_the_agent(tmp_path):
    write_files(tmp_path, {"pyproject.toml": "[project\n"})

    assert load_settings(tmp_path, {}).attempt_limit == 12


@pytest.mark.parametrize(
    ("value", "ladder"),
    [("cmd:echo a,b", ("cmd:echo a,b",)), ('["local", "claude"]', ("local", "claude"))],
)
def test_a_variable_holds_one_value_or_a_json_list(tmp_path, monkeypatch, value, ladder):
    monkeypatch.setenv("SELFMEND_AGENT", value)

    assert load_settings(tmp_path, {}).agent == ladder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    write_files(tmp_path, {"selfmend.toml": SETTINGS.replace("\n", newline).encode(encoding)})

    settings = load_settings(tmp_path, {})

    assert (settings.check, settings.max_time) == ("make test", 5_400)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("max_atempts = 3", "Did you mean max_attempts"),
        ("max_cost = nan", "max_cost in .*selfmend.toml"),
        ("max_time = '-2h'", "such as 90s"),
        ("sandbox = 'maybe'", "'auto', 'require' or 'off'"),
        ("\ncheck = pytest", "line 2"),
        (SETTINGS.encode("cp1252"), "line 1: this is not UTF-8"),
    ],
)
def test_a_wrong_setting_is_named_with_its_place(tmp_path, content, complaint):
    (tmp_path / "selfmend.toml").write_bytes(
        content if type(content) is bytes else content.encode()
    )

    with pytest.raises(UsageError, match=complaint):
        load_settings(tmp_path, {})


@given(st.integers(0, 3_599))
def test_a_printed_duration_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


@pytest.mark.parametrize("text", ["", "h", "5ms", "1h30", "1,5h", "2 months"])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(ValueError, match="such as"):
        parse_duration(text)
