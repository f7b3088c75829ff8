"""Snapshots of the whole project: one stat a file, and a read only where that shows a change."""

import contextlib
import os
import stat
import zlib
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from config import limits
from tools.checkpoints.comparing.cover import Repository
from tools.checkpoints.comparing.saver import SPARE_FILES, Saver
from tools.checkpoints.comparing.tree import File, Folder, Tree
from tools.checkpoints.store import Store
from tools.workspace.folders import CACHE_FOLDERS, DEPENDENCY_FOLDERS, Listing, is_settled, stamp_of
from tools.workspace.gate import Workspace

IGNORED_FILES = 50_000  # in ignored folders, which are covered whole or not at all
_WATCHED_ENTRIES = 1000  # the files, and the folders, that are looked at in a folder not covered


class _Place(NamedTuple):
    path: str
    repository: Repository
    is_ignored: bool = False

    @property
    def in_git(self) -> bool:
        return "/.git/" in f"/{self.path}"


@dataclass
class _Scan:
    old: Tree
    by_inode: dict[int, Folder]  # so that a renamed folder need not be read again
    saver: Saver
    same_cover: bool
    tree: Tree = field(default_factory=dict)
    ignored: list[_Place] = field(default_factory=list)  # they wait for what is left of the budget
    files: int = 0


