"""Word lists that tell the words of a sentence from the names put into it."""

import re
from functools import lru_cache

_GRAMMAR = """
    a an the this that it its is are was were be been has have had do does did can cannot could
    will would should must may not no non never none all any some more less too and or but if
    than then when while before after to from for of in on off at by with without as into out
    up down over under above below already still again only first last next new old through
    during between until since because within against about each every there you your we our
"""
_STATES = """
    ok success successful succeed fail failure error warning warn fatal critical info debug good
    bad valid invalid illegal unknown active inactive idle busy ready alive dead full empty high
    low min max minimum maximum online offline available unavailable present absent normal
    complete incomplete done lost found broken corrupt stale duplicate true false small large
    long short local remote input output internal external inbound outbound source destination
    timeout null
"""
_ACTS = """
    start stop begin end finish open close read write send sent receive get set put add remove
    create delete update insert load unload save enable disable connect disconnect lock unlock
    acquire release accept reject allow deny enter exit pause resume suspend sleep wake shutdown
    startup login logout upload download push pull fetch parse encode decode commit abort cancel
    request response import export mount unmount bind listen find run execute init
"""
_NAMING = """
    user username account login owner group role tenant customer org organization team host
    hostname server node peer client domain cluster region zone namespace pod container service
    app application process program package module plugin library database schema table column
    index collection bucket queue topic channel key field property attribute parameter variable
    file directory folder volume device interface branch repo repository project job task worker
    thread agent tool model function method class name named called id tag label alias
"""
_OUTCOMES = "cause code detail err error message msg reason result state status"
_TELLING = frozenset((_GRAMMAR + _STATES + _ACTS).split())
_INFLECTED_OR_CONSTANT = re.compile(
    r"[A-Za-z][a-z]{2,}(?:ed|ing|ly|[ai]ble)|\w+n't|[A-Z][A-Z_]{2,}"
)
_ERROR_TYPE = re.compile(r"[\w.$]*[a-zA-Z](?:Error|Exception|Warning)")

NAMING = frozenset(_NAMING.split())
"""Nouns that a name often follows."""

POINTING = frozenset({"for", "from", "to", "by", "on", "at", "as", "of", "in", "via"})
"""Prepositions that a name sometimes follows."""

OUTCOMES = frozenset(_OUTCOMES.split())
"""Fields whose value says what happened."""


@lru_cache(maxsize=4096)
def is_telling(word: str) -> bool:
    """Whether the word is more likely part of the sentence than a name put into it."""
    return word.lower() in _TELLING or bool(_INFLECTED_OR_CONSTANT.fullmatch(word))


def is_error_type(word: str) -> bool:
    return bool(_ERROR_TYPE.fullmatch(word))
