"""Finds the folders that an install made, by their age, so that it need not be paused at each mkdir.

Half of an install's calls are mkdirs, and none can destroy anything. A folder is the command's if it is younger than
the command, and the command changes something in it or it lies within another such folder.
"""

import contextlib
import os
import stat
from collections.abc import Iterator

from tools.base.changes import is_within
from tools.checkpoints.disposable import is_cache, is_dependency
from tools.checkpoints.recording import births
from tools.checkpoints.store import Store
from tools.workspace.file_systems import is_local


def can_be_dated(store: Store) -> bool:
    """Another machine's clock could make an old folder seem new."""
    return is_local(str(store.root)) and births.birth_ns(str(store.root)) > 0


class NewFolders:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._start_ns = births.now_ns()
        self._is_new: dict[str, bool] = {}  # the folders that have been looked at

    def on_the_way_to(self, path: str) -> Iterator[tuple[str, int]]:
        """The new folders at and above a path that have not been given yet, each with its birth. Outermost first."""
        unknown = []
        while path and path not in self._is_new:
            unknown.append(path)
            path = path.rpartition("/")[0]
        for folder in reversed(unknown):
            if not self._is_folder(folder):
                return
            born_ns = births.birth_ns(f"{self._store.root}/{folder}")
            self._is_new[folder] = born_ns >= self._start_ns
            if self._is_new[folder]:
                yield folder, born_ns

    def before_removal(self, path: str) -> None:
        self._is_new.pop(path, None)

    def before_move(self, path: str) -> list[str]:
        """The new folders within a new one, which will not be found under its next name."""
        if path not in self._is_new:
            return []
        within = list(self._within(path, enters_dependencies=True)) if self._is_new[path] else []
        self._is_new = {folder: new for folder, new in self._is_new.items() if not is_within(folder, path)}
        return within

    def without_files(self) -> Iterator[str]:
        """Those that no call has led to. Among dependencies there are thousands, and undo finds them by itself."""
        for folder, is_new in self._is_new.items():
            if is_new and not self._is_new.get(folder.rpartition("/")[0]):
                yield from self._within(folder, enters_dependencies=False)

    def _within(self, top: str, *, enters_dependencies: bool) -> Iterator[str]:
        pending = [top]
        while pending:
            folder = pending.pop()
            if is_dependency(folder) and not enters_dependencies:
                continue
            with contextlib.suppress(OSError), os.scandir(f"{self._store.root}/{folder}") as entries:
                for entry in entries:
                    is_folder = entry.is_dir(follow_symlinks=False) and not is_cache(entry.name)
                    if is_folder and births.birth_ns(entry.path) >= self._start_ns:
                        pending.append(f"{folder}/{entry.name}")
                        yield pending[-1]

    def _is_folder(self, path: str) -> bool:
        status = self._store.status(path)
        return status is not None and stat.S_ISDIR(status.st_mode)
