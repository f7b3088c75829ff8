"""The Recorder, which the sandbox tells of each call that is about to change a path."""

import itertools
import os
import stat
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from config import limits
from tools.base.recording import CallKind, PathCall
from tools.checkpoints.disposable import is_cache
from tools.checkpoints.found import Found
from tools.checkpoints.journal import Journal
from tools.checkpoints.recording.filling import Filling
from tools.checkpoints.recording.keeper import Keeper
from tools.checkpoints.recording.ledger import Entry
from tools.checkpoints.recording.new_folders import NewFolders, can_be_dated
from tools.checkpoints.recording.outcome import Outcome, open_for_writing
from tools.checkpoints.recording.touches import Rename, Touches, is_listed
from tools.checkpoints.store import SMALL_BYTES, Store

_CALL_SECONDS = 0.05  # within which a call that was let through has taken effect
_REWRITTEN_FILES = 10  # a file command that names more deletes them
_MANY_FILES = 50
_numbers = itertools.count()


class ChangeRecorder:
    """For one command, or for all of a session's jobs."""

    def __init__(self, store: Store, session: str, keeper: Keeper, *, is_install: bool = False) -> None:
        self._new_folders = NewFolders(store) if is_install and can_be_dated(store) else None
        self.needs_mkdir = self._new_folders is None
        self._store = store
        self._session = session
        self._keeper = keeper
        self._lock = threading.Lock()
        self._is_stopped = False
        self._last_call = 0.0
        self._recent: set[str | None] = set()  # named since the last look for finished files
        self._earlier: set[str | None] = set()  # and between the two looks before
        self._has_linked = False  # so that a new name may stand for an old file
        self._filling = Filling(store)
        self._touches = self._start()

    @property
    def journal(self) -> Journal:
        return self._touches.journal

    @property
    def has_news(self) -> bool:
        return bool(self._touches.still_open) or self._touches.journal.has_begun or self._filling.has_news

    @property
    def has_unfinished_files(self) -> bool:
        return bool(self._recent or self._earlier) or self._filling.has_news

    def before(self, call: PathCall) -> bool:
        kind, path, target = call.kind, call.path, call.target
        if path is not None and is_cache(path):
            path = None
        if target is not None and is_cache(target):
            target = None
        if path is None and target is None:
            return True
        with self._lock:
            if self._is_stopped:
                return True
            self._filling.collect(self._touches)
            if self._touches.renaming:
                self._touches.settle_renames()
            self._recent.update((path, target))
            try:
                if self._touches.has_finished_files:
                    for named in filter(None, (path, target)):
                        self._touches.take_up(named)
                self._follow_folders(call, [named for named in (path, target) if named])
                if kind in ("move", "swap"):
                    return self._before_move(path, target, is_swap=kind == "swap")
                self._has_linked |= kind == "link"
                return self._before(kind, target if kind == "link" else path)
            except PermissionError:  # the command cannot reach that path either
                return True
            finally:
                self._last_call = time.monotonic()

    def outside(self, folder: str) -> None:
        """The command changes something in this folder outside the project, which undo does not cover."""
        with self._lock:
            if not self._is_stopped:
                self._touches.add_outside(folder)

    def stop(self) -> None:
        """Let every later call through unrecorded, for jobs that outlive their session."""
        with self._lock:
            self._is_stopped = True
            self._filling.end(self._touches)

    def before_file_command(self, paths: Sequence[str]) -> bool:
        """For a command of our own, which changes these paths and makes the folders above them.

        One that names a path which exists, and then one which does not yet, moves the first there.
        """
        with self._lock:
            outside = {path for path in paths if os.path.isabs(path)}
            for path in outside:
                if os.path.dirname(path) not in outside:
                    self._touches.add_outside(path)
            paths = [path for path in paths if path not in outside]
            for path in paths:
                above = map(str, PurePosixPath(path).parents)
                for folder in itertools.takewhile(lambda name: not self._store.exists(name), above):
                    self._touches.note_path(folder)
            if outside:  # a move across the project's edge
                return all(map(self._keep_tree, paths))
            if target := self._target_of_move(paths):
                return self._before_move(paths[0], target, is_swap=False)
            return all(
                self._touches.note_path(path, leaving=not self._may_be_rewritten(path, len(paths)))
                for path in paths
            )

    def note_finished_files(self) -> None:
        """Call it now and then, so that what the user saves into a file after the command is told apart."""
        with self._lock:
            self._filling.collect(self._touches)
            quiet = {path for path in self._earlier - self._recent if path}
            self._earlier, self._recent = self._recent, set()
            if len(quiet) > _MANY_FILES:  # an install or a build, whose new files nobody edits
                quiet = {path for path in quiet if (entry := self._touches.ledger.get(path)) and entry.before}
        quiet = {path for path in quiet if path not in self._store.disposable and "/.git/" not in f"/{path}"}
        if quiet and (closed := quiet - open_for_writing(self._store)):
            with self._lock:
                self._touches.settle_renames()
                self._touches.note_finished(closed - self._recent)

    def finish(self, *, stores_all: bool = False) -> Found:
        """What the command changed. Remove the journal once that is on record."""
        with self._lock:
            return self._found(stores_all)

    def take(self) -> tuple[Found, Journal]:
        """What jobs have changed since the last time, and the journal to remove once that is on record."""
        with self._lock:
            if self._filling.end(self._touches):
                self._last_call = time.monotonic()
            time.sleep(max(0, self._last_call + _CALL_SECONDS - time.monotonic()))
            taken = self._touches
            for path in list(taken.still_open):
                taken.reopen(path, self._store.status(path))
            open_paths = open_for_writing(self._store)
            found = self._found(stores_all=False)
            afters = {change.path: change.after for change in found.changes}
            self._touches = self._start()
            for path in open_paths:
                if (entry := taken.ledger.get(path)) and (status := self._store.status(path)):
                    before = afters.get(path, entry.before)
                    self._touches.still_open[path] = Entry(before, status.st_ino, is_lost=entry.is_lost)
            self._keeper.start_again()
            return found, taken.journal

    def _follow_folders(self, call: PathCall, paths: Sequence[str]) -> None:
        touches, new_folders = self._touches, self._new_folders
        for path in paths:
            if call.is_mkdir and call.additions and not self._store.exists(path):
                self._filling.consider(path, call.additions, touches)
            if new_folders is None:
                continue
            for folder, born_ns in new_folders.on_the_way_to(path):
                touches.note_new(folder)
                if call.additions and call.kind == "write":
                    self._filling.consider(folder, call.additions, touches, born_ns)
            if call.kind == "remove":
                new_folders.before_removal(path)
            elif call.kind in ("move", "swap"):
                for folder in new_folders.before_move(path):
                    touches.note_new(folder)
        if call.kind in ("move", "swap", "link", "create") and not call.is_mkdir:
            self._filling.end(touches)

    def _target_of_move(self, paths: Sequence[str]) -> str | None:
        first, *others = paths
        if self._store.exists(first):
            for path in others:
                if path.casefold() == first.casefold() or not self._store.exists(path):
                    return path
        return None

    def _may_be_rewritten(self, path: str, named: int) -> bool:
        status = self._store.status(path)
        return status is not None and status.st_size <= limits.TEXT_FILE_BYTES and named <= _REWRITTEN_FILES

    def _start(self) -> Touches:
        name = f"{self._session}.{os.getpid()}-{next(_numbers)}.jsonl"
        return Touches(self._store, Journal(self._store.folder / "journals" / name), self._keeper)

    def _found(self, stores_all: bool) -> Found:
        self._filling.collect(self._touches)
        self._touches.settle_renames()
        self._touches.add_other_names()
        if self._new_folders:
            for folder in self._new_folders.without_files():
                self._touches.note_new(folder)
        found = Outcome(self._store, stores_all=stores_all).of(self._touches.ledger)
        found.refusals = self._keeper.refusals
        return found

    def _before(self, kind: CallKind, path: str | None) -> bool:
        if not path or path == ".":
            return True
        own = self._touches.ledger.get(path)
        if own and own.before is None and not self._has_linked:
            return True
        status = self._store.status(path) if self._store.exists(path) else None
        if status is None:
            if kind not in ("remove", "mode"):
                self._touches.note_new(path)
            return True
        if kind in ("create", "link") or (kind == "write" and not self._can_write(path, status)):
            return True
        if kind == "remove":
            return self._touches.note(path, status, leaving=True)
        if status.st_nlink > 1:
            self._store.detach(status.st_ino)
        return self._touches.note(path, status, in_place=True, needs_contents=kind == "write")

    def _can_write(self, path: str, status: os.stat_result) -> bool:
        """Some programs first try to open every file for writing, which must not cost the copy of a large one."""
        if not stat.S_ISREG(status.st_mode):
            return False
        return status.st_size <= SMALL_BYTES or os.access(self._store.root / path, os.W_OK)

    def _before_move(self, source: str | None, target: str | None, *, is_swap: bool) -> bool:
        if is_swap and (source is None or target is None):
            source, target = None, source or target
            if target and not self._keep_tree(target):
                return False
        if target is None:
            return source is None or self._keep_tree(source)
        replaced = self._store.status(target)
        if source is None:
            self._has_linked = True
            self._touches.expect(Rename(None, target, replaced.st_ino if replaced else 0))
            return self._touches.note(target, replaced, leaving=True)
        status = self._store.status(source)
        if status is None or source == target:
            return True
        self._has_linked |= status.st_nlink > 1 and stat.S_ISREG(status.st_mode)
        rename = Rename(source, target, status.st_ino, is_swap)
        if replaced and rename.changes_only_case and not is_listed(self._store, target):
            self._touches.expect(rename)  # a disk that ignores case shows the source under the target's name
            return True
        if replaced and os.path.samestat(status, replaced):  # two hard links, which rename leaves alone
            return True
        if not is_swap:
            if not self._touches.note(target, replaced, leaving=True):
                return False
            if not self._moves_whole(source, status):
                return self._touches.note(source, status)
        self._touches.expect(rename)
        return True

    def _moves_whole(self, path: str, status: os.stat_result) -> bool:
        """A small file is kept instead, so that undo gives it back whatever becomes of it under its new name."""
        if stat.S_ISDIR(status.st_mode):
            return True
        entry = self._touches.ledger.get(path)
        if (entry and entry.is_kept) or stat.S_ISLNK(status.st_mode):
            return False
        return status.st_size > SMALL_BYTES or not os.access(self._store.root / path, os.R_OK)

    def _keep_tree(self, top: str) -> bool:
        """For what leaves the project, where it can be changed unseen."""
        return self._touches.note_path(top) and all(
            self._touches.note_path(path) for path, _ in self._below(top)
        )

    def _below(self, top: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        if not os.path.islink(self._store.root / top):
            yield from self._store.walk(top)
