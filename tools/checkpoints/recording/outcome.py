"""What has become of the paths that a command touched."""

import contextlib
import glob
import os
import stat
from collections.abc import Iterator

from config import limits
from tools.base.changes import Change, Version, same, same_content
from tools.checkpoints import room
from tools.checkpoints.disposable import is_dependency
from tools.checkpoints.found import Found
from tools.checkpoints.recording.ledger import NEW, Entry, Ledger
from tools.checkpoints.store import Store

# New contents serve only /diff and merging, so a command that makes very many has just its first ones stored.
_STORED_FILES = 2000
_STORED_BYTES = 100 * limits.MB


class Outcome:
    def __init__(self, store: Store, *, stores_all: bool = False) -> None:
        self._store = store
        self._stores_all = stores_all
        self._files_left = 0 if room.release_if_full(store.folder) else _STORED_FILES
        self._bytes_left = _STORED_BYTES
        self._real_folders = {"": True}

    def of(self, ledger: Ledger, alive_ns: int | None = None) -> Found:
        """A file that changed after `alive_ns` has no known author."""
        found = Found(list(ledger.closed), uncovered=list(dict.fromkeys(ledger.lost)))
        for path, entry in ledger.entries() if alive_ns else self._but_for_dependencies(ledger, found):
            status, after = (None, entry.after) if entry.after else self.present(path, entry)
            if same(entry.before, after):
                if status and status.st_ino == entry.inode:
                    self._store.unlink(entry.inode)
            elif entry.is_lost:
                found.uncovered.append(path)
            elif alive_ns and status and not stat.S_ISDIR(status.st_mode) and status.st_ctime_ns > alive_ns:
                found.unattributed.append(Change(path, entry.before, after))
            else:
                found.changes.append(Change(path, entry.before, after))
        self._store.detach()
        return found

    def _but_for_dependencies(self, ledger: Ledger, found: Found) -> Iterator[tuple[str, Entry]]:
        """The entries that need a closer look. The thousands of new files of an install are added on the way."""
        for folder, entries in ledger.by_folder().items():
            is_installed = is_dependency(folder) and self._is_real_folder(folder)
            for name, entry in entries.items():
                path = f"{folder}/{name}" if folder else name
                if is_installed and entry is NEW and (version := self._store.look_unread(path)):
                    found.changes.append(Change(path, None, version))
                else:
                    yield path, entry

    def present(self, path: str, entry: Entry) -> tuple[os.stat_result | None, Version | None]:
        try:
            try:
                return self._look(path, entry)
            except PermissionError:
                with _opened_above(self._store, path):
                    return self._look(path, entry)
        except OSError:  # it went just now, or lies in someone else's folder
            return None, None

    def _look(self, path: str, entry: Entry) -> tuple[os.stat_result | None, Version | None]:
        status = self._store.status(path)
        if status is None or not self._is_real_folder(path.rpartition("/")[0]):
            return None, None
        is_spare = path in self._store.disposable
        version, data = self._store.describe(path, status, read=not is_spare)
        before = entry.before
        looks_unchanged = before and before.content != version.content and same_content(before, version)
        if before and looks_unchanged and self._store.differs_in_bytes(path, before):
            entry.before = before.without_time()
        if version.is_folder or same(entry.before, version):
            return status, version
        is_source = entry.is_kept and not is_spare and "/.git/objects/" not in f"/{path}"
        fits = self._files_left > 0 and status.st_size <= min(self._bytes_left, limits.CHECKPOINT_FILE_BYTES)
        is_git_state = is_source and "/.git/" in f"/{path}" and status.st_size <= _STORED_BYTES
        if is_git_state or (fits and (is_source or self._stores_all)):
            with contextlib.suppress(OSError):
                if data is not None:
                    self._store.put(data)
                elif entry.before or self._stores_all or is_git_state:
                    self._store.keep(path)
                self._files_left -= 1
                self._bytes_left -= status.st_size
        return status, version

    def _is_real_folder(self, path: str) -> bool:
        """Where a link has taken a folder's place, what shows through it is not what the folder held."""
        if path not in self._real_folders:
            is_real = not os.path.islink(f"{self._store.root}/{path}")
            self._real_folders[path] = is_real and self._is_real_folder(path.rpartition("/")[0])
        return self._real_folders[path]


def open_for_writing(store: Store) -> set[str]:
    """The project's files that some process can change without another call."""
    paths, root = set(), f"{store.root}/"
    for descriptor in glob.iglob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            target = os.readlink(descriptor)
            if target.startswith(root) and os.lstat(descriptor).st_mode & stat.S_IWUSR:
                paths.add(target[len(root) :])
    return paths


@contextlib.contextmanager
def _opened_above(store: Store, path: str) -> Iterator[None]:
    """A command can change a file and then close the folder that holds it."""
    with contextlib.ExitStack() as stack:
        folder = store.root
        for name in path.split("/")[:-1]:
            folder /= name
            mode = folder.lstat().st_mode
            if stat.S_ISDIR(mode) and not mode & stat.S_IXUSR:
                folder.chmod(mode | stat.S_IXUSR)
                stack.callback(folder.chmod, mode)
        yield
