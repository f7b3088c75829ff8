"""Take back changes that have no move between them. No file is held in memory, and none is half written."""

import contextlib
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator

from config import limits
from tools.base.atomic import TEMPORARY_PREFIX
from tools.base.changes import Change, Version, same, same_content
from tools.base.errors import ToolError
from tools.checkpoints.disposable import is_dependency
from tools.checkpoints.restoring.folders import Folders, folded, folders_above
from tools.checkpoints.restoring.merging import merge
from tools.checkpoints.restoring.result import Pending, Restoration, reason_of
from tools.checkpoints.store import SMALL_BYTES, Store
from tools.workspace.folders import CACHE_FOLDERS

_SPARE_ROOM = 4 * limits.MB


def chains_of(changes: Iterable[Change]) -> dict[str, list[Change]]:
    """Each path's changes in order, joined where nobody else changed it in between."""
    chains: dict[str, list[Change]] = {}
    for change in changes:
        chain = chains.setdefault(change.path, [])
        if chain and same(chain[-1].after, change.before):
            first = chain.pop().before
            # A change of mode stores no contents, so those of the change after it are the ones to use.
            if first and change.before and same_content(first, change.before):
                first = change.before._replace(mode=first.mode)
            change = change._replace(before=first)
        if not same(change.before, change.after):
            chain.append(change)
    return {path: chain for path, chain in chains.items() if chain}


def take_back_files(store: Store, changes: Iterable[Change], *, keeps_copies: bool = False) -> Restoration:
    """With `keeps_copies`, files that may hold a copy of others are left: new ones and large ones."""
    with Folders(store.root) as folders:
        try:
            changes = list(changes)
            chains = chains_of([*_unlisted_folders(store, folders, changes), *changes])
            return _Files(store, folders, chains).take_back(keeps_copies)
        finally:
            store.detach()


def remove_temporaries(store: Store, changes: Iterable[Change]) -> None:
    """Those that a killed undo left beside these paths."""
    with Folders(store.root) as folders:
        for folder in {change.path.rpartition("/")[0] for change in changes if folders.reach(change.path)}:
            for leftover in (store.root / folder).glob(TEMPORARY_PREFIX + "*"):
                leftover.unlink(missing_ok=True)


def _unlisted_folders(store: Store, folders: Folders, changes: list[Change]) -> Iterator[Change]:
    """The making of each folder within a new folder of dependencies, which an install's record leaves out."""
    first = {change.path: change for change in reversed(changes)}
    new = {path for path, (_, before, after) in first.items() if not before and after and after.is_folder}
    new = set(filter(is_dependency, new))
    if not new:
        return
    for path, change in first.items():
        if change.before and change.before.is_folder and not new.isdisjoint(folders_above(path)):
            yield Change(path, None, change.before)
    for top in new:
        if new.isdisjoint(folders_above(top)) and folders.reach(f"{top}/"):
            for path, entry in store.walk(top):
                if entry.is_dir(follow_symlinks=False) and path not in first:
                    yield Change(path, None, store.look(path))


