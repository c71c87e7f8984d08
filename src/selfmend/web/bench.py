"""The page of a bench, with its chart of what each agent solved against what a task cost it."""

from fastapi import APIRouter, Request, Response

from selfmend.api import bench_reports, listings
from selfmend.api.bench_reports import BenchReport
from selfmend.core.bench import BENCH
from selfmend.core.durations import format_duration
from selfmend.core.text import first_line
from selfmend.web.site import Shown
from selfmend.web.views.charts import Chart, Dot, Tick, round_top
from selfmend.web.views.html import page
from selfmend.web.views.wording import dollars, percent

SHOWN_BENCHES = 6
router = APIRouter(include_in_schema=False)


@router.get("/bench")
def show_bench(request: Request, directory: Shown, run: str = "") -> Response:
    listed = listings.page(directory, listings.Wanted(kind=BENCH), SHOWN_BENCHES).runs
    report = bench_reports.report(directory, run or listed[0].run_id) if run or listed else None
    chart = report and _chart(report)
    return page(request, "bench.html", report=report, chart=chart, listed=listed)


def _chart(report: BenchReport) -> Chart | None:
    """Against time, unless every price is known and some agent has one."""
    if not (agents := [one for one in report.agents if one.tasks]):
        return None
    costs = [one.cost_usd for one in agents]
    by_cost = None not in costs and any(costs)
    means = [((one.cost_usd or 0) if by_cost else one.seconds) / one.tasks for one in agents]
    label, right = dollars if by_cost else format_duration, round_top(1.1 * max(means))
    summary = f"Solved, by the mean {'cost' if by_cost else 'time'} of a task"
    chart = Chart(summary, 1, percent, [Tick(at, label(right * at / 100)) for at in (0, 50, 100)])
    for one, mean in zip(agents, means, strict=True):
        x, name = round(100 * mean / right, 2), first_line(one.agent, 60)
        title = f"{name}: {one.solved} of {one.tasks}, at {label(mean)} a task"
        chart.join(Dot(x, chart.y(end), "busy", title) for end in one.interval)
        chart.dots.append(Dot(x, chart.y(one.solved / one.tasks), "busy", title))
        chart.flags.append(Tick(x, one.agent))
    return chart
