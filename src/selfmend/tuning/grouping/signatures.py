"""What one message says by itself: `kind code…: template`."""

import errno
import re
from functools import lru_cache

from selfmend.core import failure_signs as signs
from selfmend.core.failures import MAX_CHARACTERS, classify
from selfmend.core.text import clip
from selfmend.tuning.grouping.causes import cause_of, without_frames
from selfmend.tuning.grouping.masking import mask

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_HTTP_STATUS = re.compile(r"[45]\d\d")
_NUMBERED = re.compile(
    r"""(?ix)
    (?: (?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))
        (?:(?:exit|return|status|error)?code|status|errno|winerror|sqlstate|signal|rc
          |exit(?:ed)?(?:\ with)?|http(?:/[\d.]{1,3}+)?)
        (?!\w)["']?\ ?[:=(\[]?\ ?["']?
      | \berror\ \#? )
    (-?\d{1,5}|0x[\da-f]{1,8}|\d\d[a-z]\d\d) (?![\w/%-]|[.:,]\d)
    """
)
_NAMED = re.compile(
    r"\b(?:(?:E|TS|CS|ORA-|SQL)\d{3,5}|SIG[A-Z]{3,6}|ERR_[A-Z_]{3,40}"
    rf"|EAI_[A-Z]{{3,12}}|ENOTFOUND|{'|'.join(errno.errorcode.values())})\b"
)
_NUMBER = re.compile(
    r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b"
    r"|(?<![^\W_])(?:(?=[a-z]{0,9}\d)[\da-f]{6,}\b|(?=(?:[A-Za-z]{0,9}\d){3})[^\W_]{16,}|\d+)"
)
_DEPENDS_ON_A_WAIT = ("rate_limit", "quota_exhausted")


def signature(message: str) -> str:
    """The message's kind, its codes, and its cause with the evident variables masked."""
    text = _COLOUR.sub("", clip(message, MAX_CHARACTERS))
    codes = _codes(without_frames(text))
    kind, template = _read(_blurred(text, codes))
    if kind in _DEPENDS_ON_A_WAIT:
        kind = classify(message).kind
    return f"{' '.join([kind, *codes])}: {template}"


def _codes(text: str) -> list[str]:
    """HTTP statuses, exit codes, errno values and their like. Each keeps groups apart."""
    codes = [*_NUMBERED.findall(text), *_NAMED.findall(text)]
    if _HTTP_STATUS.search(text):
        codes += filter(None, (code for found in re.findall(signs.STATUS, text) for code in found))
    return sorted(set(codes))[:8]


def _blurred(text: str, codes: list[str]) -> str:
    """The text with ones for the numbers that say nothing, so that its like is read only once."""

    def blur(found: re.Match[str]) -> str:
        number = found[0]
        telling = number == "0" or number in codes or _HTTP_STATUS.fullmatch(number)
        return number if telling else "1" * len(number)

    return _NUMBER.sub(blur, text)


@lru_cache(maxsize=2048)
def _read(text: str) -> tuple[str, str]:
    return classify(text).kind, mask(cause_of(text))
