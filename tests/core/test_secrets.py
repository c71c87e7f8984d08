import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.core.secrets import MARKER, Redactor, as_redacted, how_to_supply, is_lost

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


SHAPED = [f"ghp_{BODY}", "redis://:s3cr3t@cache"]
SPELT = ["[redacted]", "[redacted:SHOP_API_KEY]", "[\\redacted]", "[redacted#abcd]"]
SPELT += ["[secret not stored (00000000):SHOP_API_KEY]"]
texts = st.lists(st.sampled_from([*ENVIRON.values(), *SHAPED, *SPELT, "é", "\n"])).map(" ".join)


@given(texts)
def test_redacting_twice_changes_nothing(text):
    redacted = redactor.redact(text)
    assert redactor.redact(redacted) == redacted


@given(texts)
def test_packed_text_comes_back_whole_where_its_secrets_are_at_hand(text):
    packed, later = redactor.pack(text), Redactor(ENVIRON)
    later.learn(" ".join(SHAPED))
    assert later.unpack(packed) == text
    assert as_redacted(packed) == redactor.redact(text)
    assert not any(secret in packed for secret in ("k3y.", "hunter22", BODY, "s3cr3t"))


@given(texts)
def test_text_is_lost_only_if_it_held_a_secret_and_stays_so_when_stored_again(text):
    packed, stranger = redactor.pack(text), Redactor({})
    unpacked = stranger.unpack(packed)
    assert is_lost(unpacked) == (redactor.redact(text) != text)
    assert stranger.pack(unpacked) == packed
    assert stranger.redact(unpacked) == redactor.redact(text)


def test_a_variable_with_another_value_is_not_taken_for_the_secret():
    packed = redactor.pack(ENVIRON["DATABASE_URL"])
    lost = Redactor({"DATABASE_URL": "postgres://app:other-one@live/shop"}).unpack(packed)
    assert is_lost(lost)
    assert how_to_supply(lost).startswith("Set DATABASE_URL to the value that it had")


def test_a_secret_that_is_supplied_again_stays_hidden():
    later = Redactor({"SELFMEND_SECRETS": f"unrelated-1\n{ENVIRON['SHOP_API_KEY']}"})
    secret = later.unpack(redactor.pack(ENVIRON["SHOP_API_KEY"]))
    assert (secret, later.redact(secret)) == (ENVIRON["SHOP_API_KEY"], "[redacted:SHOP_API_KEY]")


def test_an_earlier_releases_markers_reveal_only_secrets_that_are_hidden():
    assert redactor.unpack("[redacted:SHOP_API_KEY]") == ENVIRON["SHOP_API_KEY"]
    assert all(is_lost(redactor.unpack(one)) for one in ("[redacted]", "[redacted:PWD]"))


@pytest.mark.parametrize("piece", ["sk-", "eyJ-", "://a:", "Bearer ", KEY.format("BEGIN")])
def test_a_flood_of_near_misses_is_read_through(piece):
    text = piece * (500_000 // len(piece))
    assert redactor.redact(text) == text
