"""A ledger that follows the disk and is written to a journal, from which it can be built again.

A line of the journal is a new path by itself, ["entry", path, before, inode, is lost, has other names],
["outside", path], ["renaming", rename] or ["renamed", rename, the modes of the touched folders above it].
["new", *paths] lists what was made in the folders named by ["filling", folder, time] since the last ["filled"].
Only these lines are written after their calls, so after a crash those folders are searched for the last ones.
"""

import contextlib
import os
import stat
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from tools.base.changes import Version, same
from tools.checkpoints.journal import Journal
from tools.checkpoints.recording.keeper import Keeper
from tools.checkpoints.recording.ledger import NEW, Entry, Ledger
from tools.checkpoints.recording.outcome import Outcome
from tools.checkpoints.store import Store

_FAILED_SECONDS = 5  # a rename that has not happened by then has failed
_SWAPPING = ".agent-code-swap"  # a swap is three moves, by way of a name that ends so


class Rename(NamedTuple):
    source: str | None  # None lies outside the project
    target: str
    inode: int  # the source's; from outside, the one that the target has so far
    is_swap: bool = False

    @property
    def changes_only_case(self) -> bool:
        return self.source is not None and self.source.casefold() == self.target.casefold()


class Touches:
    def __init__(self, store: Store, journal: Journal, keeper: Keeper) -> None:
        self.ledger = Ledger()
        self.journal = journal
        self.shared: dict[int, tuple[str, Entry]] = {}  # by inode, the files that have several names
        self.renaming: dict[Rename, float] = {}  # let through, and not yet seen to have happened
        self.still_open: dict[str, Entry] = {}  # files that a job had open when it was last recorded
        self.has_finished_files = False
        self._store = store
        self._keeper = keeper

    def add(self, path: str, entry: Entry, *, is_shared: bool = False) -> None:
        self.journal.append(("entry", path, entry.before, entry.inode, entry.is_lost, is_shared))
        self._add(path, entry, is_shared)

    def note_new(self, path: str) -> None:
        """Nothing is at the path. If the command has touched it before, that entry stands."""
        if self.ledger.add_new(path):
            self.journal.append(path)

    def note_path(self, path: str, *, leaving: bool = False) -> bool:
        self.take_up(path)
        return self.note(path, self._store.status(path), leaving=leaving)

    def note(
        self,
        path: str,
        status: os.stat_result | None,
        *,
        leaving: bool = False,
        in_place: bool = False,
        needs_contents: bool = True,
    ) -> bool:
        """Make sure that a path's old self is on record. False if it could not be kept."""
        if self.still_open:
            self.reopen(path, status)
        if status is None:
            self.note_new(path)
            return True
        own = self.ledger.get(path)
        has_other_names = in_place and status.st_nlink > 1 and stat.S_ISREG(status.st_mode)
        # The name is the command's own, but the file is also known by an older one.
        is_alias = has_other_names and own is not None and own.inode != status.st_ino
        entry = own if own and not is_alias else self.shared.get(status.st_ino, (path, None))[1]
        if entry and entry is own and (entry.is_kept or not needs_contents):
            if has_other_names:
                self.shared.setdefault(status.st_ino, (path, entry))
            return True
        if entry is None and not needs_contents:
            version = self._store.describe(path, status, read=path not in self._store.disposable)[0]
            entry = Entry(version, status.st_ino, is_kept=False)
        elif entry is None or (needs_contents and not entry.is_kept):
            kept = self._keeper.keep(path, status, leaving=leaving)
            if kept is None:
                return False
            entry = _with_contents(entry, kept) if entry else kept
        if is_alias:
            self.shared[status.st_ino] = path, entry
        else:
            self.add(path, entry, is_shared=has_other_names)
        return True

    def note_finished(self, paths: Iterable[str]) -> None:
        """Of files that no process has open. Whatever changes them from now on, with no call, is someone else."""
        outcome = Outcome(self._store)
        for path in paths:
            if entry := self.ledger.get(path):
                status, after = outcome.present(path, entry)
                if (
                    status
                    and stat.S_ISREG(status.st_mode)
                    and status.st_nlink == 1
                    and not same(entry.before, after)
                ):
                    self.ledger.add(path, replace(entry, after=after))
                    self.has_finished_files = True

    def take_up(self, path: str) -> None:
        """Before a further call on a file that may have been finished."""
        entry = self.ledger.get(path)
        if entry and entry.after:
            if self._store.matches(path, entry.after):
                entry.after = None
            else:
                self.ledger.close_finished(path)

    def reopen(self, path: str, status: os.stat_result | None) -> None:
        entry = self.still_open.pop(path, None)
        if entry and status and status.st_ino == entry.inode:
            self.add(path, entry)

    def add_outside(self, path: str) -> None:
        self.journal.append(("outside", path))
        self.ledger.lost.append(path)

    def expect(self, rename: Rename) -> None:
        self.journal.append(("renaming", rename))
        self.renaming[rename] = time.monotonic()

    def settle_renames(self) -> None:
        """A call may fail, so a rename counts once its file is seen under the new name."""
        for rename, since in list(self.renaming.items()):
            status = self._status(rename.target)
            if status and self._has_happened(rename, status):
                del self.renaming[rename]
                self._note_rename(rename, status.st_mode)
            elif time.monotonic() - since > _FAILED_SECONDS:
                del self.renaming[rename]

    def add_other_names(self) -> None:
        """A write through one name changes them all. Only then is the project searched for them."""
        changed = {
            inode: entry
            for inode, (path, entry) in self.shared.items()
            if not self._store.matches(path, entry.before)
        }
        if changed:
            device = self._store.root.stat().st_dev
            for path, found in self._store.walk(""):
                is_twin = found.inode() in changed and found.stat(follow_symlinks=False).st_dev == device
                if is_twin and self.ledger.get(path) is None:
                    self.add(path, changed[found.inode()])

    def replay(self) -> dict[str, int]:
        """Returns the folders that were still being filled, each with the time when that began."""
        filling: dict[str, int] = {}
        for record in self.journal.read():
            if isinstance(record, str):
                self.ledger.add(record, NEW)
                continue
            kind, *values = record
            if kind == "entry":
                path, before, inode, is_lost, is_shared = values
                self._add(path, Entry(before and Version(*before), inode, is_lost=is_lost), is_shared)
            elif kind == "new":
                for path in values:
                    self.ledger.add(path, NEW)
            elif kind == "filling":
                filling[values[0]] = values[1]
            elif kind == "filled":
                filling.clear()
            elif kind == "outside":
                self.ledger.lost += values
            elif kind == "renaming":
                self.renaming[Rename(*values[0])] = time.monotonic()
            else:
                self.renaming.pop(Rename(*values[0]), None)
                self._move(Rename(*values[0]), values[1])
        return filling

    def _add(self, path: str, entry: Entry, is_shared: bool) -> None:
        self.ledger.add(path, entry)
        if is_shared:
            self.shared[entry.inode] = path, entry

    def _has_happened(self, rename: Rename, target: os.stat_result) -> bool:
        if rename.source is None:
            return target.st_ino != rename.inode
        if rename.changes_only_case:
            return is_listed(self._store, rename.target) and not is_listed(self._store, rename.source)
        return target.st_ino == rename.inode

    def _note_rename(self, rename: Rename, mode: int) -> None:
        if rename.source is None:
            for path, _ in self._store.walk(rename.target):
                self.note_new(path)
            return
        paths = [str(folder) for end in rename[:2] for folder in PurePosixPath(str(end)).parents]
        paths = [path for path in paths if self.ledger.get(path)]
        modes = {path: status.st_mode for path in [*paths, rename.source] if (status := self._status(path))}
        modes[rename.target] = mode
        self.journal.append(("renamed", rename, modes))
        self._move(rename, modes)

    def _move(self, rename: Rename, modes: dict[str, int]) -> None:
        source, target = str(rename.source), rename.target
        above = {path: mode for path, mode in modes.items() if path not in (source, target)}
        if rename.is_swap:
            self.ledger.move(target, target + _SWAPPING, modes.get(source, stat.S_IFDIR), above)
        self.ledger.move(source, target, modes[target], above)
        if rename.is_swap:
            self.ledger.move(target + _SWAPPING, source, modes.get(source, stat.S_IFDIR), above)

    def _status(self, path: str) -> os.stat_result | None:
        with contextlib.suppress(OSError):
            return self._store.status(path)
        return None


def is_listed(store: Store, path: str) -> bool:
    """Whether its folder has the name in just this spelling."""
    place = store.root / path
    with contextlib.suppress(OSError):
        return place.name in os.listdir(place.parent)
    return False


def _with_contents(entry: Entry, kept: Entry) -> Entry:
    """Complete, for all its names, the entry of a file of which only the mode had changed."""
    if entry.before and kept.before:
        entry.before = kept.before._replace(mode=entry.before.mode)
    entry.is_kept, entry.is_lost = True, kept.is_lost
    return entry
