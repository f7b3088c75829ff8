"""The files that listing and search see: tracked or not ignored, in every nested repository, and not secret."""

import bisect
import os
import re
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from tools.base.errors import ToolError
from tools.workspace.folders import DEPENDENCY_FOLDERS, ENVIRONMENT_NAMES, Folders, Walk, stamp_at
from tools.workspace.gate import Workspace
from tools.workspace.git import Git
from tools.workspace.git_folders import git_folder
from tools.workspace.ignore_rules import literal
from tools.workspace.ignore_settings import IgnoreSettings
from tools.workspace.names import Names, merged

# In git's list, where a NUL ends each name.
_FILE = re.compile(rb"[^/]\0")
_PART = re.compile(rb".{1,400000}\0", re.S)


class ProjectFiles:
    """Files are named relative to the project's root, and absolutely where they lie outside it."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.git = Git(workspace)
        self._lock = threading.Lock()
        self._settings: dict[Path, IgnoreSettings] = {}
        self._basis: list[object] = []  # all that `last` depends on
        self.last = Names()

    def all(self) -> Names:
        """Sorted names: the same object until they change. git runs only when a name or a rule has."""
        with self._lock:
            walk = self.workspace.notable_folders.find()
            hidden = self.workspace.secrets.find(walk)
            work_trees = _work_trees(self.workspace.root, walk)
            basis: list[object] = [hidden, self.workspace.folders.changes, self._rule_stamps(walk, work_trees)]
            if basis != self._basis:
                visible = merged(self._without(part, hidden) for part in self._not_ignored(walk, work_trees))
                self._basis = basis
                if visible != self.last:
                    self.last = visible
            return self.last

    def under(self, path: Path) -> Sequence[str]:
        """The files in one folder, or one file. What is asked for by name is given even if it is ignored."""
        paths = self.all()
        if path == self.workspace.root:
            return paths
        if not path.is_dir():
            return [self.prefix_of(path.parent) + path.name]
        if not path.is_relative_to(self.workspace.root):
            return self._outside(path)
        if os.path.exists(path / "pyvenv.cfg"):
            return self._all_but_secrets(path)
        found = paths[slice(*span(paths, self.prefix_of(path)))]
        if found or ".git" in path.relative_to(self.workspace.root).parts:
            return found
        return self._all_but_secrets(path)

    def prefix_of(self, folder: Path) -> str:
        """How the names of the files in a folder start."""
        return os.path.join(folder, "").removeprefix(os.path.join(self.workspace.root, ""))

    def passes_gate(self, name: str) -> bool:
        try:
            self.workspace.resolve(os.path.join(self.workspace.root, name))
        except ToolError:
            return False
        return True

    def missing(self, path: str, advice: str = "") -> ToolError:
        """The error for a wrong path, with the names nearest to it."""
        import difflib

        name = path.rstrip("/").rpartition("/")[2].lower()
        by_name: dict[str, list[str]] = {}
        for known in self.all():
            by_name.setdefault(known.rpartition("/")[2].lower(), []).append(known)
        # Few typing errors are in the first letter, and comparing with every name is slow in a large tree.
        names = [known for known in by_name if len(by_name) < 2000 or known[:1] == name[:1]][:5000]
        similar = [name] if name in by_name else difflib.get_close_matches(name, names)
        candidates = [known for other in similar for known in by_name[other]]
        near = difflib.get_close_matches(path, candidates[:500], n=5, cutoff=0)
        names_near = f"Near names: {', '.join(near)}" if near else "No name is near it."
        return ToolError(f"{path} does not exist. {advice}{names_near}")

    def _rule_stamps(self, walk: Walk, work_trees: dict[Path, Path]) -> list[object]:
        folders = [folder for folder, listing in walk if listing.has(".gitignore")]
        folders += map(str, self.workspace.root.parents)
        stamps: list[object] = [stamp_at(f"{folder}/.gitignore") for folder in folders]
        for top in work_trees.values():
            stamps += stamp_at(git_folder(top) / "index"), self._settings_of(top).stamp()
        return stamps

    def _settings_of(self, top: Path) -> IgnoreSettings:
        if top not in self._settings:
            self._settings[top] = IgnoreSettings(self.git, top)
        return self._settings[top]

    def _not_ignored(self, walk: Walk, work_trees: dict[Path, Path]) -> Iterator[list[str]]:
        """In parts, each of which is sorted."""
        environments = [Path(folder) for folder, listing in walk if listing.is_environment]
        for folder, top in work_trees.items():
            output = self._ask_git(folder, top, environments)
            if top != folder and not _FILE.search(output):  # the repository around it ignores all of it
                output = self._ask_git(folder, folder, environments)
            prefix = self.prefix_of(folder)
            for part in _PART.finditer(output):
                paths = os.fsdecode(part[0]).split("\0")
                yield sorted(prefix + path for path in paths if path and not path.endswith("/"))

    def _ask_git(self, folder: Path, top: Path, environments: list[Path]) -> bytes:
        settings = self._settings_of(top)
        arguments = [*settings.options(), "ls-files", "-z", "--cached", "--others"]
        arguments += settings.ls_files_options()
        arguments += [f"--exclude={name}/" for name in DEPENDENCY_FOLDERS]
        for environment in environments:
            if top in environment.parents:
                place = literal(str(environment.relative_to(top)))
                arguments += [f"--exclude=/{place}/{name}" for name in ENVIRONMENT_NAMES]
        env = {"GIT_WORK_TREE": str(top)}
        index = {"GIT_INDEX_FILE": str(git_folder(top) / "index")}
        try:
            return self.git.run(*arguments, cwd=folder, env=env | index)
        except ToolError:  # an index that only its own repository can read: split, sparse or SHA-256
            return self.git.run(*arguments, cwd=folder, env=env)

    def _without(self, paths: list[str], hidden: list[Path]) -> list[str]:
        for path in map(self.workspace.relative, hidden):
            del paths[slice(*span(paths, path + "/"))]
            del paths[bisect.bisect_left(paths, path) : bisect.bisect_right(paths, path)]
        return paths

    def _outside(self, folder: Path) -> list[str]:
        """The project's list of secrets does not reach there, so the gate judges each file."""
        walk = list(Folders(folder).walk())
        with self._lock:
            paths: Sequence[str] = merged(self._not_ignored(walk, _work_trees(folder, walk)))
        if not paths:
            paths = [self.prefix_of(Path(inner)) + name for inner, listing in walk for name in listing.files]
        return sorted(filter(self.passes_gate, paths))

    def _all_but_secrets(self, path: Path) -> list[str]:
        secrets = self.workspace.secrets
        found = []
        for folder, inner, names in os.walk(path):
            inner[:] = [name for name in inner if name != ".git" and Path(folder, name) not in secrets]
            links = [name for name in inner if os.path.islink(f"{folder}/{name}")]
            prefix = self.prefix_of(Path(folder))
            for name in names + links:
                if not (secrets.could_hide(name) and Path(folder, name) in secrets):
                    found.append(prefix + name)
        return sorted(found)


def _work_trees(root: Path, walk: Walk) -> dict[Path, Path]:
    """The root and each repository within it, with the top of the work tree that each belongs to."""
    around = (folder for folder in (root, *root.parents) if os.path.exists(folder / ".git"))
    tops = {root: next(around, root)}
    for folder, listing in walk:
        if listing.has(".git"):
            tops[Path(folder)] = Path(folder)
    return tops


def span(paths: Sequence[str], prefix: str) -> tuple[int, int]:
    """Where the sorted paths start with the prefix."""
    start = bisect.bisect_left(paths, prefix)
    return start, end_of(paths, prefix, start, len(paths))


def end_of(paths: Sequence[str], prefix: str, start: int, limit: int) -> int:
    """Where, from `start` up to `limit`, the sorted paths cease to start with the prefix. Mostly that is near."""
    beyond, step = prefix + "\U0010ffff", 16
    while start + step < limit and paths[start + step] < beyond:
        step *= 8
    return bisect.bisect_left(paths, beyond, start, min(start + step, limit))
