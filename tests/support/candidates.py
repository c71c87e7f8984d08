"""Candidates for checks that need no folder."""

import json

from selfmend.checks.judge import WEIGHTS
from selfmend.core.backend import Reply
from selfmend.core.check import Candidate


def candidate(solution="a reply", *, ask=None, baseline=None, timeout=60):
    return Candidate("Do the task.", solution, None, baseline, timeout, ask)


def review(score, **fields):
    return json.dumps(dict.fromkeys(WEIGHTS, score) | fields)


class Replies:
    """An `ask` that gives, or raises, each of its answers in turn."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.requests = []

    async def __call__(self, agent, request):
        self.requests.append(request)
        answer = self.answers.pop(0)
        if isinstance(answer, Exception):
            raise answer
        return Reply(answer)
