"""One git folder, as it was before some changes, after them, and as it is. Nothing here writes to it."""

import os
import re
import stat
from collections.abc import Iterable
from typing import Literal

from tools.base.changes import Change, Version, net
from tools.base.errors import ToolError
from tools.checkpoints.store import Store

When = Literal["before", "after", "now"]
_INNER_FOLDER = re.compile(r"modules/.+|worktrees/[^/]+")
_LINKED = re.compile(r"(.*)/worktrees/[^/]+")  # a linked work tree's folder, after its repository's
_SHARED = re.compile(r"refs(/(?!bisect|worktree|rewritten).*)?|logs/refs/.*|packed-refs|objects|shallow")


class GitFolder:
    def __init__(self, store: Store, path: str, changes: Iterable[Change]) -> None:
        self.store = store
        self.path = path
        self.changes = {change.path[len(path) + 1 :]: change for change in changes}  # by the name within it

    def path_of(self, name: str) -> str:
        """A linked work tree has its own HEAD and index, but shares branches and objects with its repository."""
        linked = _LINKED.fullmatch(self.path)
        is_shared = _SHARED.fullmatch(name) and name not in self.changes
        return f"{linked[1] if linked and is_shared else self.path}/{name}"

    def read(self, name: str, when: When = "now") -> bytes | None:
        """None if there is no such file. Raises ToolError if its contents are not stored."""
        path = self.path_of(name)
        if when != "now" and name in self.changes:
            version: Version | None = getattr(self.changes[name], when)
            if version is None or version.is_folder:
                return None
            if stored := self.store.read([version.content], largest=2**40):
                return stored[version.content]
            if not self.store.matches(path, version):
                raise ToolError(f"{name} has changed since")
        status = self.store.status(path)
        return (self.store.root / path).read_bytes() if status and stat.S_ISREG(status.st_mode) else None

    def text(self, name: str, when: When = "now") -> str:
        return os.fsdecode(self.read(name, when) or b"")

    def files(self, top: str = "") -> list[str]:
        """The names of those that are there now."""
        folder = self.store.root / self.path_of(top)
        found = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
        return [os.path.join(top, path[len(str(folder)) + 1 :]) for path in found]

    def setting(self, name: str, data: bytes | str | None) -> Change:
        """A change that, when it is taken back, gives a file these contents or removes it."""
        path = self.path_of(name)
        present = self.store.look(path)
        if data is None:
            return Change(path, None, present)
        data = os.fsencode(data)
        mode = present.mode if present and not present.is_folder else stat.S_IFREG | 0o644
        return Change(path, Version(mode, self.store.put(data), len(data)), present)

    def returning(self, name: str) -> Change:
        """The same, for what the file was before, whatever has become of it."""
        change = self.changes[name]
        return change._replace(after=self.store.look(change.path))

    @property
    def is_new(self) -> bool:
        return "HEAD" in self.changes and self.changes["HEAD"].before is None


def git_folders(store: Store, changes: Iterable[Change]) -> list[GitFolder]:
    """Sort changes by their git folder. Those of submodules and work trees lie within another."""
    netted = net(changes)
    heads = {change.path.removesuffix("/HEAD") for change in netted if change.path.endswith("/HEAD")}
    owners: dict[str, str] = {}
    groups: dict[str, list[Change]] = {}
    for change in netted:
        folder = change.path.rpartition("/")[0] if change.is_file else change.path
        if change.path.rpartition("/")[2] == ".git":
            folder = change.path
        if folder not in owners:
            owners[folder] = _owner(store, folder, heads)
        groups.setdefault(owners[folder], []).append(change)
    return [GitFolder(store, path, group) for path, group in sorted(groups.items())]


def _owner(store: Store, folder: str, heads: set[str]) -> str:
    top, _, inner = f"/{folder}/".partition("/.git/")
    owner = path = f"{top}/.git"[1:]
    for name in filter(None, inner.split("/")):
        path += f"/{name}"
        is_inner = _INNER_FOLDER.fullmatch(path[len(owner) + 1 :])
        if is_inner and (path in heads or os.path.lexists(store.root / path / "HEAD")):
            owner = path
    return owner
