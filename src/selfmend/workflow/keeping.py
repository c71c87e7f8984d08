"""`ctx.memories`, which outlive a run, and `ctx.artifacts`, which are its named results."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from selfmend.core.errors import UsageError
from selfmend.ledger import keepsakes
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.workflow.state import as_json

MAX_MEMORIES = 10_000
MAX_ARTIFACT_BYTES = 20_000_000
MAX_ARTIFACTS_BYTES = 200_000_000


class Memories(MutableMapping[str, Any]):
    """JSON by key, shared by all runs of the project and stored at once."""

    def __init__(self, ledger: Ledger, require_acting: Callable[[], object]) -> None:
        self._ledger, self._require_acting = ledger, require_acting

    def __getitem__(self, key: str) -> Any:
        return keepsakes.recall(self._ledger, key)

    def __setitem__(self, key: str, value: Any) -> None:
        self._require_acting()
        if key not in self and len(self) >= MAX_MEMORIES:
            raise UsageError(f"A project keeps at most {MAX_MEMORIES:,} memories. Delete some.")
        keepsakes.remember(self._ledger, key, as_json(value, f"ctx.memories[{key!r}]"))

    def __delitem__(self, key: str) -> None:
        self._require_acting()
        self[key]
        keepsakes.forget(self._ledger, key)

    def __iter__(self) -> Iterator[str]:
        return iter(keepsakes.memory_keys(self._ledger))

    def __len__(self) -> int:
        return len(keepsakes.memory_keys(self._ledger))


class Artifacts(Mapping[str, bytes]):
    """Takes text, bytes or the `Path` of a file to copy, and gives bytes."""

    def __init__(self, log: RunLog, node: str, require_acting: Callable[[], object]) -> None:
        self._log, self._node, self._require_acting = log, node, require_acting

    def __getitem__(self, name: str) -> bytes:
        return keepsakes.artifact(self._log, name)

    def __setitem__(self, name: str, content: str | bytes | Path) -> None:
        self._require_acting()
        if isinstance(content, Path):
            with content.open("rb") as file:
                content = file.read(MAX_ARTIFACT_BYTES + 1)
        data = content.encode(errors="replace") if isinstance(content, str) else content
        if not isinstance(data, bytes):
            raise UsageError(f"An artifact is text, bytes or a Path, not {type(data).__name__}.")
        others = sum(one.size for one in keepsakes.artifacts_of(self._log) if one.name != name)
        if len(data) > min(MAX_ARTIFACT_BYTES, MAX_ARTIFACTS_BYTES - others):
            raise UsageError(f"{name!r} is too large: the limits are 20 MB each and 200 MB a run.")
        keepsakes.keep_artifact(self._log, name, self._node, data)

    def __iter__(self) -> Iterator[str]:
        return (one.name for one in keepsakes.artifacts_of(self._log))

    def __len__(self) -> int:
        return len(keepsakes.artifacts_of(self._log))
