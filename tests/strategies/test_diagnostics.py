"""A prompt shows a batch of diagnostics, and the code that they point at."""

from selfmend.core.backend import Traits
from selfmend.core.check import DiagnosticCount, Fault, Location, Verdict
from selfmend.intervention.technique import Retry
from tests.support.briefs import EXPLORER, SMALL

CODE = "".join(f'def f{n}(x):\n    """Does {n}."""\n    return x + {n}\n\n\n' for n in range(400))
FILES = {"a.py": CODE, "z.py": CODE.replace("def f", "def g"), "main.py": "import a\n"}


def flagged(path, *functions):
    faults = (
        Fault(path, f"error: {n} is untyped", (Location(path, 5 * n + 1),)) for n in functions
    )
    count = DiagnosticCount(300, 0, 0, {})
    return Verdict(0.2, "word " * 9_000, faults=tuple(faults), diagnostics=count)


def test_the_excerpts_follow_the_batch(prompt_for):
    verdict = flagged("z.py", *range(300, 330))
    prompt = prompt_for(FILES, verdict, EXPLORER, check="mypy main.py a.py z.py").request.prompt

    assert "z.py\n  1501: error: 300 is untyped\n  1506: error" in prompt
    assert "And 270 more" in prompt
    assert all(f"def g{n}(x)" in prompt for n in range(300, 330))


def test_the_batch_shrinks_to_fit_a_short_prompt(prompt_for):
    prompt = prompt_for(FILES, flagged("z.py", *range(50)), Traits(2_500)).request.prompt

    assert 1 < prompt.count("is untyped") < 50
    assert f"And {300 - prompt.count('is untyped')} more" in prompt


def test_a_small_model_gets_one_unit_whole_with_its_own_diagnostics(prompt_for):
    request = prompt_for(FILES, flagged("z.py", 7, 9), SMALL, retry=Retry(hide=True)).request

    assert "The check reports:\n`def g7(x):`: error: 7 is untyped\n\n" in request.prompt
    assert "return x + 7" in request.prompt
    assert request.prefill.endswith("def g7")
