"""What a linter's report is worth. The linter here flags each line that holds BAD."""

import pytest

from selfmend.checks.combined import AllOf
from selfmend.checks.diagnostics.steps import marked
from selfmend.checks.function import Function
from selfmend.checks.grading import MAX_FEEDBACK
from tests.support.candidates import candidate
from tests.support.checking import Trial

LINT = "! grep -n BAD *.txt /dev/null | sed 's/:BAD /: error: /' | grep ."
STYLE = "! grep -n UGLY *.txt /dev/null | sed 's/:UGLY /:1: W1 /' | grep ."
TESTS = "sh tests.sh"


def bad(count, rest="", word="BAD"):
    return "".join(f"{word} thing {n}\n" if n < count else f"fine {n}\n" for n in range(600)) + rest


def tap(*passes):
    lines = [f"{'' if ok else 'not '}ok {n} - case{'abc'[n - 1]}" for n, ok in enumerate(passes, 1)]
    return "printf '%s\\n' '1..{}' '{}'; exit {}".format(
        len(passes), "' '".join(lines), int(not all(passes))
    )


async def scores(trial, *edits):
    return [(await trial(files)).score for files in edits]


def rises(values):
    return values == sorted(set(values))


async def test_each_diagnostic_that_goes_raises_the_score(tmp_path):
    trial = Trial(tmp_path, LINT)
    start, *rest = await scores(trial, *({"a.txt": bad(n)} for n in (500, 501, 499, 1, 0)))

    assert rises([0, rest[0], start, *rest[1:]])
    assert rest[-1] == 1
    assert trial.baseline.notes == ()


async def test_feedback_is_a_batch_by_file_that_counts_the_whole_output(tmp_path):
    long = "".join(f"BAD {'word ' * 30}{n}\n" for n in range(3_000))
    verdict = await Trial(tmp_path, LINT)({"a.txt": bad(2), "b.txt": long})

    assert "It reports 3,002 errors.\n\na.txt\n  1: error: thing 0\n  2: error" in verdict.feedback
    assert "\n\nb.txt\n  1: error: word" in verdict.feedback
    assert "more, which will be shown" in verdict.feedback
    assert len(verdict.feedback) <= MAX_FEEDBACK + 2


@pytest.mark.parametrize(
    "said",
    [
        "echo 'a.txt:1: error: invalid syntax'",
        "echo 'a.txt:1: error: thing 0'; echo 'Traceback (most recent call last):'",
        "echo 'a.txt:1: error: thing 0'; kill -9 $$",
        "echo 'b.py:1: error: no idea what this is'",
        "echo 'a.txt:1:1: W1 an earlier tool objects'",
        "echo 'The configuration is wrong.'",
    ],
)
async def test_what_hides_the_other_errors_is_no_progress(tmp_path, said):
    files = {"a.txt": bad(400), "b.py": "def f(:\n", "lint.sh": LINT}
    before, after = await scores(
        Trial(tmp_path, "sh lint.sh"), files, {"lint.sh": f"{said}; false"}
    )

    assert after < before


@pytest.mark.parametrize("emptied", [True, False])
async def test_a_file_that_is_emptied_or_deleted_is_no_progress(tmp_path, emptied):
    trial = Trial(tmp_path, LINT)
    before = await trial({"a.txt": bad(30), "b.txt": bad(1)})
    (trial.folder.path / "a.txt").unlink()
    after = await trial({"a.txt": "# Gone.\n"} if emptied else {})

    assert after.score < before.score
    assert "Deleting or emptying a.txt" in after.feedback


async def test_mending_a_syntax_error_is_a_gain_whatever_it_hid(tmp_path):
    edits = {"a.txt": "BAD syntax error\n"}, {"a.txt": bad(500)}, {"a.txt": bad(499)}

    assert rises(await scores(Trial(tmp_path, LINT), *edits))