class Scanner:
    def __init__(self, workspace: Workspace, store: Store) -> None:
        self._root = f"{workspace.root}/"
        self._folders = workspace.folders
        self._private = {f"{path}/" for path in workspace.private}
        self._store = store
        self._repositories: dict[str, Repository] = {}

    def scan(self, old: Tree, saver: Saver, *, same_cover: bool) -> Tree:
        """Unchanged folders are the old objects. With same_cover, all is covered but what was not before."""
        scan = _Scan(old, {folder.inode: folder for folder in old.values()}, saver, same_cover)
        self._scan_from(_Place("", self._repository("")), scan)
        room = {False: IGNORED_FILES, True: SPARE_FILES}
        for place in sorted(scan.ignored, key=self._is_spare):
            is_spare = self._is_spare(place)
            count = 0 if same_cover else self._count(place.path, room[is_spare])
            if count > room[is_spare]:
                self._add_uncovered(place.path, scan)
            else:
                room[is_spare] -= count
                self._scan_from(place, scan)
        return scan.tree

    def _scan_from(self, top: _Place, scan: _Scan) -> None:
        pending = deque([top])
        while pending:
            place = pending.popleft()
            try:
                pending += self._visit(place, scan)
            except PermissionError:
                self._add_uncovered(place.path, scan)
            except (FileNotFoundError, NotADirectoryError):
                continue

    def _visit(self, place: _Place, scan: _Scan) -> list[_Place]:
        """Returns the folders within it that are to be scanned."""
        path = place.path
        status = os.lstat(self._absolute(path))
        known = scan.old.get(path) or scan.by_inode.get(status.st_ino)
        if not self._is_to_be_covered(place, known, scan):
            self._add_uncovered(path, scan)
            return []
        listing = self._folders.list(self._absolute(path))
        if path and not place.is_ignored and not place.in_git:
            if listing.has(".git"):
                place = place._replace(repository=self._repository(path))
            elif self._is_ignored(place, listing, scan.old):
                scan.ignored.append(place._replace(is_ignored=True))
                return []
        scan.tree[path] = self._scan_folder(place, status, listing, known, scan.saver)
        scan.files += len(listing.files)
        return [place._replace(path=inner) for inner in self._inner(path, listing)]

    def _is_to_be_covered(self, place: _Place, known: Folder | None, scan: _Scan) -> bool:
        if not scan.same_cover:
            return (
                scan.files <= limits.CHECKPOINT_FILES or place.in_git or place.repository.tracks(place.path)
            )
        if known is None or known.is_covered:
            return True
        # A new folder may have been given the inode of one that was not covered.
        return place.path not in scan.old and known.fingerprint != self._fingerprint(place.path)

    def _is_ignored(self, place: _Place, listing: Listing, old: Tree) -> bool:
        if listing.is_environment or place.path[:-1].rpartition("/")[2] in DEPENDENCY_FOLDERS:
            return place.repository.ignores(place.path, is_new=False) or not place.repository.tracks(
                place.path
            )
        return place.repository.ignores(place.path, is_new=place.path not in old)

    def _scan_folder(
        self, place: _Place, own: os.stat_result, listing: Listing, known: Folder | None, saver: Saver
    ) -> Folder:
        path, mode, inode = place.path, own.st_mode, own.st_ino
        is_same = (
            known is not None and known.listing is listing and (known.mode, known.inode) == (mode, inode)
        )
        if known and is_same and "/.git/objects/" in f"/{path}" and not path.endswith(("/pack/", "/info/")):
            return known  # git never rewrites an object, and there may be more of them than files
        statuses = self._statuses(self._root + path, listing.files)
        stamps = list(map(stamp_of, statuses))
        if known and is_same and known.stamps == stamps:
            return known
        folder = Folder(mode, inode=inode, listing=listing if saver.is_storing else None)
        saver.optional_bytes -= known.optional_bytes if known else 0
        spent = saver.optional_bytes
        for name, status, stamp in zip(listing.files, statuses, stamps, strict=True):
            file = known.files.get(name) if known else None
            if file is None or file[0] != stamp:
                file = self._save(place, name, status, saver)
            elif place.is_ignored or file[1].is_opaque:
                saver.count(file[1], status)
            if file:
                folder.files[name] = file
            folder.stamps.append(file[0] if file else stamp)
        folder.optional_bytes = saver.optional_bytes - spent
        return folder

    @staticmethod
    def _save(place: _Place, name: str, status: os.stat_result, saver: Saver) -> File | None:
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISLNK(status.st_mode):
            return None
        try:
            version = saver.save(
                place.path + name, status, is_ignored=place.is_ignored, is_tracked=place.repository.tracks
            )
        except FileNotFoundError:
            return None
        is_final = saver.is_storing and is_settled(status.st_ctime_ns)
        return stamp_of(status) if is_final else 0, version

    @staticmethod
    def _statuses(folder: str, names: tuple[str, ...]) -> list[os.stat_result]:
        if not names:
            return []
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            return [os.lstat(name, dir_fd=descriptor) for name in names]
        except FileNotFoundError:  # removed since the listing; the folder's own status stands in
            return [_status(f"{folder}/{name}") or os.fstat(descriptor) for name in names]
        finally:
            os.close(descriptor)

    def _add_uncovered(self, path: str, scan: _Scan) -> None:
        if status := _status(self._absolute(path)):
            folder = Folder(status.st_mode, fingerprint=self._fingerprint(path), inode=status.st_ino)
            scan.tree[path] = scan.old[path] if scan.old.get(path) == folder else folder

    def _fingerprint(self, top: str) -> int:
        """Stands for a folder's first entries, shallowest first, so that most changes in it are noticed."""
        most = _WATCHED_ENTRIES // 10 if top in self._store.disposable else _WATCHED_ENTRIES
        folders = [top]
        files: list[str] = []
        names: list[str] = []
        for folder in folders:
            with contextlib.suppress(OSError):
                listing = self._folders.list(self._absolute(folder))
                names += [name for name in (*listing.folders, *listing.files) if name not in CACHE_FOLDERS]
                folders += self._inner(folder, listing)[: most - len(folders)]
                files += [self._root + folder + name for name in listing.files[: most - len(files)]]
        stamps = [stamp_of(status) for status in map(_status, files) if status]
        return zlib.crc32(os.fsencode(f"{stamps}{'/'.join(names)}"))  # the same in every process

    def _count(self, top: str, most: int) -> int:
        """The entries below a folder, counted until they pass `most`."""
        pending, count = [top], 0
        while pending and count <= most:
            with contextlib.suppress(OSError):
                listing = self._folders.list(self._absolute(folder := pending.pop()))
                pending += self._inner(folder, listing)
                count += len(listing.files) + len(listing.folders)
        return count

    def _inner(self, path: str, listing: Listing) -> list[str]:
        inner = (f"{path}{name}/" for name in listing.folders if name not in CACHE_FOLDERS)
        return [folder for folder in inner if self._root + folder not in self._private]

    def _is_spare(self, place: _Place) -> bool:
        return place.path in self._store.disposable

    def _repository(self, path: str) -> Repository:
        if path not in self._repositories:
            self._repositories[path] = Repository(self._store.git, self._store.root, path)
        self._repositories[path].start_scan()
        return self._repositories[path]

    def _absolute(self, path: str) -> str:
        return (self._root + path)[:-1] or "/"


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None
