import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.checks.readings import last_number


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("run 1 of 3\n1,234.5\n", 1234.5),
        ("1,234,567 bytes", 1234567),
        ("loss=1e-3", 0.001),
        ("reward: -5", -5),
        ("\N{MINUS SIGN}5", -5),
        ("rows 10-20", 20),
        ("1,2,3", 3),
        ("done...5.", 5),
        (".5", 0.5),
        ("87%", 87),
        ('{"ops": 1.5E+3}\r\n', 1500),
        ("\x1b[1;32m42\x1b[0m\x1b(B\x1b]0;tab 7\x07", 42),
        ("42 at p95 on x86_64, for information", 42),
        ("120 main.js", 120),
        ("120 min.js", 120),
        ("12ms", 0.012),
        ("took 12 ms.", 0.012),
        ("500 loops, best of 5: 900 usec per loop", 0.0009),
        ("3\N{MICRO SIGN}s", 3e-6),
        ("1.5K\tdist", 1536),
        ("real\t1m2.5s", 62.5),
        ("1:02.50", 62.5),
    ],
)
def test_the_last_number_is_read_in_seconds_or_bytes(output, expected):
    assert math.prod(last_number(output)) == pytest.approx(expected)


@pytest.mark.parametrize("output", ["epoch 3: nan", "3 -Infinity", "3 INF", "1e999"])
def test_an_earlier_number_does_not_stand_in_for_one_that_is_not_finite(output):
    assert not math.isfinite(last_number(output).value)


@pytest.mark.parametrize("output", ["", "ok", "p95", "\x1b[0m"])
def test_words_hold_no_number(output):
    assert last_number(output) is None


@given(st.text("019,._-+eEhms: \x1b[n"), st.floats(allow_nan=False), st.sampled_from(["", ","]))
def test_a_number_is_read_back_after_any_text(text, value, grouping):
    last_number(text)

    assert last_number(f"{text}\n{value:{grouping}}\n").value == value
