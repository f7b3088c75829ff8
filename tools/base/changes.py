"""Versions of a path and the changes between them. Session logs hold these, so fields are only ever added."""

import stat
from collections.abc import Iterable
from typing import Any, NamedTuple

OPAQUE = "opaque-"  # starts the id of contents that were not read: large, unreadable, or made by a build


class Version(NamedTuple):
    """What was at a path. Compare two with `same`, since equal contents can differ in id and in time."""

    mode: int  # st_mode: the kind and the permissions
    content: str = ""  # a git blob id or an opaque one; for a folder nothing, or the id of a bundle
    size: int = 0  # bytes; for a bundle, the number of files
    mtime_ns: int = 0
    origin: str = ""  # the path that this was moved from

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_opaque(self) -> bool:
        return self.content.startswith(OPAQUE)

    def without_time(self) -> "Version":
        """For contents known to differ from others of the same size and time."""
        return self._replace(mtime_ns=0)


class Change(NamedTuple):
    """One of three things: a path's two versions, a move, or a bundle of many changes within a folder.

    In a list, each path is named as it was at that point, so a list is taken back from its last move to its first.
    Between two moves the order is free.
    """

    path: str
    before: Version | None
    after: Version | None

    @property
    def in_git(self) -> bool:
        return "/.git/" in f"/{self.path}/"

    @property
    def is_file(self) -> bool:
        _, before, after = self
        if after and not stat.S_ISDIR(after.mode):
            return True
        return before is not None and not stat.S_ISDIR(before.mode)

    @property
    def moved_from(self) -> str:
        """Of a move, the path that was renamed to this one with all that it held. Nothing was at this one."""
        return self.after.origin if self.after else ""

    @property
    def bundle(self) -> Version | None:
        """Of a bundle, the side whose `content` names the stored list and whose `size` counts its files."""
        version = self.after or self.before
        return version if version and version.is_folder and version.content else None


def move(origin: str, path: str, mode: int) -> Change:
    return Change(path, None, Version(mode, origin=origin))


def same_content(one: Version, other: Version) -> bool:
    """Contents that were not read are told apart by size and time, as git and rsync do."""
    if stat.S_IFMT(one.mode) != stat.S_IFMT(other.mode):
        return False
    if one.content == other.content:
        return True
    if not one.is_opaque and not other.is_opaque:
        return False
    return one.mtime_ns != 0 and (one.size, one.mtime_ns) == (other.size, other.mtime_ns)


def same(one: Version | None, other: Version | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.mode == other.mode and same_content(one, other)


def is_within(path: str, folder: str) -> bool:
    """Whether the path is that folder or lies in it."""
    return path == folder or path.startswith(folder + "/")


def read_change(raw: Any) -> Change:
    path, before, after = raw
    return Change(path, before and Version(*before), after and Version(*after))


def net(changes: Iterable[Change]) -> list[Change]:
    """Each path's first and last version, where they differ. For changes with no move between them."""
    by_path: dict[str, Change] = {}
    for change in changes:
        by_path[change.path] = by_path.get(change.path, change)._replace(after=change.after)
    return [change for _, change in sorted(by_path.items()) if not same(change.before, change.after)]
