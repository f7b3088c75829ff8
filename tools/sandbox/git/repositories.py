"""Finds the git repositories of a workspace, reading no more of them than their links to one another."""

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from tools.sandbox.git.index import list_index
from tools.sandbox.reach import Walks, is_within
from tools.workspace.folders import stamp_at
from tools.workspace.gate import Workspace
from tools.workspace.git import Git
from tools.workspace.git_folders import common_folder, follow, git_folder, pieces_of, read_plain

_SUBMODULE_MODE = b"\0\0\xe0\0"  # as the index stores it
_LARGEST_INDEX_BYTES = 1 << 28


def inode_of(path: str | Path) -> int:
    """Stays the same when a folder is renamed."""
    try:
        return os.stat(path).st_ino
    except OSError:
        return -1


def work_trees_in(walks: Walks) -> list[Path]:
    return [Path(place) for walk in walks.values() for place, names in walk if names.has(".git")]


def live_work_trees(folders: Iterable[Path]) -> dict[Path, Path]:
    """Of these git folders, those of linked work trees that exist, each with its tree's `.git` file."""
    pointers = {folder: follow(folder / "gitdir") for folder in folders if folder.parent.name == "worktrees"}
    return {
        folder: pointer
        for folder, pointer in pointers.items()
        if pointer and pointer.name == ".git" and follow(pointer, "gitdir: ") == folder
    }


def _own_repository(top: Path) -> Path | None:
    """The repository of a work tree. Where a `.git` file leads elsewhere, it must point back."""
    folder = git_folder(top)
    if folder.is_relative_to(top):
        return folder
    if follow(folder / "gitdir") == top / ".git" and common_folder(folder) == folder.parent.parent:
        return folder.parent.parent
    named = re.search(rb"^\s*worktree = (.+)", read_plain(folder / "config"), re.M)
    return folder if named and (folder / os.fsdecode(named[1])).resolve() == top else None


def _may_have_submodules(index: Path) -> bool:
    if not os.path.isfile(index):
        return False
    with contextlib.suppress(OSError), index.open("rb") as file:
        for piece in pieces_of(file):
            if _SUBMODULE_MODE in piece:
                return True
            if file.tell() > _LARGEST_INDEX_BYTES:  # git judges what is too long to read here
                return True
    return False


class Repositories:
    def __init__(self, workspace: Workspace) -> None:
        self.git = Git(workspace)
        self.top = workspace.enclosing or workspace.root
        own = _own_repository(self.top)
        self.outside = None if own is None or own.is_relative_to(workspace.root) else own
        self._root = workspace.root
        self._links: dict[Path, tuple[int, list[Path]]] = {}

    def find(self, work_trees: list[Path], writable: list[Path]) -> tuple[set[Path], set[Path]]:
        """Every git folder that a command can change, and every `.git` that only points to one."""
        folders: set[Path] = set()
        pointers: set[Path] = set()
        # git needs no right to list a work tree, and a grant may name a .git itself.
        unlisted = [self._root, self.top, *(path.parent for path in writable if path.name == ".git")]
        trees = [tree for tree in dict.fromkeys([*work_trees, *unlisted]) if os.path.lexists(tree / ".git")]
        seen = set(trees)
        for tree in trees:
            folder = git_folder(tree)
            if folder != tree / ".git" and is_within(tree, writable):
                pointers.add(tree / ".git")
            self._collect(folder, writable, folders)
            for nested in self._submodules(tree, folder) if folder in folders else ():
                if nested not in seen and is_within(nested, writable) and os.path.lexists(nested / ".git"):
                    seen.add(nested)
                    trees.append(nested)
        return folders, pointers

    def _collect(self, folder: Path, writable: list[Path], found: set[Path]) -> None:
        if folder in found or not is_within(folder, writable) or not os.path.isdir(folder):
            return
        found.add(folder)
        self._collect(common_folder(folder), writable, found)
        for group in ("worktrees", "modules"):
            for place, inner, files in os.walk(f"{folder}/{group}"):
                if "HEAD" in files:
                    inner.clear()
                    self._collect(Path(place).resolve(), writable, found)

    def _submodules(self, tree: Path, folder: Path) -> list[Path]:
        """Those in the index. `git status` enters them, even in a folder that our walk skips."""
        if (stamp := stamp_at(folder / "index")) is None:
            return []
        if tree not in self._links or self._links[tree][0] != stamp:
            listing = list_index(self.git, folder) if _may_have_submodules(folder / "index") else b""
            names = re.findall(rb"\x00160000 [^\t]*\t([^\0]+)", b"\0" + listing)
            self._links[tree] = stamp, [Path(os.path.realpath(tree / os.fsdecode(name))) for name in names]
        return self._links[tree][1]
