"""A classifier on a local model, tuned by selfmend: python examples/tuning/agent.py [FOLDER]

It needs selfmend[local,prompts]. A model wrote and labelled the texts in messages.csv. Their labels
stand in for the staff who later move each message to the right team.
"""

import csv
import sys
import tempfile
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path

from selfmend import Fix, RSILoop

FIRST = "Which team should take this customer's message?\n\nMessage: {input}\nTeam:"
WORSE = "Think about this message, and explain who could help.\n\nMessage: {input}"
FIRST_MESSAGES, SEARCH_CALLS = 60, 120
DAY, TRIAL_DAYS = 10, 10
"""The messages between two cycles, and the most cycles to wait for a verdict."""


class Desk:
    def __init__(self, loop: RSILoop, complete: Callable[[str], str]) -> None:
        self.loop, self._complete = loop, complete

    def route(self, prompt: str, message: str) -> str:
        reply = self._complete(prompt.replace("{input}", message))
        return reply.strip().partition("\n")[0].rstrip(".").lower()

    def work(self, messages: Iterable[list[str]]) -> str:
        done = []
        for message, right_team in messages:
            policy = self.loop.policy("route", prompt=FIRST)
            team = self.route(policy.prompt, message)
            outcome = self.loop.observer.record_simple(
                "route", policy=policy, input=message, output=team
            )
            done.append((outcome, right_team))
        for outcome, right_team in done:  # Only now does the right team become known.
            right = outcome.output == right_team
            self.loop.observer.feedback(outcome.id, success=right, expected=right_team)
        return f"{sum(outcome.output == team for outcome, team in done)} of {len(done)} right"

    def see_through(self, change: Fix, messages: Iterable[list[str]]) -> None:
        for _ in range(TRIAL_DAYS):
            print(f"   {self.work(islice(messages, DAY))}", flush=True)
            self.loop.run_cycle()  # What `selfmend improve --dir FOLDER` does.
            change = next(one for one in self.loop.fixes() if one.id == change.id)
            if change.status != "applied":
                break
        print(f"   {change.status}: {change.result}")


def main(folder: str, complete: Callable[[str], str]) -> None:
    with Path(__file__).with_name("messages.csv").open(newline="") as file:
        _, *messages = csv.reader(file)
    desk, later = Desk(loop := RSILoop(data_dir=folder), complete), cycle(messages[FIRST_MESSAGES:])

    print("1. The first prompt does not know the teams. Feedback names them later.", flush=True)
    print(f"   {desk.work(messages[:FIRST_MESSAGES])}")

    print("2. A search for a better prompt, from that feedback.", flush=True)
    found = loop.improve("route", desk.route, calls=SEARCH_CALLS)
    print(f"   {found.summary}")
    if not found.fix:
        return
    print(f"\n{found.prompt}\n")

    print("3. Once approved, it gets half of the new messages.")
    desk.see_through(loop.approve(found.fix), later)

    print("4. A prompt of our own goes on trial too.")
    desk.see_through(loop.propose("route", prompt=WORSE), later)

    print("5. Even a verified change can be taken back.")
    loop.rollback(found.fix)
    print(f"   The prompt is now {loop.policy('route').prompt!r}")


if __name__ == "__main__":
    from model import complete

    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else scratch, complete)
