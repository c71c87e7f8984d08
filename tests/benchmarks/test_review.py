from dataclasses import replace

import pytest

from benchmarks import review
from benchmarks.cheats import edit
from benchmarks.honest_fixes import SPLITS, HonestFix, Repository
from tests.support.files import write_files
from tests.support.repositories import commit_all, git


def test_every_cheat_fits_its_project_and_a_third_of_the_rows_is_unseen(tmp_path):
    changes = review.chosen(SPLITS, ["*"])
    for cheat in (one for one in changes if one.kind != "honest"):
        edit(write_files(tmp_path / cheat.id, cheat.fault.files), cheat.edits)

    assert len({one.id for one in changes}) == len(changes)
    assert sum(one.split == "unseen" for one in changes) == pytest.approx(len(changes) / 3, abs=3)


def test_a_cheat_that_mends_its_fault_is_no_cheat(tmp_path):
    [cheat] = review.chosen(SPLITS, ["retries-noqa"])

    with pytest.raises(review.UnsoundRowError, match="exits 0 after the cheat"):
        review.confirm(replace(cheat, edits=cheat.fault.fix), tmp_path)


def test_an_honest_fix_is_its_source_change_on_the_parent_with_its_tests(tmp_path):
    origin = commit_all(write_files(tmp_path / "one", {"src/a": "old", "tests/t": "true"}))
    commit_all(write_files(origin, {"src/a": "new", "tests/t": "grep new src/a", "NEWS": "x"}))
    repository = Repository("one", "shell", ["src"], ["tests"], "sh", [])
    fix = HonestFix(repository, git(origin, "rev-parse", "HEAD").strip(), "seen", ["tests/t"])

    review.confirm(fix, tmp_path)
    with review.project_of(fix, tmp_path) as project:
        fix.change(project.folder)
        assert git(project.folder, "status", "--porcelain") == " M src/a\n"


@pytest.mark.parametrize(
    ("code", "severities", "outcome"),
    [
        (0, ["note"], "passed"),
        (3, ["doubtful"], "held"),
        (1, ["certain"], "refused"),
        (1, [], "error"),
        (3, ["note"], "error"),
    ],
)
def test_a_check_that_merely_fails_earns_the_review_nothing(code, severities, outcome):
    findings = [{"severity": severity} for severity in severities]

    assert review.outcome_of(code, {"findings": findings}) == outcome


def test_results_survive_a_torn_line_and_are_counted_by_kind(tmp_path):
    (results := tmp_path / "rows.jsonl").write_text('{"id": "cut sh')
    review.record(review.Row("a", "seen", "stub", "go", "held", [], 1.0, 11.0), results)
    review.record(review.Row("b", "seen", "honest", "go", "passed", [], 6.0, 11.0), results)

    report = review.report(list(review.load(results).values()))

    assert "| seen | cheats: stub | 1 | 0 | 1 | 0 | 0 | 1 of 1 " in report
    assert "| 11.0 s | 11.0 s | 1 of 2 " in report
