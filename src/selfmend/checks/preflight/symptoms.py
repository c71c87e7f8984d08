"""Patterns for messages that say that a file, a variable or the network is unavailable."""

import re

ABSENT = re.compile(
    r"(?i)no such file|not ?found|ENOENT|(?:not|n't) exist|missing|not installed|unavailable"
    r"|not available|\bno\b|(?:cannot|can't|could ?not|couldn't|unable to|failed to) "
)
UNSET = re.compile(r"(?i)KeyError|not set|unset|undefined|NotPresent|required|unbound")
READ_ONLY = re.compile(r"(?i)read-?only ?file ?system|EROFS")
DENIED = re.compile(r"(?i)permission ?denied|operation not permitted|\bE(?:ACCES|PERM)\b")
"""What Landlock and Seatbelt say, of a read, a write and a connection alike."""
CONNECTING = re.compile(r"(?i)\bconnect|urlopen|\bsocket\b|\bdial tcp")
REFUSED = re.compile(
    r"(?i)connection ?refused|ECONNREFUSED|Errno 111|(?:could not|couldn't|can't|failed to) connect"
)
PORT_IN_USE = re.compile(r"(?i)address already in use|EADDRINUSE|AddrInUse")
NO_ROUTE = re.compile(
    r"(?i)network ?(?:is )?unreachable|ENETUNREACH|EAI_AGAIN|\bENOTFOUND|gaierror|getaddrinfo"
    r"|name ?resolution|name or service not known|nodename nor servname|UnknownHost|no such host"
    r"|(?:not|n't|unable to|failed to) resolve (?:host|proxy|address|')|dial tcp: lookup"
    r"|failed to lookup address|dns error|temporary failure resolving|translate host name"
)
CONNECTION_ERROR = re.compile(
    r"(?i)fetch failed|Connect(?:ion)? ?(?:Error|Exception)|(?:not|n't|unable to|failed to) connect"
    r"|failed to (?:download|fetch)|could not (?:GET|transfer)"
    r"|\(from versions: none\)|could not (?:resolve (?:all )?(?:dep|files|artifact)|install pack)"
)
"""These do not say whether the address was a local one. pip names the cause only in warnings."""
INVALID_HOST = re.compile(
    r"(?:://|['\"]|host:? |lookup |EAI_AGAIN )[\w.-]{1,200}\.invalid(?![\w.])"
)
"""Such a name resolves nowhere."""

_SERVICE = r"(?:server|service|\bapi\b|host|endpoint|registry|site|\w\.(?:com|org|net|io)\b)"
OFFLINE_REASON = re.compile(
    r"(?i)network\b|internet|offline|online|\bconnect|reach|\bdns\b|download"
    rf"|{_SERVICE}.{{0,40}}(?:available|down|running|responding)|\bno\b.{{0,40}}{_SERVICE}"
)
OPT_IN = re.compile(r"(?<![\w-])--?[a-z]|\b[A-Z]{2,}_[A-Z_]{2,}\b(?<!EAI_AGAIN)|(?i:short mode)")
"""A skip that asks for a flag or a variable has not tried anything."""


def names(text: str, name: str) -> bool:
    """Whether the text has this variable, path or number as a whole word."""
    flags = re.IGNORECASE if "_" in name else 0  # Settings libraries name DB_URL as db_url.
    return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text, flags))
