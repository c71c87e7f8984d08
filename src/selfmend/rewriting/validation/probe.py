"""Loads and renders a rewrite in a process of its own. Nobody has approved that code yet."""

import asyncio
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from selfmend.core.errors import SelfmendError
from selfmend.core.secrets import Redactor
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.rewriting import loader
from selfmend.rewriting.sources import Texts
from selfmend.rewriting.validation import survey

QUESTION, ANSWER = "question.json", "answer.json"


async def surveys(
    folder: Path, versions: Sequence[Texts], log: RunLog, inputs: Mapping[str, str]
) -> list[object]:
    """The old version's and the new one's, up to the first error, which is given as text.

    Both are rendered here, so that only the rewrite can make them differ.
    """
    found: list[object] = []
    for texts in versions:
        files = {folder / name: text for name, text in texts.items()}
        loader.forget(list(files))
        try:
            with loader.imported_from(files):
                plan = await loader.load(files)
                found.append(asdict(await survey.take(plan, log, inputs, broken=not found)))
        except SelfmendError as error:
            return [*found, str(error).replace(f"{folder}/", "")]
    return found


def main(scratch: Path, folder: Path) -> None:
    """`scratch` holds the question and an excerpt of the ledger."""
    asked = json.loads((scratch / QUESTION).read_text())
    log = RunLog(Ledger(Path(asked["project"]), scratch, Redactor({}), None), asked["run"])
    log.ledger.codec.lenient = True  # It has no secrets, and runs no node.
    found = asyncio.run(surveys(folder, asked["versions"], log, asked["inputs"]))
    (scratch / ANSWER).write_text(json.dumps(found))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
