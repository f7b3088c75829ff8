"""What can be made again: caches, installed dependencies and build output."""

import os
import re
from pathlib import Path

from tools.base.errors import ToolError
from tools.workspace.folders import CACHE_FOLDERS, DEPENDENCY_FOLDERS
from tools.workspace.git import Git
from tools.workspace.git_folders import git_folder
from tools.workspace.ignore_settings import IgnoreSettings

_INSTALLED = (DEPENDENCY_FOLDERS - CACHE_FOLDERS) | {"site-packages", ".venv", ".pnpm-store"}
# People also keep sources under these names, so they count only where git ignores them.
_BUILT = frozenset(
    {"build", "_build", ".build", "dist", "target", "obj", "venv", "coverage", "htmlcov", ".cache", ".gradle"}
    | {".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".dart_tool", ".zig-cache", "Pods"}
)
_COMPILED = (".o", ".lo", ".pyc", ".class", ".rlib", ".rmeta", ".gch", ".pch", ".tsbuildinfo")


def _any_part(names: frozenset[str]) -> re.Pattern[str]:
    return re.compile("/(?:" + "|".join(map(re.escape, sorted(names))) + ")(?=/)")


_CACHE_PART = _any_part(CACHE_FOLDERS)
_DISPOSABLE_PART = _any_part(_INSTALLED | _BUILT)
_PACKAGES_PART = _any_part(frozenset({"node_modules", "site-packages"}))


def is_cache(path: str) -> bool:
    """Tools renew these by themselves, so changes to them are not recorded at all."""
    return _CACHE_PART.search(f"/{path}/") is not None


def is_dependency(path: str) -> bool:
    """Whether it is, or lies in, a folder into which npm or pip unpacks packages."""
    return _PACKAGES_PART.search(f"/{path}/") is not None and "/.git/" not in f"/{path}/"


class Disposable:
    """Such files are kept too, but never read, never asked about, and the first to be dropped."""

    def __init__(self, root: Path, git: Git) -> None:
        self._root = root
        self._git = git
        self._verdicts: dict[str, bool] = {}

    def __contains__(self, path: str) -> bool:
        return path.endswith(_COMPILED) or self.folder_of(path) is not None

    def folder_of(self, path: str) -> str | None:
        """The outermost folder of dependencies or build output above a path."""
        if os.path.isabs(path):  # outside the project
            return None
        for found in _DISPOSABLE_PART.finditer(f"/{path}"):
            folder = path[: found.end() - 1]
            if "/.git/" in f"/{folder}":
                return None
            if found[0][1:] in _INSTALLED or self._is_ignored(folder):
                return folder
        return None

    def _is_ignored(self, folder: str) -> bool:
        if folder not in self._verdicts:
            self._verdicts[folder] = self._ask_git(folder)
        return self._verdicts[folder]

    def _ask_git(self, folder: str) -> bool:
        """git calls no folder ignored that holds a tracked file."""
        place = self._root / folder
        top = next((above for above in place.parents if os.path.lexists(above / ".git")), self._root)
        env = {"GIT_WORK_TREE": str(top), "GIT_INDEX_FILE": str(git_folder(top) / "index")}
        try:
            options = IgnoreSettings(self._git, top).options()
            self._git.run(*options, "check-ignore", "-q", f"./{place.relative_to(top)}/", cwd=top, env=env)
        except (ToolError, OSError):
            return False
        return True