class _Files:
    def __init__(self, store: Store, folders: Folders, chains: dict[str, list[Change]]) -> None:
        self._store = store
        self._folders = folders
        self._chains = chains
        self._spellings = Counter(map(folded, chains))
        self._result = Restoration()
        self._above_left: set[str] = set()
        self._merged: set[str] = set()
        self._is_short_of_room = False

    def take_back(self, keeps_copies: bool) -> Restoration:
        """Clear the way from the leaves up, then build from the root down."""
        steps = []
        for path in sorted(self._chains):
            try:
                if step := self._plan(path, keeps_copies):
                    steps.append(step)
            except (ToolError, OSError) as error:
                self._fail(path, error)
        needed = sum(step.after.size for step in steps if step.after) + _SPARE_ROOM
        self._is_short_of_room = shutil.disk_usage(self._store.root).free < needed
        cleared = [step for step in map(self._clear, reversed(steps)) if step]
        for step in reversed(cleared):
            self._build(step)
        self._result.merged = sorted(self._merged)
        return self._result

    def _plan(self, path: str, keeps_copies: bool) -> Change | None:
        """From what is there to what should be."""
        chain = self._chains[path]
        wanted = present = self._look(path)
        is_merged = False
        for _, before, after in reversed(chain):
            if self._is(path, wanted, present, after):
                wanted = before
            elif not self._is(path, wanted, present, before):
                if not (wanted and before and after):
                    raise ToolError("changed since" if wanted else "deleted since")
                wanted, is_merged = merge(self._store, path, wanted, after, before), True
        if same(wanted, present):
            if not same(wanted, chain[-1].after):
                self._result.found_done.append(Change(path, chain[-1].after, chain[0].before))
            return None
        if keeps_copies and _may_hold_a_copy(present, wanted):
            raise ToolError("may hold the last copy of what was not kept")
        if is_merged:
            self._merged.add(path)
        return Change(path, present, wanted)

    def _look(self, path: str) -> Version | None:
        if self._spellings[folded(path)] > 1 and not self._folders.is_spelled_so(path):
            return None
        return self._store.look(path) if self._folders.reach(path) else None

    def _is(self, path: str, version: Version | None, present: Version | None, other: Version | None) -> bool:
        if same(version, other):
            return True
        # Version 1 names large contents in its own way, so only the file itself can be compared with those.
        return version is present and present is not None and self._store.matches(path, other)

    def _clear(self, step: Change) -> Change | None:
        """Keep what is there for redo, and remove it unless it can be replaced. None if it has to stay."""
        path, present, wanted = step
        if present is None or (wanted and same_content(present, wanted)):
            return step
        try:
            if present.is_folder:
                return step if self._remove_folder(path, wanted) else None
            kept = self._keep(path, present)
            if wanted is None or wanted.is_folder:
                os.unlink(self._store.root / path)
        except (ToolError, OSError) as error:
            self._fail(path, error)
            return None
        return step._replace(before=kept)

    def _keep(self, path: str, present: Version) -> Version:
        """On a full disk, what the turn made goes without being kept. Nobody else's work does."""
        is_the_turns = path not in self._merged
        if not (self._is_short_of_room and is_the_turns and present.size > SMALL_BYTES):
            try:
                kept = self._store.keep(path, leaving=True)
                if kept is None or not same(kept, present):
                    raise ToolError("changed just now")
                return kept
            except OSError:
                if not (self._is_short_of_room and is_the_turns):
                    raise
        note = "The disk is too full to keep all that was removed, so this cannot be reversed."
        if note not in self._result.notes:
            self._result.notes.append(note)
        return present

    def _remove_folder(self, path: str, wanted: Version | None) -> bool:
        folder = self._store.root / path
        self._folders.open(path)
        names = os.listdir(folder)
        if not CACHE_FOLDERS.issuperset(names):
            if wanted:
                raise ToolError("holds other files")
            if path in self._above_left:
                self._result.left[:0] = map(Pending, self._chains[path])
            return False
        for name in names:
            shutil.rmtree(folder / name)
        folder.rmdir()
        self._folders.forget(path)
        return True

    def _build(self, step: Change) -> None:
        path, present, wanted = step
        try:
            if wanted and wanted.is_folder:
                self._folders.make(path)
                self._folders.modes[path] = wanted.mode
            elif wanted:
                self._folders.make(path.rpartition("/")[0])
                self._store.place(path, wanted)
                self._date_index(step, wanted)
        except OSError as error:
            if present and wanted and present.is_folder != wanted.is_folder:  # the first half is done
                self._result.changes.append(Change(path, present, None))
                self._chains[path] = [Change(path, wanted, None)]
            self._fail(path, error)
        else:
            self._result.changes.append(step)

    def _date_index(self, step: Change, wanted: Version) -> None:
        """git trusts an index about each file that is older than it, so it must not look newer than it is."""
        if step.in_git and step.path.endswith("/index") and wanted.mtime_ns:
            with contextlib.suppress(OSError):
                os.utime(self._store.root / step.path, ns=(wanted.mtime_ns,) * 2, follow_symlinks=False)

    def _fail(self, path: str, error: Exception) -> None:
        self._merged.discard(path)
        chain = self._chains[path]
        is_hopeless = isinstance(error, ToolError | FileNotFoundError)
        if is_hopeless and path in self._store.disposable:
            self._result.given_up[path] = reason_of(error)
            return
        self._result.leave(chain, path, reason_of(error))
        self._above_left.update(folders_above(path))


def _may_hold_a_copy(present: Version | None, wanted: Version | None) -> bool:
    if present is None or present.is_folder:
        return False
    if wanted is None or wanted.is_folder:
        return True
    return present.size > SMALL_BYTES and not same_content(present, wanted)