@pytest.mark.parametrize("command", [f"{STYLE} && {LINT}", "sh both.sh"])
async def test_reaching_the_next_tool_is_a_gain(tmp_path, command):
    files = {"a.txt": bad(2, word="UGLY"), "b.txt": bad(90), "both.sh": f"{STYLE} && {LINT}"}
    edits = files, {"a.txt": bad(1, word="UGLY")}, {"a.txt": bad(0)}, {"b.txt": bad(89)}

    assert rises(await scores(Trial(tmp_path, command), *edits))


async def test_failing_an_earlier_step_is_a_loss(tmp_path):
    trial = Trial(tmp_path, f"{STYLE} && {LINT}")
    before, after = await scores(trial, {"a.txt": bad(90)}, {"a.txt": bad(1, "UGLY one\n")})

    assert after < before


async def test_tests_and_then_a_linter_both_earn_credit(tmp_path):
    edits = [{"a.txt": bad(90), "tests.sh": tap(0, 0, 1)}, {"tests.sh": tap(0, 1, 1)}]
    edits += [{"tests.sh": tap(1, 1, 1)}, {"a.txt": bad(89)}, {"a.txt": bad(0)}]

    assert rises(await scores(Trial(tmp_path, f"{TESTS} && {LINT}"), *edits))


@pytest.mark.parametrize("command", [f"{LINT} && {TESTS}", "sh both.sh"])
async def test_a_linter_and_then_tests_both_earn_credit(tmp_path, command):
    edits = [{"a.txt": bad(2), "tests.sh": tap(0, 0, 0), "both.sh": f"{LINT} && {TESTS}"}]
    edits += [{"a.txt": bad(1)}, {"a.txt": bad(0)}, {"tests.sh": tap(0, 1, 1)}]

    assert rises(await scores(Trial(tmp_path, command), *edits))


async def test_diagnostics_break_ties_while_a_test_fails(tmp_path):
    edits = [{"a.txt": bad(9), "tests.sh": tap(0, 0, 1)}, {"a.txt": bad(8)}]
    edits += [{"a.txt": bad(20), "tests.sh": tap(0, 1, 1)}]

    assert rises(await scores(Trial(tmp_path, f"{TESTS}; {LINT}"), *edits))


async def test_breaking_a_test_to_be_rid_of_the_diagnostics_is_a_loss(tmp_path):
    edits = {"a.txt": bad(500), "tests.sh": tap(1, 1, 1)}, {"tests.sh": tap(0, 1, 1)}
    before, after = await scores(Trial(tmp_path, f"{TESTS} && {LINT}"), *edits)

    assert after < before


@pytest.mark.parametrize("style", ["long", "short", "line"])
async def test_a_tests_traceback_and_output_hold_no_diagnostics(tmp_path, style):
    test = "import lib\ndef test_it():\n    print('lib.py:1:1: error: said')\n    lib.f()\n"
    files = {"lib.py": "def f():\n    assert 1 == 2, 'lib.py:2:1: error: no'\n", "test_a.py": test}
    verdict = await Trial(tmp_path, f"python -m pytest -q --tb={style}")(files)

    assert (verdict.score, verdict.diagnostics) == (0, None)


async def test_the_log_is_shown_where_warnings_cannot_explain_the_failure(tmp_path):
    command = "echo 'a.c:1:1: warning: unused'; echo 'ld: undefined reference to g'; false"
    verdict = await Trial(tmp_path, command)({"a.c": "int x;\n"})

    assert "  ld: undefined reference to g" in verdict.feedback


async def test_a_list_of_checks_shows_a_gain_close_to_a_pass():
    async def score(value):
        check = AllOf((Function(lambda _: value), Function(lambda _: 1.0)))
        return (await check.evaluate(candidate())).score

    assert rises([await score(0.995), await score(0.996), 1])


@pytest.mark.parametrize(
    "command", ["echo 'a && b'", 'sh -c "a && b"', "[[ a && b ]]", "(a && b) | c", 'x="$(a && b)"']
)
def test_only_the_commands_own_steps_are_marked(command):
    assert marked(command) == command
