import re

from selfmend import Command, Metric, Task, refine
from tests.support.projects import Replies


def test_a_runs_page_plots_its_metric_by_attempt(client, folder):
    (folder / "code").write_text("10\n")
    agent = Replies(*(f"code\n```\n{value}\n```" for value in (6, 8, -4)))
    task = Task("", [Command("test -s code"), Metric("cat code")], dir=folder)
    result = refine(task, agent, max_attempts=3, interventions=False, sandbox="off")

    page = client.get(f"/runs/{result.run_id}").text

    dots = re.findall(r'<circle [^>]*cy="([\d.]+)%"[^>]*><title>(.*?)<', page)
    assert [(round(float(y)), title) for y, title in dots] == [
        (0, "At the start: 10"),
        (29, "Attempt 1: 6, kept"),
        (14, "Attempt 2: 8, dropped"),
        (100, "Attempt 3: -4, kept"),
    ]
    assert "10 → -4" in page
    attempt = client.get(f"/runs/{result.run_id}/attempt?node=optimize&iteration=2").text
    assert "Dropped at 8" in attempt
    assert result.run_id in client.get("/runs?kind=optimize").text
