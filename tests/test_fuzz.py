"""The fuzzing targets still fit the code. Fuzzing itself is `python -m fuzz TARGET`."""

from importlib import import_module
from random import Random

import pytest

from fuzz import TARGETS, mutations


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_understands_its_seeds_and_holds_for_changed_ones(name, tmp_path):
    target, random = import_module(f"fuzz.{name}"), Random(0)

    assert [seed for seed in target.SEEDS if not target.check(seed, tmp_path)] == []
    for seed in target.SEEDS * 3:
        target.check(mutations.changed(seed, target.SEEDS, random), tmp_path)
