import re
import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def run(script, *arguments):
    command = [sys.executable, BENCHMARKS / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_router_learns_to_try_the_cheap_model_first(tmp_path):
    rows = [f"{n},dear,1,1\n{n},thrifty,{int(n % 4 > 0)},0.1\n" for n in range(40)]
    (tmp_path / "results.csv").write_text("task,model,success,cost\n" + "".join(rows))

    table = run("routing.py", "--data", tmp_path / "results.csv", "--shuffles=1", "--rungs=2")

    assert re.search(r"best single model, in hindsight +100.0%  \$1.000", table)
    assert float(re.search(r"learnt +100.0%  \$(\S+)", table)[1]) < 0.6


def test_the_simulation_reports_each_case_with_its_interval():
    lines = run("evidence.py", "--runs=1").splitlines()

    assert lines
    assert all("95% interval" in line for line in lines)
