"""Carries what runs have learnt into another project's ledger, as if they had been its own."""

from collections.abc import Iterable
from pathlib import Path

from selfmend.api.home import open_home
from selfmend.ledger.tables import interventions, solutions

Lessons = dict[str, list[dict]]
TABLES = (interventions, solutions)


def lessons_of(project: Path) -> Lessons:
    with open_home(project) as home:
        return {
            one.name: [row._asdict() for row in home.ledger.read(one.select())] for one in TABLES
        }


def teach(project: Path, learnt: Iterable[Lessons]) -> None:
    with open_home(project) as home:
        for lessons in learnt:
            for table in TABLES:
                for row in lessons[table.name]:
                    home.ledger.insert(table, {**row, "project": home.ledger.project})
