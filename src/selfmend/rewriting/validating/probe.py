"""Loads and renders a rewrite in a process of its own. Nobody has approved that code yet."""

import asyncio
import json
import sys
from dataclasses import asdict
from pathlib import Path

from selfmend.core.errors import SelfmendError
from selfmend.core.secrets import Redactor
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.rewriting import loading
from selfmend.rewriting.validating import survey

QUESTION, ANSWER = "question.json", "answer.json"


async def answer(scratch: Path, folder: Path) -> object:
    """`scratch` holds the question and an excerpt of the ledger."""
    asked = json.loads((scratch / QUESTION).read_text())
    log = RunLog(Ledger(Path(asked["project"]), scratch, Redactor({}), None), asked["run"])
    files = {folder / name: text for name, text in asked["texts"].items()}
    try:
        with loading.imported_from(files):
            return asdict(await survey.take(await loading.load(files), log, asked["inputs"]))
    except SelfmendError as error:
        return str(error).replace(f"{folder}/", "")


if __name__ == "__main__":
    scratch, folder = map(Path, sys.argv[1:3])
    (scratch / ANSWER).write_text(json.dumps(asyncio.run(answer(scratch, folder))))
