"""The paths that a command has touched, each with what it was before, and the moves between them. No I/O."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tools.base.changes import Change, Version, is_within, move, same


@dataclass(slots=True)
class Entry:
    before: Version | None
    inode: int = 0
    is_kept: bool = True  # False while only the mode has changed, for which no contents are needed
    is_lost: bool = False  # the user let it go without being kept
    after: Version | None = None  # as the command left it, once it had closed the file


NEW = Entry(None)  # shared by all paths at which there was nothing


class Ledger:
    def __init__(self) -> None:
        self.closed: list[Change] = []  # the moves, and the changes that must be taken back after them
        self.lost: list[str] = []  # closed, with contents that were not kept
        self._folders: dict[str, dict[str, Entry]] = {}

    def get(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        entries = self._folders.get(folder)
        return entries.get(name) if entries else None

    def add(self, path: str, entry: Entry) -> None:
        folder, _, name = path.rpartition("/")
        self._folders.setdefault(folder, {})[name] = entry

    def add_new(self, path: str) -> bool:
        """False if the path has an entry already."""
        folder, _, name = path.rpartition("/")
        entries = self._folders.setdefault(folder, {})
        if name in entries:
            return False
        entries[name] = NEW
        return True

    def by_folder(self) -> Mapping[str, Mapping[str, Entry]]:
        return self._folders

    def entries(self) -> Iterator[tuple[str, Entry]]:
        for folder, entries in self._folders.items():
            for name, entry in entries.items():
                yield f"{folder}/{name}" if folder else name, entry

    def move(self, source: str, target: str, mode: int, above: Mapping[str, int]) -> None:
        """`above` has the modes of the touched folders that hold either end."""
        own = self.get(source)
        if own and own.before is None:  # all of it is new, so the move is only a way of making the target
            for path, entry in self._take(source):
                if self.get(target + path[len(source) :]) is None:
                    self.add(target + path[len(source) :], entry)
            return
        for folder, folder_mode in above.items():
            if found := self._pop(folder):
                self._close(folder, found, Version(folder_mode))
        for path, entry in self._take(target):
            self._close(path, entry, None)
        self.closed.append(move(source, target, mode))
        for path, entry in self._take(source):
            self.add(target + path[len(source) :], entry)

    def close_finished(self, path: str) -> None:
        """Someone else has changed a file since the command finished with it."""
        if entry := self._pop(path):
            self._close(path, entry, entry.after)

    def _close(self, path: str, entry: Entry, after: Version | None) -> None:
        if entry.is_lost:
            self.lost.append(path)
        elif not same(entry.before, after):
            self.closed.append(Change(path, entry.before, after))

    def _pop(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        return self._folders.get(folder, {}).pop(name, None)

    def _take(self, top: str) -> list[tuple[str, Entry]]:
        """Remove and return the entries at and below a path."""
        taken = [(top, own)] if (own := self._pop(top)) else []
        for folder in [name for name in self._folders if name.startswith(top) and is_within(name, top)]:
            taken += [(f"{folder}/{name}", entry) for name, entry in self._folders.pop(folder).items()]
        return taken
