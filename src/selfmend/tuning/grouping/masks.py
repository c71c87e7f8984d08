"""Masks the parts of a message that are variable by their form alone."""

import re

from selfmend.tuning.grouping.vocabulary import OUTCOMES, is_error_type

HOLE = "<*>"
_MAX_READ = 2_000
_MAX_TEMPLATE = 400

# Scripts without spaces (from U+2E80) count as punctuation, or a digit would mask a sentence.
_LETTER = r"[^\W\u2e80-\U0010ffff]"
_JOINT = r"(?!\.\.)[-.+@$%~/\\#*]++|'(?=t\b)"
WORD = re.compile(rf"<\*>|{_LETTER}++(?:(?:{_JOINT}){_LETTER}++)*+")
_PIECE = re.compile(rf"(?:(?<![\w>])[-+#$~.*]{{1,8}}+)?(?:{WORD.pattern})%?")

_DAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_WITH_UNIT = re.compile(
    r"(?:(?<= )<)?<\*> (?:(?i:[kmgtp]i?b(?:ps)?|b|bytes?|[nuµm]?s|[ap]m"
    r"|(?:milli|micro|nano)?sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?)"
    r"|UTC|GMT|[ECMP][SD]T|[CEW]ES?T|[BIJK]ST)\b(?![=-])"
)
_SPANNING = re.compile(
    rf"""(?x)
      \b[a-z][a-z+]{{1,15}}://[^\s"'<>)\]]*[^\s"'<>)\].,;:]       # a URL
    | (?<![\w>*])(?:[A-Za-z]:|~|\.\.?)?[/\\]{{1,2}}[\w.$~](?:[^\s"'<>()\[\],;:]*[\w/\\*])?  # a path
    | (?<=\s)/(?!\S)
    | (?<![\w:])[\da-fA-F]{{0,4}}(?::[\da-fA-F]{{0,4}}){{1,7}}:[\da-fA-F]{{1,4}}\b  # IPv6, MAC
    | \b(?:{_DAY},?\ )?(?:{_MONTH}\ (?=\d)|\d\d?\ {_MONTH}\b) | \b{_DAY},?\ (?=\d)
    | \b(?:null|nil|None)\b(?!\ [a-z])                            # but not "null pointer"
    """
)
_LITERALS = frozenset({"true", "false", "localhost"})
_ADDRESS = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,12}|.+@.+")
_HEX = re.compile(r"[a-f]{8,}|[A-F]{8,}")
_CLASS_NAME = re.compile(r"(?>[A-Z]{0,4}\d{0,5}[A-Z]{1,5}[a-z]{3,}){2,}\d?")
_QUOTED = re.compile(
    r"""(?<!["']: )(?<!["']:)(?<!\w)(['"`])([^\s'"`]+)(['"`])(?!\w|: ?["'{\[\d<])"""
)
_ASSIGNED = re.compile(
    rf"""(<\*>|\b\w++)(=| = )({WORD.pattern}|"[^"]*"|'[^']*'|/|(?= \w+=|[,;]|$))(?![=(])"""
)
_GAP = r"[\s.,:;/\\|@#*+>-]"
_ASIDE = rf"[(\[{{<] ?<\*>{_GAP}{{0,3}}[)\]}}>]"
_RUN = re.compile(rf"<\*>(?:{_GAP}{{0,6}}<\*>| ?{_ASIDE}| \(\))+|{_ASIDE} ?<\*>")
_REPEATS = re.compile(r"(?<!\S)(\S+(?: \S+){1,3}?)(?: \1(?!\S))+")


def mask(text: str) -> str:
    text = " ".join("".join(c if c.isprintable() else " " for c in text[:_MAX_READ]).split())
    text = _SPANNING.sub(HOLE, text)
    text = _PIECE.sub(lambda piece: HOLE if _is_variable(piece[0]) else piece[0], text)
    text = _WITH_UNIT.sub(HOLE, text)
    text = _ASSIGNED.sub(_assigned, _QUOTED.sub(_quoted, text))
    text = _REPEATS.sub(r"\1", collapse(text)).rstrip(". ")
    return text if len(text) <= _MAX_TEMPLATE else _cut(text)


def collapse(template: str) -> str:
    """One hole for each run of them, since a list's length is as variable as its items."""
    for _ in range(3):
        template, runs = _RUN.subn(HOLE, template)
        if not runs:
            break
    return template


def _is_variable(piece: str) -> bool:
    if piece.endswith(HOLE):
        return True
    if piece.isalpha():
        return piece.lower() in _LITERALS or bool(_HEX.fullmatch(piece))
    if is_error_type(piece) or piece == "I/O" or _CLASS_NAME.fullmatch(piece):
        return False
    return bool(re.search(r"[\d/\\]", piece) or _ADDRESS.fullmatch(piece))


def _quoted(found: re.Match[str]) -> str:
    opening, value, closing = found.groups()
    name = found.string[: found.start()].rstrip(" :=").rpartition(" ")[2]
    return found[0] if _tells_the_outcome(name, value) else opening + HOLE + closing


def _assigned(found: re.Match[str]) -> str:
    name, sign, value = found.groups()
    return found[0] if _tells_the_outcome(name, value) else name + sign + HOLE


def _tells_the_outcome(name: str, value: str) -> bool:
    return name.lower() in OUTCOMES or is_error_type(value)


def _cut(template: str) -> str:
    kept = template[:_MAX_TEMPLATE]
    return (kept.rpartition(" ")[0] or kept) + " …"
