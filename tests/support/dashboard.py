"""Things for a dashboard to show."""

import json
import re
from html import unescape

from selfmend import Function, Task, Verdict, refine
from selfmend.api import plans
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher, blocking
from selfmend.core.change import Change
from selfmend.ledger.changes import Changes
from tests.support.projects import Replies

ORIGIN = "http://127.0.0.1:8742"
TOKEN, RECORD_TOKEN = "the-owners-token", "the-recorders-token"
HOSTILE = "<img src=x onerror=alert(1)> \x1b[2J \u202e"
SHOWN_AS = "<img src=x onerror=alert(1)> ␛[2J ⟨U+202E⟩"


def bearing(token):
    return {"authorization": f"Bearer {token}"}


def session_of(response):
    """The folder for which the link's answer sets the cookie."""
    return re.search(r"Path=(\S+)/;", response.headers["set-cookie"])[1]


def guessing(*replies, task="Guess the word.", **settings):
    """A run in the current folder, which passes at the reply `right`."""

    def score(reply):
        return Verdict(1.0 if reply == "right" else 0.25, f"You said {reply}.")

    return refine(Task(task, check=Function(score)), Replies(*replies), seed=0, **settings)


def write_plan(folder, nodes):
    (folder / "plan.py").write_text(
        f"from selfmend import *\n\ndef plan(ctx):\n    return {nodes}\n"
    )


def run_plan(folder, nodes, **settings):
    write_plan(folder, nodes)
    return blocking(plans.run(folder, "run", folder / "plan.py", {}, settings, Watcher()))


def propose(folder, **fields):
    change = Change(**{"kind": "advice", "subject": "a", "reason": "Why.", "diff": "", **fields})
    with open_home(folder) as home:
        return Changes(home.ledger).add(change)


def rate_limited(count):
    """Outcomes for which `improve` proposes retries."""
    return [{"task_type": "summarise", "error": "429 Too Many Requests"}] * count


def text_of(response):
    assert response.status_code == 200, response.text
    return unescape(response.text)


def buttons(response):
    """What each button that posts would send, by its label."""
    found = {}
    for url, form in re.findall(r'(?s)method="post" action="(.*?)"(.*?)</form>', response.text):
        pairs = re.findall(r'name="(\w+)" value="(.*?)"', form)
        fields = {name: unescape(value) for name, value in pairs}
        assert fields["seen"], url
        for label in re.findall(r"<button[^>]*>(.*?)<", form):
            found[label] = {"url": url, "data": fields}
    return found


def refusal(response):
    assert response.status_code == 409, response.text
    return unescape(response.text)


def events_in(lines):
    """Each server-sent event's fields, with its data parsed."""
    event = {}
    for line in lines:
        name, _, value = line.partition(": ")
        if name:
            event[name] = json.loads(value) if name == "data" else value
        elif event:
            yield event
            event = {}
