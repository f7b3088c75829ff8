"""One command under the policy: its plan, the changes that it asks for, and what the model is told of it."""

import errno
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tools.base.recording import CallKind, PathCall, Recorder
from tools.sandbox.base import Cause, Plan

_KEPT_OUTPUT = 1 << 16
_MOST_REFUSALS = 5
_INDEX_REFRESH = re.compile(r"\.git/(.*/)?index(\.lock)?$")  # as by `git status`


@dataclass
class Run:
    plan: Plan
    prelude: str = ""  # shell text to run first, on the same line so that line numbers stay
    status: int | None = None  # set by the caller. It ends as a failure if a change was not let through.
    output: bytearray = field(default_factory=bytearray)  # its end

    def see(self, data: bytes) -> None:
        self.output += data
        del self.output[:-_KEPT_OUTPUT]


class Change(NamedTuple):
    """As PathCall, but with absolute paths, which are empty where there is none."""

    thread: int
    kind: CallKind
    path: str
    target: str

    @property
    def is_by_git(self) -> bool:
        try:
            return Path(f"/proc/{self.thread}/comm").read_bytes() == b"git\n"
        except OSError:
            return False


class Oversight:
    """An Overseer that shows each change to several parts in turn, until one of them has made it."""

    def __init__(self, parts: Sequence[Callable[[Change], bool | None]]) -> None:
        self._parts = parts

    def before(self, thread: int, kind: CallKind, path: bytes | None, target: bytes | None) -> bool:
        change = Change(thread, kind, os.fsdecode(path or b""), os.fsdecode(target or b""))
        return any(part(change) for part in self._parts)


class Report:
    """What the model and the checkpoint learn of the policy's own doings."""

    def __init__(
        self,
        root: Path,
        writable: list[Path],
        notes: list[str],
        recorder: Recorder | None,
        repository: Path | None,
    ) -> None:
        """`repository` is the project's git folder, where that lies outside it."""
        self.is_overruled = False
        self._root = root
        self._inside = os.path.join(root, "")
        self._writable = tuple(os.path.join(path, "") for path in writable)
        self._notes = notes
        # Undo knows git's own files by that name, which a bare repository lacks.
        self._repository = f"{repository}/" if repository and ".git" in repository.parts else None
        self._recorder = recorder

    def name(self, path: Path | str) -> str:
        return os.path.relpath(path, self._root)

    def is_writable(self, path: Path | str) -> bool:
        return f"{path}/".startswith(self._writable)

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)

    def overrule(self, text: str) -> None:
        """Something that the command asked for has not happened, whatever its exit status says."""
        self.is_overruled = True
        if len(self._notes) < _MOST_REFUSALS:
            self.note(Cause(text))
        else:
            self.note("More changes were refused in the same way.")

    def record_outside(self, change: Change) -> None:
        """Beyond the project, undo covers only its git folder, and must say so of a granted folder."""
        path, target = self._in_repository(change.path), self._in_repository(change.target)
        if path or target:
            self._record(PathCall(change.kind, path, target))
        for path in (change.path, change.target):
            is_covered = f"{path}/".startswith(self._inside) or self._in_repository(path)
            if self._recorder and not is_covered and not _INDEX_REFRESH.search(path):
                for folder in self._writable:
                    if f"{path}/".startswith(folder):
                        self._recorder.outside(folder.removesuffix("/"))

    def record(self, kind: CallKind, path: Path) -> None:
        """Before a change that is made for the command. Raises OSError if it may not be made."""
        if path.is_relative_to(self._root) or self._in_repository(str(path)):
            self._record(PathCall(kind, self.name(path)))

    def _record(self, call: PathCall) -> None:
        if self._recorder and not self._recorder.before(call):
            raise OSError(errno.EACCES, "it could not be kept for undo")

    def _in_repository(self, path: str) -> str | None:
        """Its name from the project's root, which starts with "..", if it lies in the git folder outside."""
        return self.name(path) if self._repository and f"{path}/".startswith(self._repository) else None
