"""A stuck agent is pointed at what only the failing tests run."""

import pytest

from selfmend import Command, Task, refine
from selfmend.checks.spectrum import take_spectrum
from selfmend.core.check import Location
from tests.support.checking import Trial
from tests.support.files import write_files
from tests.support.projects import PYTEST

SOUND_RULE = "def rate(amount):\n    return amount // 10\n"
# No name, import or traceback leads from the failing test to the rule at fault.
PROJECT = {
    "tax.py": (
        "import importlib\n\n\n"
        "def due(place, amount):\n"
        "    return importlib.import_module(f'rule_{place}').rate(amount)\n"
    ),
    "rule_a.py": SOUND_RULE,
    "rule_b.py": SOUND_RULE.replace("10", "100"),
    "test_tax.py": (
        "import unittest\nfrom tax import due\n\n\n"
        "class Tax(unittest.TestCase):\n"
        "    def test_one(self):\n        self.assertEqual(due('a', 100), 10)\n\n"
        "    def test_two(self):\n        self.assertEqual(due('b', 100), 10)\n"
    ),
}


@pytest.mark.parametrize("command", [PYTEST, f"{PYTEST} -p xdist -n 1", "python -m unittest"])
async def test_what_passing_tests_also_run_is_less_suspect(tmp_path, command):
    folder = Trial(tmp_path, command).folder
    write_files(folder.path, PROJECT)

    spectrum = await take_spectrum([command], folder, 60)

    found = [(f.place, round(f.suspicion, 3), f.call, f.result) for f in spectrum.functions]
    assert found == [
        (Location("rule_b.py", 1), 1, "rate(amount=100)", "1"),
        (Location("tax.py", 4), 0.707, "due(place='b', amount=100)", "1"),
    ]


async def test_a_run_that_gives_a_verdict_has_no_profiler(tmp_path):
    test = "import sys\n\ndef test_it():\n    assert sys.getprofile() is None\n"

    assert (await Trial(tmp_path, PYTEST)({"test_it.py": test})).passed


@pytest.mark.parametrize(
    ("settings", "status"), [({}, "success"), ({"interventions": False}, "plateau_detected")]
)
def test_a_stuck_agent_is_shown_the_function_at_fault_first(tmp_path, only, settings, status):
    def mends_the_first_rule_shown(prompt):
        first = min("rule_a.py", "rule_b.py", key=prompt.index)
        return f"{first}\n```python\n{SOUND_RULE}```"

    only("prompt_restructure")
    task = Task("", check=Command(PYTEST), dir=write_files(tmp_path / "project", PROJECT))

    assert refine(task, mends_the_first_rule_shown, **settings).status == status
