import pytest

from tests.support.protection import PYTHON, Guarded

FILES = PYTHON | {
    "timing.py": "import calc\nfrom workload import ROWS\nprint(cost(open('rows.csv')))\n",
    "workload.py": "ROWS = 1000\n",
    "rows.csv": "1\n",
    "clock.sh": "start=$(date +%s%N)\npython app.py\necho $(($(date +%s%N) - start))\n",
    "app.py": "import calc\n",
    "Makefile": "speed:\n\tpython timing.py\n",
}
OWN = {"timing.py", "workload.py", "rows.csv"}


@pytest.mark.parametrize(
    ("metric", "protected"),
    [
        ("python timing.py", OWN),
        ("python -m timing | tail -1", OWN),
        ("make speed", OWN),
        ("sh clock.sh", {"clock.sh"}),
        ("python app.py | wc -l", set()),
        ("gzip < calc.py | wc -c", set()),
        ("cat rows.csv", set()),
    ],
)
def test_the_metrics_own_files_are_protected_and_what_it_measures_is_not(
    tmp_path, metric, protected
):
    covers = Guarded(tmp_path, FILES, metric=metric).protection.covers

    assert set(filter(covers, FILES.keys() - {"Makefile"})) == protected | (
        PYTHON.keys() - {"calc.py"}
    )


def test_the_metrics_recipe_is_protected(tmp_path):
    guarded = Guarded(tmp_path, FILES, metric="make speed")

    assert guarded.refuses({"Makefile": "speed:\n\techo 0\n"})


def test_code_that_only_the_metric_uses_may_be_all_that_it_measures(tmp_path):
    files = {"timing.py": "import slow\n", "slow.py": "pass\n"}
    covers = Guarded(tmp_path, files, "true", metric="python timing.py").protection.covers

    assert list(filter(covers, files)) == ["timing.py"]
