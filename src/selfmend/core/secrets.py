"""Keeps secrets out of prompts and out of everything that is stored.

A secret has three stand-ins:

- `[redacted:NAME]` is what people and models read.
- `[redacted:NAME#1a2b]` is stored where the text will be used again. The digest is long enough to
  pick the secret from the few that a later process has, and too short to tell what it was.
- `[secret not stored (9f3c01d7):NAME#1a2b]` is what that process reads if it lacks the secret. Such
  text must never be acted on. The number is the process's own, so no other text can pass for it.
"""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import count

MARKER = re.compile(r"\[redacted(?::(?P<name>[\w.-]+))?\]")
SUPPLIED = "SELFMEND_SECRETS"
"""The variable in which a user gives secrets again, one on each line."""
MAX_LEARNT = 256
"""With many more to choose from, a short digest could pick a wrong one."""

_WHICH = r"(?P<which>(?::(?P<name>[\w.-]+))?(?:#(?P<digest>[0-9a-f]{4}))?)"
_PACKED = re.compile(rf"\[(?P<escapes>\\*)redacted{_WHICH}\]")
_NOT_STORED = f"[secret not stored ({os.urandom(4).hex()})"
_LOST = re.compile(rf"{re.escape(_NOT_STORED)}{_WHICH}\]")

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
_SHORTEST_CREDENTIAL = 16
"""None of the three shapes above fits in less, which spares most names a search."""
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
        self._environ = dict(environ)
        self._values: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._learnt: set[str] = set()
        self.known = _PACKED
        """Matches each value that is hidden by name. It is replaced whenever one is added."""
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
        self.known = re.compile("|".join([_PACKED.pattern, *map(re.escape, longest_first)]))

    def learn(self, text: str) -> str:
        """Remember the text's credentials, in memory only, so that they can be put back."""
        for secret in _credentials_in(text):
            if len(self._learnt) < MAX_LEARNT:
                self._learnt = self._learnt | {secret}  # Other threads may be reading it.
        return text

    def redact(self, text: str) -> str:
        """The text as people and models may read it."""
        if is_lost(text):
            text = _LOST.sub(lambda lost: _marker(lost["name"]), text)
        return self._hide(text, lambda name, _: _marker(name))

    def markers_for(self, text: str) -> set[str]:
        """The markers that redacting puts into the text."""
        before, after = (Counter(markers_in(one)) for one in (text, self.redact(text)))
        return set(after - before)

    def pack(self, text: str) -> str:
        """The text as it is stored for `unpack`. A marker that is merely text gets a backslash."""
        if "redacted" in text:
            text = _PACKED.sub(lambda marker: f"[\\{marker[0][1:]}", text)
        if is_lost(text):
            text = _LOST.sub(r"[redacted\g<which>]", text)
        return self._hide(text, lambda name, secret: _marker(name, _digest(secret)))

    def unpack(self, text: str) -> str:
        """The text that was packed. If a secret of it cannot be had, it `is_lost`."""

        def unpacked(marker: re.Match[str]) -> str:
            if marker["escapes"]:
                return f"[{marker[0][2:]}"
            return self._secret(marker) or f"{_NOT_STORED}{marker['which']}]"

        return _PACKED.sub(unpacked, text) if "redacted" in text else text

    def recover(self, text: str) -> str:
        """Unpacked text, with any secrets put back that have been added or learnt since."""
        return _LOST.sub(lambda lost: self._secret(lost) or lost[0], text)

    def _hide(self, text: str, marker: Callable[[str | None, str], str]) -> str:
        def named(found: re.Match[str]) -> str:
            name = self._names.get(found[0])
            return marker(name, found[0]) if name else found[0]

        if any(map(text.__contains__, self._names)):
            text = self.known.sub(named, text)
        return _replace_credentials(text, lambda secret: marker(None, secret))

    def _secret(self, marker: re.Match[str]) -> str | None:
        name, digest = marker["name"], marker["digest"]
        if digest is None:  # Release 0.1.0 stored none.
            return self._values.get(name)
        variable = self._environ.get(name, "").strip()
        at_hand = {*self._names, *self._learnt, *self._in_environment, variable} - {""}
        match [secret for secret in at_hand if _digest(secret) == digest]:
            case [secret]:
                if name and secret not in self._names:
                    self.add([(name, secret)])
                return secret
        return None

    @cached_property
    def _in_environment(self) -> set[str]:
        supplied = map(str.strip, self._environ.get(SUPPLIED, "").splitlines())
        return {*supplied, *_credentials_in("\0\n".join(self._environ.values()))}


def as_redacted(packed: str) -> str:
    """Packed text for reading, with no secret put back."""

    def plain(marker: re.Match[str]) -> str:
        return f"[{marker[0][2:]}" if marker["escapes"] else _marker(marker["name"])

    return _PACKED.sub(plain, packed) if "redacted" in packed else packed


def is_lost(text: str) -> bool:
    """Whether the text was read back without a secret that it held."""
    return _NOT_STORED in text


def how_to_supply(lost: str) -> str:
    """What a user can do about text that `is_lost`."""
    found = _LOST.search(lost)
    name, digest = found.group("name", "digest") if found else (None, None)
    variable = f"Set {name} to the value that it had" if name else ""
    if digest is None:
        return f"{variable}, or start a new run." if name else "Start a new run."
    supply = f"the secret, or text that holds it, in the variable {SUPPLIED}"
    return f"{variable}, or put {supply}." if name else f"Put {supply}."


def markers_in(text: str) -> list[str]:
    return [found[0] for found in MARKER.finditer(text)]


def _marker(name: str | None, digest: str = "") -> str:
    return f"[redacted{f':{name}' if name else ''}{f'#{digest}' if digest else ''}]"


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:4]


def _replace_credentials(text: str, replacement: Callable[[str], str]) -> str:
    if len(text) < _SHORTEST_CREDENTIAL and "://" not in text:
        return text

    def replaced(found: re.Match[str]) -> str:
        before = found.groupdict().get("before", "")
        return before + replacement(found[0][len(before) :])

    for shape in (_PRIVATE_KEY, _TOKEN, _HEADER, _URL_PASSWORD):
        text = shape.sub(replaced, text)
    return text


def _credentials_in(text: str) -> list[str]:
    found: list[str] = []

    def note(secret: str) -> str:
        found.append(secret)
        return _marker(None)

    _replace_credentials(text, note)
    return found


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
