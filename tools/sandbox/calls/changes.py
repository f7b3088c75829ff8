"""Tells a recorder of each change that a paused call is about to make within the project."""

import errno
import os
import threading
from pathlib import Path

from tools.base.recording import Additions, Overseer, PathCall, Recorder
from tools.sandbox.calls import kernel
from tools.sandbox.calls.installs import Installs
from tools.sandbox.calls.listener import Answer, Call
from tools.sandbox.calls.reading import CallReader, Change
from tools.sandbox.calls.table import MKDIRS


class Recording:
    def __init__(self, recorder: Recorder, project: Path, overseer: Overseer | None = None) -> None:
        self._overseer = overseer
        self._recorder = recorder
        self._project = os.fsencode(project)
        self._prefix = os.path.join(self._project, b"")
        self._reader = CallReader(skips_bytecode=True)
        self._recorder_lock, self._overseer_lock = threading.Lock(), threading.Lock()
        self._is_git_at_work = False  # the overseer must then see every file, to take a checkout back
        self._additions = Additions()
        self._installs = Installs(self._additions)
        self.lets_through = self._installs.lets_through

    def answer(self, call: Call) -> Answer:
        change = self._reader.change(call)
        if change and (change.path or change.target):
            if self.is_made_by_overseer(call, change):
                return 0
            self.record(call, change)
        return None

    def is_made_by_overseer(self, call: Call, change: Change) -> bool:
        if self._overseer is None:
            return False
        with self._overseer_lock:
            if change.path and change.path.endswith(b"/index.lock"):
                self._is_git_at_work = change.kind == "write"
                self._additions.folders = ()
            return self._overseer.before(call.thread, *change)

    def record(self, call: Call, change: Change) -> None:
        path, target = self._relative(change.path), self._relative(change.target)
        if path or target:
            additions = None if self._is_git_at_work else self._additions
            with self._recorder_lock:
                if not self._recorder.before(
                    PathCall(change.kind, path, target, call.name in MKDIRS, additions)
                ):
                    raise kernel.error(errno.EACCES)

    def close(self) -> None:
        self._installs.close()
        self._reader.close()

    def _relative(self, path: bytes | None) -> str | None:
        if path == self._project:
            return "."
        if path is None or not path.startswith(self._prefix):
            return None
        return os.fsdecode(path[len(self._prefix) :])
