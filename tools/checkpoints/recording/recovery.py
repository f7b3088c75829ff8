"""What a recorded command had changed when a crash cut it short."""

import contextlib
import os
from pathlib import Path

from tools.base.atomic import TEMPORARY_PREFIX
from tools.checkpoints.found import Found
from tools.checkpoints.journal import Journal
from tools.checkpoints.recording.keeper import Keeper
from tools.checkpoints.recording.ledger import Ledger
from tools.checkpoints.recording.outcome import Outcome
from tools.checkpoints.recording.touches import Touches
from tools.checkpoints.store import Store

_LAG_NS = 2 * 10**9  # of a disk's coarse times, and of the journal's on a busy machine


def journals_of(store: Store, session: str) -> list[Journal]:
    """Those that a crash left behind, oldest first."""
    paths = (path for path in store.folder.glob("journals/*.jsonl") if path.name.startswith(f"{session}."))
    return [Journal(path) for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns)]


def recover(store: Store, journal: Journal) -> Found:
    alive_ns = journal.last_alive_ns()
    touches = Touches(store, journal, Keeper(store, ask=None))
    for filled, since_ns in touches.replay().items():
        _add_last_made(store, touches.ledger, filled, since_ns, alive_ns)
    touches.settle_renames()
    touches.add_other_names()
    folders = set()
    for path, entry in touches.ledger.entries():
        folders.add((store.root / path).parent)
        if entry.before and entry.before.content:
            store.detach_version(entry.before)
    for folder in folders:
        _remove_temporaries(folder, alive_ns)
    return Outcome(store).of(touches.ledger, alive_ns)


def _add_last_made(store: Store, ledger: Ledger, folder: str, since_ns: int, alive_ns: int) -> None:
    """What a command made in a new folder of dependencies just before the crash is not in the journal."""
    for path, found in store.walk(folder):
        with contextlib.suppress(OSError):
            if since_ns - _LAG_NS <= found.stat(follow_symlinks=False).st_ctime_ns <= alive_ns + _LAG_NS:
                while path != folder and ledger.add_new(path):  # the folders above it too
                    path = os.path.dirname(path)


def _remove_temporaries(folder: Path, alive_ns: int) -> None:
    with contextlib.suppress(OSError):
        for leftover in folder.glob(TEMPORARY_PREFIX + "*"):
            if leftover.lstat().st_ctime_ns <= alive_ns:
                leftover.unlink()
