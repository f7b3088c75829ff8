"""Decides a command's changes to git's own files as it asks for them."""

import errno
import os
import re
from pathlib import Path

from tools.base.atomic import write_atomically
from tools.base.errors import ToolError
from tools.sandbox.git.guard import Watch
from tools.sandbox.git.repositories import live_work_trees
from tools.sandbox.git.settings import harmful_settings
from tools.sandbox.run import Change, Report
from tools.workspace.git import Git
from tools.workspace.git_folders import read_plain

_UP_TO_GIT = re.compile(r".*/\.git(?=/|$)", re.S)
_MAKES_A_WORK_TREE = ("", "/HEAD", "/index", "/gitdir", "/commondir")


class NewRepositories:
    """Spares the walk after a command that cannot have made or moved a repository."""

    def __init__(self, work_trees: list[Path], git_folders: list[Path]) -> None:
        self.may_exist = False
        self._known = {f"{tree}/.git" for tree in work_trees} | set(map(str, git_folders))

    def notice(self, change: Change) -> None:
        for path in (change.path, change.target):
            if "/.git" in path and (found := _UP_TO_GIT.match(path)) and found[0] not in self._known:
                self.may_exist = True
            if change.kind in ("move", "swap") and os.path.isdir(path):
                self.may_exist = True


class OtherWorkTrees:
    """The user's linked work trees. git takes one whose `.git` it cannot see for one that is gone."""

    def __init__(self, git_folders: list[Path], report: Report) -> None:
        live = live_work_trees(git_folders)
        outside = {folder: file for folder, file in live.items() if not report.is_writable(file)}
        self.pointers = list(outside.values())
        self.links = [folder / "gitdir" for folder in outside]
        self._pointer_of = {f"{folder}{name}": live[folder] for folder in live for name in _MAKES_A_WORK_TREE}
        self._report = report

    def before(self, change: Change) -> None:
        """Raises OSError to refuse the change."""
        pointer = self._pointer_of.get(change.path)
        if pointer and change.kind == "remove" and os.path.isdir(change.path):
            return  # only an empty folder can go, and git tries that whenever it deletes a ref
        if pointer and change.kind in ("remove", "move", "swap") and os.path.lexists(pointer):
            self._report.overrule(f"{pointer.parent} is a work tree of the user's, and was kept.")
            raise OSError(errno.EPERM, "it belongs to a work tree that is in use")


class ConfigWrites:
    """A repository's config is read-only. Where git saves it with only harmless changes, it is saved here."""

    def __init__(self, watch: Watch, protected: list[Path], git: Git, root: Path, report: Report) -> None:
        self._files = {str(path) for path in protected if path.name in ("config", "config.worktree")}
        self._watch = watch
        self._git = git
        self._root = root
        self._report = report

    def before(self, change: Change) -> bool:
        """As Overseer.before."""
        if change.kind == "move" and change.target in self._files and change.path == f"{change.target}.lock":
            self._save(Path(change.path), Path(change.target))
            return True
        if change.path in self._files or change.target in self._files:  # its mount falls off when it is saved
            raise OSError(errno.EROFS, "only git may change it")
        return False

    def _save(self, lock: Path, file: Path) -> None:
        text = read_plain(lock)
        if os.path.realpath(lock) != str(lock) or len(text) != lock.stat().st_size:
            raise OSError(errno.EINVAL, "it is not a plain file")
        try:
            now = harmful_settings(self._git, text, file.parent, self._root)
            before = harmful_settings(self._git, read_plain(file), file.parent, self._root)
        except ToolError:
            raise OSError(errno.EINVAL, "git cannot read it") from None
        if now != before:
            keys = sorted({key for key, _ in set(now) ^ set(before) or now})
            self._report.note(
                f"{', '.join(keys)} was not changed in {self._report.name(file)}: commands may change only settings "
                "that cannot make the user's git run a program. Use `git -c name=value` or `git config --global` "
                "(for this session), or ask the user."
            )
            raise OSError(errno.EPERM, "the setting could run a program")
        self._report.record("remove", lock)
        if text != read_plain(file):
            self._report.record("write", file)
            self._watch.trusted.discard(file)
            write_atomically(file, text)
        lock.unlink()
