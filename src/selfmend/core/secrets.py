"""Keeps secrets out of prompts and out of everything that is stored."""

import re
from collections.abc import Iterable, Mapping
from itertools import count

MARKER = re.compile(r"\[redacted(?::(?P<name>[\w.-]+))?\]")

_SECRET_NAME = re.compile(
    r"(?:KEYS?|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|COOKIE|AUTHORIZATION)(?![A-Z])"
    r"|(?<![A-Z])(?:AUTH|PASS|PAT|DSN|WEBHOOK)(?![A-Z])|_PWD$"
)
# These say where a secret is or how it is used, as in SSH_AUTH_SOCK and GIT_CONFIG_KEY_0.
_ABOUT_A_SECRET = re.compile(
    r"_(?:FILE|PATH|DIR|SOCK|NAME|TYPE|MODE|METHOD|HOST|USER|USERNAME|ENDPOINT)$|^GIT_CONFIG_KEY_"
)
_ORDINARY_VALUE = re.compile(r".{0,7}|[A-Za-z][a-z]{0,14}|\d{0,11}|[~.]?/[\w./ -]*\.\w{2,5}")

_GAP = r"""(?:\n-(?!----END)|[\s"',]|\\[nr])*+"""
_KEY_LABEL = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = re.compile(
    rf"-----BEGIN {_KEY_LABEL}(?:{_GAP}\+?[A-Za-z-]{{1,20}}: [^\n\\]{{0,80}}+){{0,4}}"
    rf"(?:{_GAP}[A-Za-z0-9+/=]{{16,}}+)++"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=]++){{0,3}}{_GAP}-----END {_KEY_LABEL})?"
)
_TOKEN = re.compile(
    r"""(?:\b|(?<=\\[nrt]))(?:
        (?:sk|xai|pplx)-(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z0-9]{12})[\w-]{20,}+
      | (?:gh[pousr]|hf|npm|gsk|r8|whsec|[sr]k_(?:live|test))_[A-Za-z0-9]{24,}+
      | (?:github_pat_|glpat-|pypi-AgE|AIza|ya29\.|xox[abeprs]-)[\w-]{20,}+
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | (?<!\w-)(?<!--)eyJ[\w-]{8,}+\.eyJ[\w-]++\.[\w-]*+
    )""",
    re.VERBOSE | re.ASCII,
)
_HEADER = re.compile(
    r"""(?P<before>[Bb]earer\ (?=[\w.~+/-]{0,60}\d)
                  |[Aa]uthorization["']?:\ ?["']?(?:Basic|[Tt]oken)\ )[\w.~+/-]{16,}+=*""",
    re.VERBOSE | re.ASCII,
)
# Placeholders such as {password}, $PASSWORD, %s and the word "pass" are code, not secrets.
_URL_PASSWORD = re.compile(
    r"""(?P<before>://[^\s:/@"'\[]{0,200}+:)
        (?![$<*]|%[s(]|(?i:pass|password|passwd|pwd?|p|secret)@)[^\s/"'{}\[\]]{1,200}(?=@)""",
    re.VERBOSE,
)
# A login in a URL, an option such as -Dpassword=, or a long run of letters and digits.
_POSSIBLE_SECRET = re.compile(
    r"://[^\s/@]{1,300}@|(?i:pass|pwd|secret|token|key|sig)\w{0,9}[\"']?[=:]"
    r"|(?=[A-Za-z]{0,19}\d)[A-Za-z0-9]{20}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-"
)


class Redactor:
    """Hides the values of secret-looking variables, and text in the shape of a credential."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._values: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._known = MARKER
        stripped = ((name, value.strip()) for name, value in sorted(environ.items()))
        self.add((name, value) for name, value in stripped if is_secret(name, value))

    def add(self, secrets: Iterable[tuple[str, str]]) -> None:
        """Hide these values too. A name that is taken by another value gets a number."""
        values, names = dict(self._values), dict(self._names)
        for name, value in secrets:
            label = re.sub(r"[^\w.-]", "_", name) or "_"
            numbered = (f"{label}.{number}" if number > 1 else label for number in count(1))
            free = next(one for one in numbered if values.get(one, value) == value)
            values[free] = value
            names.setdefault(value, free)
        longest_first = sorted(names, key=len, reverse=True)
        # Other threads may be redacting, so the pattern changes last.
        self._values, self._names = values, names
        self._known = re.compile("|".join([MARKER.pattern, *map(re.escape, longest_first)]))

    def redact(self, text: str) -> str:
        if any(value in text for value in self._names):
            text = self._known.sub(self._marker, text)
        for shape in (_PRIVATE_KEY, _TOKEN):
            text = shape.sub("[redacted]", text)
        for shape in (_HEADER, _URL_PASSWORD):
            text = shape.sub(r"\g<before>[redacted]", text)
        return text

    def restore(self, text: str) -> str:
        """Put named values back. A marker with no name, or an unknown one, stays."""
        return MARKER.sub(lambda marker: self._values.get(marker["name"], marker[0]), text)

    def _marker(self, found: re.Match[str]) -> str:
        name = self._names.get(found[0])
        return f"[redacted:{name}]" if name else found[0]


def is_ordinary(value: str) -> bool:
    """Whether a value is too short or too common to hide: a word, a number or a file's path."""
    return bool(_ORDINARY_VALUE.fullmatch(value))


def is_secret(name: str, value: str) -> bool:
    if not MARKER.fullmatch(f"[redacted:{name}]"):
        return False
    if _URL_PASSWORD.search(value):
        return True
    name = name.upper()
    return bool(
        _SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name) and not is_ordinary(value)
    )


def has_credential(text: str) -> bool:
    """Whether the text holds a private key, a provider's token or a URL with a password."""
    long = " ".join([word for word in text.split() if len(word) >= 16])  # Far quicker to search.
    return bool(_PRIVATE_KEY.search(text) or _URL_PASSWORD.search(long) or _TOKEN.search(long))


def may_be_secret(name: str, value: str) -> bool:
    """Wider than `is_secret`, for where a doubt costs little: a short password counts too."""
    named = _SECRET_NAME.search(name.upper()) and not _ABOUT_A_SECRET.search(name.upper())
    shapes = (_PRIVATE_KEY, _TOKEN, _HEADER, _POSSIBLE_SECRET)
    return bool(named) or any(shape.search(value) for shape in shapes)
