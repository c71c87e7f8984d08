"""A run's score by attempt, with its changes of approach."""

from itertools import groupby

from selfmend.api.inspecting import Dossier
from selfmend.api.results import AttemptReport
from selfmend.core.text import first_line, plural, two_places
from selfmend.web.views.charts import Chart, Dot, Tick
from selfmend.web.views.wording import words

MAX_LABELS = 13
_SCORED = ("checked", "repeat")


def score_chart(dossier: Dossier) -> Chart | None:
    """Each node's attempts in turn, from its score before the first."""
    history, baselines = dossier.result.history, dossier.baselines
    if not any(one.kind in _SCORED for one in history):
        return None
    nodes = [(node, [*its]) for node, its in groupby(history, lambda one: one.node)]
    slots = len(history) + sum(node in baselines for node, _ in nodes)
    if slots < 2:
        return None
    width, every = 100 / slots, -(-slots // MAX_LABELS)
    centres = (round((slot + 0.5) * width, 2) for slot in range(slots))
    best = two_places(max(one.score for one in history))
    chart = Chart(f"{plural(len(history), 'attempt')}, the best at {best}", 1, "{:g}".format)
    turns = {(turn.node, turn.after): turn.technique for turn in dossier.turns}
    for node, attempts in nodes:
        line, labels, anchor = [], [], history.index(attempts[0])
        if (start := baselines.get(node)) is not None:
            line.append(Dot(next(centres), chart.y(start), "quiet", f"At the start: {start:.2f}"))
            labels.append(Tick(line[0].x, "start"))
            chart.dots += line
        for number, attempt in enumerate(attempts, anchor + 1):
            dot = _dot(attempt, next(centres), chart.y(attempt.score), f"#attempt-{number}")
            chart.dots.append(dot)
            labels.append(Tick(dot.x, str(attempt.iteration)))
            if attempt.kind in _SCORED:
                line.append(dot)
            if technique := turns.get((node, attempt.iteration - 1)):
                chart.flags.append(Tick(round(dot.x - width / 2, 2), words(technique)))
        chart.join(line)
        if len(nodes) == 1:
            chart.columns = labels[::every]
        elif len(nodes) <= MAX_LABELS // 2:
            name = first_line(node.rpartition("/")[2], 12)
            chart.columns.append(Tick((labels[0].at + labels[-1].at) / 2, name))
    return chart


def _dot(attempt: AttemptReport, x: float, y: float, link: str) -> Dot:
    tone = "good" if attempt.passed else "busy" if attempt.kind == "checked" else "quiet"
    result = two_places(attempt.score) if attempt.kind == "checked" else attempt.kind
    return Dot(x, y, tone, f"{attempt.node}, attempt {attempt.iteration}: {result}", link)
