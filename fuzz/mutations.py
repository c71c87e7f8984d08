"""Changes that keep a text's structure, which changing its bytes at random seldom does."""

import re

LONG = 50_000
AWKWARD = [
    *(b"", b"\0", b"\r", b"\x0c", b"\t", b"\n", b"\\", b"\xff", b"-1", b"0", b"9999", b"999999"),
    *(b"9" * 30, b"9" * 400, b"1e999", b"NaN", b"null", b"[]", b"{}", b"\\ud800", b"\\u0000"),
    *(text.encode() for text in "\ufeff\u2028\u0130\u017f\u0663\u00b2\u00a0"),
]
_WORDS = re.compile(rb"\w+|\s+|.", re.DOTALL)
_VALUES = re.compile(rb"\d+(?:\.\d+)?|\w+(?=[\"\\,;\n])")


def changed(data, seeds, random):
    for _ in range(random.choice([1, 1, 2, 4])):
        values = list(_VALUES.finditer(data))
        if values and random.random() < 0.4:
            start, end = random.choice(values).span()
            data = data[:start] + random.choice(AWKWARD) + data[end:]
        else:
            data = _spliced(data, seeds, random)
    return data


def _spliced(data, seeds, random):
    """With a few lines or words replaced by those of a seed, or by an awkward value."""
    split = random.choice([_WORDS.findall, lambda text: text.splitlines(keepends=True)])
    parts, donor = split(data), split(random.choice(seeds))
    at, start = random.randint(0, len(parts)), random.randrange(len(donor))
    new = donor[start : start + random.randint(1, 4)]
    parts[at : at + random.randint(0, 2)] = random.choice([new, new, [random.choice(AWKWARD)]])
    return b"".join(parts)


def stretched(data, random):
    """With one piece repeated at length, which shows up time that grows faster than the input."""
    start = random.randint(0, len(data))
    piece = data[start : start + random.choice([1, 1, 2, 5, 20, 100])] or b" "
    return data[:start] + piece * (LONG // len(piece)) + data[start:]
