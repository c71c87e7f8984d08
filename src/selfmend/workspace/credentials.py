"""Tells which files hold keys or credentials, by name or by content, and reads their secrets."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import starmap
from pathlib import Path

from selfmend.core.encodings import charset_of
from selfmend.core.secrets import has_credential, is_ordinary, is_secret

MAX_BYTES = 2**20
"""How much of a file is read for its secrets."""
MAX_SEARCHED = 2**18
"""How much of a file with an ordinary name is searched for one."""
MAX_VALUES = 200
Variables = list[tuple[str, str]]

_DOTENV = re.compile(r"\.envrc|[^/]*\.env|\.env[.-][^/]+")
_TEMPLATE = re.compile(r"(?i)example|sample|template|schema|\.(?:dist|tpl|md|py|[cm]?[jt]s)$")
_NAME = re.compile(
    r"""(?:[._](?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|boto|my\.cnf
                 |terraformrc|yarnrc\.yml|dev\.vars)
         | pip\.(?:conf|ini) | kubeconfig(?:\.\w+)? | key(?:store)?\.properties
         | id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*
         | .*\.(?:pem|key|p8|p12|pfx|pkcs12|ppk|jks|keystore|keytab|kdbx|gpg|asc|ovpn|kubeconfig
                 |token|secrets?|tfplan|tfvars(?:\.json)?|tfstate(?:\.\d+)?)
         | (?:.*[._-])?(?:secrets?|credentials?|creds|(?:api|private)[_-]?keys?)
           (?:\.\w+)?\.(?:json|ya?ml|toml|ini|txt|cfg|conf|csv|xml|properties)
         | (?:client[_-]secret|service[_-]?account)[\w.-]*\.json
         | \.?(?:[\w-]*[_-])?(?:secrets?|credentials?|token|pass|passwords?)(?:\.txt)?
        )(?:\.(?:bak|backup|old|orig)|~)?""",
    re.VERBOSE | re.IGNORECASE,
)
_FOLDER = re.compile(r"(?:^|/)\.?(?:secrets|credentials)/|(?:^|/)\.(?:ssh|aws|gnupg|kube|azure)/")
_SOURCE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|php|java|kt|cs|c|cc|cpp|h|map|html|md)$")
_HINTS = (b"key", b"token", b"secret", b"pass", b"auth", b"credential")
_PAIR = r"""["']?(?P<name>[A-Za-z_][\w.-]{1,80}+)["']?[ \t]{0,20}(?::=|=>|[:=>])[ \t]{0,20}"""
_QUOTED = r"""(?P<quote>["'])(?P<value>[^\n"']{8,500}+)(?P=quote)"""
_WRAPPED = r"""(?:\{\s{0,40}"value":\ ?)?"""  # As Terraform writes its outputs.
_BARE = r"""(?P<bare>[^\s"'<,;]{8,500}+)"""
_IN_DATA = re.compile(rf"""(?<![\w.-]){_PAIR}{_WRAPPED}(?:{_QUOTED}|{_BARE})""")
_IN_SOURCE = re.compile(rf"(?m)^[ \t]{{0,40}}(?:(?:export|const|let|var) )*\$?{_PAIR}{_QUOTED}")
_TELLING_NAME = re.compile(
    r"(?i)(?:secret|passw(?:or)?d|passphrase|(?:api|access|secret|private)[_.-]?key(?:_base)?"
    r"|key-data|(?:api|auth|access|refresh|bot)[_.-]?token)$"
)
_PLACEHOLDER = re.compile(r"[$<{%(\[*]|\w+://|[a-z_.]+$|[A-Z_]+$|(?i:your|change|xxx)")
_GENERATED_VALUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.~-]{16,}")
_WORD = re.compile(r"(?<![\w+/.~-])(?=[\w+/.~-]{0,200}\d)[\w+/.~-]{12,500}+=*")


def is_dotenv(path: str) -> bool:
    """Whether a file's name says that it holds variables, and is no template for such a file."""
    name = path.rpartition("/")[2]
    return ".env" in name and bool(_DOTENV.fullmatch(name)) and not _TEMPLATE.search(name)


def has_credential_name(path: str) -> bool:
    """Whether a relative path says that its file holds a key or credentials."""
    name = path.rpartition("/")[2]
    named = _NAME.fullmatch(name) or _FOLDER.search(path)
    return is_dotenv(name) or bool(named and not (_TEMPLATE.search(name) or _SOURCE.search(name)))


def has_credential_content(file: Path) -> bool:
    """Whether it holds a private key or a provider's token, or gives a password a value."""
    text = _text(file, MAX_SEARCHED)
    lower = text.encode(errors="replace").lower()
    pairs = _pairs(file, text) if any(hint in lower for hint in _HINTS) else ()
    return has_credential(text) or any(starmap(_is_credential, pairs))


def values_in(file: Path) -> Variables:
    """What may be secret in a file of credentials, each with a name to stand for it."""
    text = _text(file, MAX_BYTES)
    if is_dotenv(file.name):
        return list(_variables(text))
    values = [value for name, value in _pairs(file, text) if _is_secret_pair(name, value)]
    if has_credential_name(file.name) or "PRIVATE KEY" in text or len(text.split()) == 1:
        values += _WORD.findall(text)
        values += text.split() if len(text.split()) == 1 and "=" not in text else ()
    unique = list(dict.fromkeys(values))[:MAX_VALUES]
    return [(f"{file.name}-{number}", value) for number, value in enumerate(unique, 1)]


def secrets_by_name(root: Path) -> Variables:
    """Those in the root's own .env files that look secret. This needs no snapshot, and is quick."""
    files = sorted(path for path in root.glob("*.env*") if is_dotenv(path.name))
    found = ((name, value) for file in files for name, value in values_in(file))
    return [
        (name, value) for name, value in found if is_secret(name, value) and value not in str(root)
    ]


def _is_credential(name: str, value: str) -> bool:
    """Stricter than `is_secret`: a parser's `token` or a cache's `key` is none."""
    if _TELLING_NAME.search(name):
        return not (is_ordinary(value) or _PLACEHOLDER.match(value))
    return name.lower().endswith(("token", "auth")) and bool(_GENERATED_VALUE.fullmatch(value))


def _is_secret_pair(name: str, value: str) -> bool:
    return not is_ordinary(value) and bool(_TELLING_NAME.search(name) or is_secret(name, value))


def _pairs(file: Path, text: str) -> Iterator[tuple[str, str]]:
    """Names with their values. In source code, only a line that assigns a literal counts."""
    if _SOURCE.search(file.name):
        assigned = (found.group("name", "value") for found in _IN_SOURCE.finditer(text))
        return ((name, value) for name, value in assigned if " " not in value)
    return ((found["name"], found["value"] or found["bare"]) for found in _IN_DATA.finditer(text))


def _text(file: Path, most: int) -> str:
    """The start of a regular file. Nothing if that is binary, or cannot be read."""
    if os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises where it may not look.
        with suppress(OSError), file.open("rb") as stream:
            data = stream.read(most)
            text = data.decode(charset_of(data), "replace")
            return "" if "\0" in text[:1024] else text
    return ""


def _variables(text: str) -> Iterator[tuple[str, str]]:
    from dotenv.parser import parse_stream

    for row in parse_stream(io.StringIO(text, None)):
        name, _, written = row.original.string.strip().partition("=")
        # A line that this parser refuses may still be one that the project's reads.
        if value := written.strip("\"' ") if row.error else (row.value or "").strip():
            yield row.key or name.strip(), value
