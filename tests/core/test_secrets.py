import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.core.secrets import MARKER, Redactor

# Built from pieces, so that scanners do not take this file for a leak.
BODY = "a1B2c3D4" * 5
KEY = "-----{} RSA PRIVATE" + " KEY-----"
ENVIRON = {
    "SHOP_API_KEY": "k3y.with(regex)+",
    "LONGER_TOKEN": "k3y.with(regex)+more",
    "DATABASE_URL": "postgres://app:hunter22@db/shop",
    "PGPASSWORD": "postgres",
    "MAX_TOKENS": "10000000",
    "GIT_AUTHOR_EMAIL": "ada@example.com",
    "SSH_AUTH_SOCK": "/run/agent/1234",
    "GOOGLE_APPLICATION_CREDENTIALS": "/etc/service.json",
    "PWD": "/srv/shop-2",
}
redactor = Redactor(ENVIRON)


def test_only_secret_values_are_named():
    redacted = redactor.redact(" ".join(ENVIRON.values()))
    assert MARKER.findall(redacted) == ["SHOP_API_KEY", "LONGER_TOKEN", "DATABASE_URL"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"key=sk-ant-api03-{BODY};", "key=[redacted];"),
        (f"a\\nghp_{BODY}", "a\\n[redacted]"),
        ("AKIA" + "A1B2" * 4, "[redacted]"),
        (f"eyJ{BODY}.eyJ{BODY}.{BODY} ok", "[redacted] ok"),
        (f"Authorization: Bearer {BODY}", "Authorization: Bearer [redacted]"),
        ("redis://:s3cr@t@cache:6379/0", "redis://:[redacted]@cache:6379/0"),
        (f"{KEY.format('BEGIN')}\n{BODY}\nab==\n{KEY.format('END')}\nok", "[redacted]\nok"),
        (f"{KEY.format('BEGIN')}\\n{BODY}\\n{KEY.format('END')}", "[redacted]"),
        (f"-{KEY.format('BEGIN')}\n-{BODY}\n-{KEY.format('END')}", "-[redacted]"),
        (f"{KEY.format('BEGIN')}\r\n{BODY}\r\n[cut off]", "[redacted]\r\n[cut off]"),
    ],
    ids=range(10),
)
def test_credentials_are_known_by_their_shape(text, expected):
    assert redactor.redact(text) == expected


@pytest.mark.parametrize(
    "code",
    [
        "token = get_token()",
        "def login(password: str) -> None:",
        'headers = {"Authorization": f"Bearer {token}"}',
        "Uses Bearer authentication_middleware",
        'url = f"postgres://{user}:{password}@{host}"',
        "http://user:pass@example.com and http://localhost:8080/a@b",
        "task-scheduler-with-a-long-name-2024 sk-learn-is-a-long-package-name-v2",
        f'if line.startswith("{KEY.format("BEGIN")}"):',
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert redactor.redact(code) == code


@given(st.lists(st.sampled_from([*ENVIRON.values(), " ", "é", "\n"])).map(" ".join))
def test_named_values_come_back_and_redacting_twice_changes_nothing(text):
    redacted = redactor.redact(text)
    assert redactor.restore(redacted) == text
    assert redactor.redact(redacted) == redacted


def test_restore_reveals_only_secrets_that_it_hid():
    text = "[redacted] [redacted:PWD] [redacted:GONE_KEY]"
    assert redactor.restore(text) == text


@pytest.mark.parametrize("piece", ["sk-", "eyJ-", "://a:", "Bearer ", KEY.format("BEGIN")])
def test_a_flood_of_near_misses_is_read_through(piece):
    text = piece * (500_000 // len(piece))
    assert redactor.redact(text) == text
