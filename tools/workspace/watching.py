"""The few folders of a project that must be looked into before each command or search, found without a walk.

Linux queues an inotify event before the call that caused it returns, so on a local disk the queue names every
folder whose entries differ from what is known. Anywhere else, and whenever a folder comes or goes, the tree is walked.
"""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tools.workspace.file_systems import is_local
from tools.workspace.folders import NOT_ENTERED, Folders, Listing

if TYPE_CHECKING:
    from inotify_simple import INotify

_FEWEST_FOLDERS = 300  # below this a walk takes a millisecond or two
_SHARE_OF_WATCHES = 4  # the user's editor and dev servers need the rest


class NotableFolders:
    def __init__(
        self, folders: Folders, is_notable: Callable[[str, Listing], bool], rules: Callable[[], object]
    ) -> None:
        """`rules` gives a value that differs whenever `is_notable` may judge differently."""
        self._folders = folders
        self._is_notable = is_notable
        self._rules = rules
        self._lock = threading.RLock()
        self._watcher: _Watcher | None = None
        self._cannot_watch = sys.platform != "linux"
        self._judged_by: object = None
        self._notable: dict[str, Listing] | None = None  # None until a walk has been made under watch

    def find(self) -> list[tuple[str, Listing]]:
        """As a walk would give them now, the root always among them."""
        with self._lock:
            rules, notable, self._notable = self._rules(), self._notable, None
            changed = self._watcher.take_changes() if self._watcher else None
            is_current = True
            if changed is None or rules != self._judged_by:
                notable = None
            if notable is None or not self._update(notable, changed or set()):
                notable, is_current = self._walk()
            if is_current:
                self._notable, self._judged_by = notable, rules
            return list(notable.items())

    def close(self) -> None:
        with self._lock:
            if self._watcher:
                self._watcher.close()
            self._watcher, self._cannot_watch = None, True

    def _update(self, notable: dict[str, Listing], changed: set[str]) -> bool:
        """False if a folder is gone."""
        for folder in changed:
            try:
                listing = self._folders.list(folder)
            except OSError:
                return False
            notable.pop(folder, None)
            if self._matters(folder, listing):
                notable[folder] = listing
        return True

    def _walk(self) -> tuple[dict[str, Listing], bool]:
        """Also says whether every later change is sure to be noticed."""
        walk = list(self._folders.walk())
        notable = {folder: listing for folder, listing in walk if self._matters(folder, listing)}
        if self._cannot_watch or (self._watcher is None and len(walk) < _FEWEST_FOLDERS):
            return notable, False
        try:
            self._watcher = self._watcher or _Watcher(self._folders.root)
            added = self._watcher.watch([folder for folder, _ in walk])
            # A change between a folder's listing and the start of its watch caused no event.
            return notable, all(self._folders.list(folder) is listing for folder, listing in walk if folder in added)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return notable, False
        except OSError:
            self.close()
            return notable, False

    def _matters(self, folder: str, listing: Listing) -> bool:
        return folder == self._folders.root or self._is_notable(folder, listing)


class _Watcher:
    """Raises OSError where inotify cannot be had, or cannot be trusted."""

    def __init__(self, root: str) -> None:
        from inotify_simple import INotify, flags

        self._device = os.stat(root).st_dev
        if not is_local(root):  # another machine's changes cause no event
            raise OSError("not a local file system")
        self._most = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // _SHARE_OF_WATCHES
        self._entries = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        self._mask = self._entries | flags.ATTRIB | flags.DELETE_SELF | flags.MOVE_SELF | flags.DONT_FOLLOW
        self._inotify: INotify = INotify()
        self._folders: dict[int, str] = {}  # by watch

    def watch(self, folders: list[str]) -> set[str]:
        """Returns those that were not watched before."""
        if len(folders) > self._most:
            raise OSError("too many folders")
        added = set(folders).difference(self._folders.values())
        for folder in added:
            if os.lstat(folder).st_dev != self._device:
                raise OSError("another file system is mounted within the project")
            self._folders[self._inotify.add_watch(folder, self._mask)] = folder
        return added

    def take_changes(self) -> set[str] | None:
        """The folders whose files have changed. None if the tree's own shape may have."""
        from inotify_simple import flags

        changed: set[str] = set()
        gone: set[str] = set()
        needs_walk = False
        for event in self._inotify.read(timeout=0):
            folder = self._folders.get(event.wd)
            if event.mask & flags.Q_OVERFLOW:
                self._folders.clear()
                needs_walk = True
            elif folder is None:
                continue
            elif event.mask & (flags.DELETE_SELF | flags.MOVE_SELF | flags.UNMOUNT | flags.IGNORED):
                gone.add(folder)
            elif event.name == "pyvenv.cfg" or (event.mask & flags.ISDIR and event.name not in NOT_ENTERED):
                needs_walk = True
            elif event.mask & self._entries:
                changed.add(folder)
        if gone:  # a watch follows its folder, so those within a moved one have the wrong names
            self._folders = {watch: name for watch, name in self._folders.items() if not _is_within(name, gone)}
        return None if needs_walk or gone else changed

    def close(self) -> None:
        self._inotify.close()


def _is_within(folder: str, tops: set[str]) -> bool:
    while folder and folder not in tops:
        folder = folder.rpartition("/")[0]
    return bool(folder)
