import subprocess
import sys
from pathlib import Path

from benchmarks.__main__ import BENCHMARKS

ROOT = Path(__file__).parents[2]


def test_the_one_command_names_every_benchmark():
    scripts = ROOT.glob("benchmarks/[a-z]*.py")
    runnable = {file.stem for file in scripts if "ArgumentParser(" in file.read_text()}
    runnable.remove("real_bugs")  # It writes a benchmark's lists, and measures nothing.

    assert {command.split()[0] for command in BENCHMARKS.values()} == runnable


def test_it_goes_on_past_a_failure_and_keeps_what_has_finished(tmp_path):
    (tmp_path / "evidence.md").write_text("Measured before.")
    command = [sys.executable, "-m", "benchmarks", "--data", tmp_path, "--results", tmp_path]

    ran = subprocess.run(
        [*command, "--only", "failures", "evidence"], cwd=ROOT, capture_output=True, text=True
    )

    assert "Measured before." in ran.stdout
    assert "These failed, for the reasons above: failures." in ran.stderr
    assert not (tmp_path / "failures.md").exists()


def test_the_agents_of_the_overhead_benchmark_never_repeat_themselves():
    sizes = ["--files", "4", "--attempts", "1"]
    command = [sys.executable, "-m", "benchmarks.overhead", "attempts", *sizes]

    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert (ran.returncode, ran.stdout.count(" ms ")) == (0, 3), ran.stderr
