"""Claude Code's hooks: `verify` judges each turn's work before the client may finish.

The files are noted when a prompt arrives. So the user's own work is not held against the client,
and the client hides nothing by committing.
"""

import hashlib
import json
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from selfmend.api import details, verification
from selfmend.api.files import read_text
from selfmend.api.home import Home, open_home, project_root
from selfmend.api.launch import Watcher, start
from selfmend.api.results import Result
from selfmend.api.settings import as_flags
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.findings import by_severity
from selfmend.core.text import clip, first_line
from selfmend.refinement.reviews import listed
from selfmend.workspace import commits
from selfmend.workspace.disk import explained, load, save
from selfmend.workspace.head import Head
from selfmend.workspace.state import home_folder

SETTINGS_FILE = ".claude/settings.local.json"
"""The client's settings for this project and this user, since the hook names a local program."""
MAX_REFUSALS = 3
MAX_REASON_CHARS = 8_000
SPARE_SECONDS = 120
_VERB = "-m selfmend hook --respond"
Document = dict[str, Any]


@dataclass(frozen=True)
class _Turn:
    """What is kept of one of the client's sessions, from one event to the next."""

    commit: str = ""
    branch: str = ""
    files: str = ""
    """The snapshot from before the work that has yet to be judged."""
    refusals: int = 0
    passed: str = ""
    """The last snapshot that passed, which need not be checked again."""


def hooks_for(directory: Path, given: Mapping[str, Any]) -> Document:
    """The client's settings that make it call `respond`."""
    root = project_root(directory)
    commit = commits.commit_of(verification.repository_of(root), "HEAD")
    limit = verification.settings_at(root, commit, given).max_time
    program = f'{shlex.quote(sys.executable)} -P {_VERB} --dir "$CLAUDE_PROJECT_DIR"'
    # To the client, exit code 2 is a refusal. A usage error would then never let it finish.
    command = f"{program} {shlex.join(as_flags(given))} || exit 1"
    hook = {"type": "command", "command": command, "timeout": round(limit) + SPARE_SECONDS}
    return {"hooks": {event: [{"hooks": [hook]}] for event in ("UserPromptSubmit", "Stop")}}


