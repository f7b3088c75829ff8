"""What every walk over a project needs to know."""

import os
import sys
import time
from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path

CACHE_FOLDERS = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".import_linter_cache", ".hypothesis"}
)
DEPENDENCY_FOLDERS = CACHE_FOLDERS | {"node_modules", ".tox", ".nox"}
# A virtual environment's own entries. It can share its folder with source code.
ENVIRONMENT_NAMES = frozenset(
    {"bin", "lib", "lib64", "include", "share", "etc", "man", "Lib", "Scripts", "Include"}
    | {"pyvenv.cfg", "CACHEDIR.TAG", ".lock"}
)
NOT_ENTERED = DEPENDENCY_FOLDERS | {".git"}


@dataclass(frozen=True, slots=True)
class Listing:
    file_names: str  # joined by slashes, which takes a fraction of the memory in a large project
    folders: tuple[str, ...]
    is_environment: bool = False  # a Python virtual environment, whatever its name
    links: tuple[str, ...] = ()  # those of the files that are links

    @property
    def files(self) -> tuple[str, ...]:
        """All but folders: links, pipes and sockets too."""
        return tuple(self.file_names.split("/")) if self.file_names else ()

    def has(self, name: str) -> bool:
        return name in self.folders or (name in self.file_names and name in self.files)


Walk = Iterable[tuple[str, Listing]]  # each folder, with its entries
_EMPTY = Listing("", ())


class Folders:
    """Folder listings, read again only when a folder's time stamp has moved: a walk is one stat a folder."""

    def __init__(self, root: Path) -> None:
        self.root = str(root)
        self.changes = 0  # grows whenever a folder is found to have other names than before
        self._known: dict[str, tuple[int, Listing]] = {}

    def list(self, folder: str) -> Listing:
        """The same object for as long as the names stay the same. Raises OSError."""
        status = os.stat(folder)
        stamp = stamp_of(status)
        known_stamp, known = self._known.get(folder, (0, _EMPTY))
        if known_stamp == stamp:
            return known
        settled = is_settled(status.st_ctime_ns)
        files, folders, links = [], [], []
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                else:
                    files.append(entry.name)
                    if entry.is_symlink():
                        links.append(entry.name)
        is_environment = "pyvenv.cfg" in files and folder != self.root
        listing = Listing("/".join(sorted(files)), tuple(sorted(folders)), is_environment, tuple(sorted(links)))
        if listing == known:
            listing = known
        else:
            self.changes += 1
        self._known[folder] = (stamp if settled else 0), listing
        return listing

    def walk(self, top: Path | None = None, without: Container[str] = ()) -> Walk:
        """Every folder that can be read, without entering .git, dependencies or an environment's own."""
        pending = [str(top or self.root)]
        while pending:
            folder = pending.pop()
            if folder in without:
                continue
            try:
                listing = self.list(folder)
            except OSError:
                continue
            yield folder, listing
            if listing.folders:
                skipped = NOT_ENTERED | ENVIRONMENT_NAMES if listing.is_environment else NOT_ENTERED
                # Several tables are keyed by these names, and share one copy of each.
                pending += [sys.intern(f"{folder}/{name}") for name in listing.folders if name not in skipped]


def stamp_of(status: os.stat_result) -> int:
    """Differs after any change. The inode tells apart two files that were made in one tick and then swapped."""
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_size))


def stamp_at(path: Path | str) -> int | None:
    """None where there is nothing. Too soon after a change to be trusted, it differs at every call."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return stamp_of(status) if is_settled(status.st_ctime_ns) else time.monotonic_ns()


def is_settled(ctime_ns: int) -> bool:
    """Whether a further change is sure to get a later time stamp, so that this one may be cached.

    File systems stamp from a coarse clock: a few milliseconds, or up to two seconds where stamps are whole.
    """
    tick = 20_000_000 if ctime_ns % 1_000_000_000 else 2_000_000_000
    return time.time_ns() - ctime_ns > tick


def make_private_folder(folder: Path) -> Path:
    """Like mkdir -p, but every folder that it makes is for the user alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder
