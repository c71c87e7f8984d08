"""What `approve` and `rollback` do to a rewrite."""

from pathlib import Path

from selfmend.core.change import Change
from selfmend.core.errors import UsageError
from selfmend.ledger.ledger import Ledger
from selfmend.rewriting.rewrites import Rewrite, Rewrites, approval
from selfmend.workspace.store import Store


def approve(ledger: Ledger, store: Store, change: Change) -> Change:
    rewrites, rewrite = _opened(ledger, store, change)
    origin = rewrite.details.origin
    for name in store.files(origin):
        file = Path(rewrite.details.folder, name)
        if file.is_file() and file.read_bytes() != store.read(origin, name):
            raise UsageError(
                f"{name} has been edited since {change.id} was proposed, so its diff no longer "
                f"holds. `selfmend resume {change.run_id}` goes on with your version."
            )
    return rewrites.move(rewrite, "applied", approval(change, deferred=rewrite.details.deferred))


def roll_back(ledger: Ledger, store: Store, change: Change) -> Change:
    rewrites, rewrite = _opened(ledger, store, change)
    return rewrites.roll_back(rewrite)


def _opened(ledger: Ledger, store: Store, change: Change) -> tuple[Rewrites, Rewrite]:
    rewrites = Rewrites(ledger, store, change.subject)
    rewrite = rewrites.get(change.id)
    assert rewrite is not None
    return rewrites, rewrite