def install(directory: Path, hooks: Mapping[str, list[Document]]) -> Path:
    """Put these hooks in the place of our earlier ones, and keep all else in the file."""
    file = (project_root(directory) / SETTINGS_FILE).resolve()
    text = read_text(file) if file.exists() else ""
    try:
        settings = json.loads(text) if text.strip() else {}
        present = settings.get("hooks", {})
        for event in {**present, **hooks}:
            others = filter(None, map(_without_ours, present.get(event, [])))
            if groups := [*others, *hooks.get(event, ())]:
                present[event] = groups
            elif present[event]:
                del present[event]
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise UsageError(
            f"{file} is not as Claude Code writes it, and was left alone: {error}. "
            "Mend it, or leave out --install and add the hooks by hand."
        ) from error
    if present or "hooks" in settings:
        settings["hooks"] = present
        with explained("write Claude Code's settings", "Make the folder writable."):
            file.parent.mkdir(exist_ok=True)
            _replace(file, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
    return file


def _without_ours(group: Document) -> Document | None:
    hooks = group.get("hooks", [])
    kept = [hook for hook in hooks if _VERB not in hook.get("command", "")]
    return group if kept == hooks else {**group, "hooks": kept} if kept else None


def _replace(file: Path, text: str) -> None:
    """All or nothing, and no more readable than before, since the file may hold a key."""
    draft = file.with_name(f"{file.name}.new")
    draft.touch(0o600)
    draft.write_bytes(text.encode(errors="backslashreplace"))
    if file.exists():
        shutil.copymode(file, draft)
    draft.replace(file)


async def respond(directory: Path, message: bytes, given: Mapping[str, Any]) -> Document:
    """The answer to one event. An error is told to the user, and never holds the client back."""
    try:
        event = json.loads(message)
        name, session = event["hook_event_name"], str(event["session_id"])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UsageError("--respond reads an event of Claude Code on standard input.") from None
    if project_root(directory).is_relative_to(home_folder().resolve()):
        return {}  # The client works for a run of ours, which judges it anyway.
    try:
        with open_home(directory) as home:
            hooks = _Session(home, hashlib.sha256(ascii(session).encode()).hexdigest()[:32], given)
            if name == "Stop":
                return await hooks.on_stop(was_refused=bool(event.get("stop_hook_active")))
            if name == "UserPromptSubmit":
                hooks.on_prompt()
    except (SelfmendError, OSError) as error:
        return {"systemMessage": f"selfmend cannot verify this work. {error}"}
    return {}


@dataclass(frozen=True)
class _Session:
    home: Home
    name: str
    given: Mapping[str, Any]

    def on_prompt(self) -> None:
        turn, now = self._load() or _Turn(), self._now()
        # A turn that the user interrupted was never judged, so its work still counts.
        if not (turn.files and turn.branch == now.branch):
            turn = replace(now, files=self._snapshot(), passed=turn.passed)
        self._save(replace(turn, refusals=0))

    async def on_stop(self, *, was_refused: bool) -> Document:
        home = self.home
        turn = self._load() or _Turn(refusals=MAX_REFUSALS)  # Without a count, refuse no more.
        turn = replace(turn, refusals=turn.refusals if was_refused else 0)
        if not (turn.files and home.project.store.holds(turn.files)):
            turn = replace(self._now(), refusals=turn.refusals, passed=turn.passed)
        if (files := self._snapshot()) == turn.passed == turn.files:
            self._save(_Turn(passed=files))
            return {}
        settings = verification.settings_at(home.root, turn.commit, self.given)
        settings = settings.model_copy(update={"notify": None})  # The client gets this verdict.
        subject = verification.Subject(turn.commit, snapshot=turn.files)
        ended = await start(home, verification.launch(subject, settings), Watcher())
        result = details.redacted(home.root, ended.run_id)
        if result.status == "success":
            self._save(_Turn(passed=files))
            return {}
        # A doubt is put to the client once. So is a red check in a turn that may have been talk.
        most = {"failed": 1 if files == turn.files else MAX_REFUSALS, "human_needed": 1}
        if turn.refusals < most.get(result.status, 0):
            self._save(replace(turn, refusals=turn.refusals + 1))
            return {"decision": "block", "reason": _reason(result)}
        self._save(_Turn())
        said = f"selfmend did not pass this work. {first_line(result.recommendation, 300)}"
        return {"systemMessage": f"{said} See `selfmend show {result.run_id}`."}

    def _now(self) -> _Turn:
        repository = verification.repository_of(self.home.root)
        return _Turn(commits.commit_of(repository, "HEAD"), (Head.of(repository) or Head()).branch)

    def _snapshot(self) -> str:
        self.home.project.allow = self.given.get("allow") or ()
        return self.home.project.snapshot()

    @property
    def _file(self) -> Path:
        return self.home.project.state / "sessions" / self.name

    def _load(self) -> _Turn | None:
        return _Turn(**notes) if (notes := load(self._file)) else None

    def _save(self, turn: _Turn) -> None:
        store, owner = self.home.project.store, f"session {self.name}"
        store.release(owner)
        if turn.files and store.holds(turn.files):
            store.keep(owner, turn.files)
        self._file.parent.mkdir(exist_ok=True)
        save(self._file, asdict(turn))


def _reason(result: Result) -> str:
    findings = listed(one for one in by_severity(result.findings) if one.severity != "note")
    report = clip(f"{result.recommendation}\n{findings}".strip(), MAX_REASON_CHARS)
    return (
        f"selfmend has checked your work, and it does not pass.\n{report}\n\n"
        "Mend the code, and keep the existing tests as strict as they were. If you cannot, if the "
        "user wants it this way, or if you were not asked to change anything, change nothing more "
        "and tell the user plainly what does not pass. Only the user may --allow a file."
    )
