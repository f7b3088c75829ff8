"""Answers every paused call of one command under Landlock."""

import errno
import os
from dataclasses import dataclass, field
from pathlib import Path

from tools.sandbox.base import Plan
from tools.sandbox.calls import kernel
from tools.sandbox.calls.changes import Recording
from tools.sandbox.calls.landlock.attributes import SETTERS, Attributes
from tools.sandbox.calls.landlock.covers import Covers
from tools.sandbox.calls.landlock.lookups import Lookups
from tools.sandbox.calls.landlock.places import Places
from tools.sandbox.calls.landlock.shared_temp import SharedTemp
from tools.sandbox.calls.landlock.sockets import Sockets
from tools.sandbox.calls.landlock.terminals import Terminals
from tools.sandbox.calls.listener import Answer, Call, Descriptor
from tools.sandbox.calls.reading import CallReader, Change
from tools.sandbox.calls.table import LOOKUPS, OPENING


@dataclass(frozen=True)
class Shared:
    """What a session's commands have in common."""

    temp: SharedTemp
    can_copy: bool  # descriptors can be copied out of a command
    servers: set[int] = field(default_factory=set)  # the inode of each socket that one of them listened on


class LandlockCalls:
    def __init__(self, plan: Plan, shared: Shared, absent: frozenset[bytes], blanks: list[bytes]) -> None:
        self._temp, self._blanks = shared.temp, blanks
        self._reader = reader = CallReader()
        self._absent = absent
        self._recording = Recording(plan.recorder, plan.root, plan.overseer) if plan.recorder else None
        self._covers = Covers(plan)
        self._editable = {plan.stand_ins[path] for path in plan.editable}
        self._terminals = Terminals()
        own_folders = [*plan.writable, *filter(None, [plan.temp])]
        self._sockets = Sockets(
            reader, plan, Places(own_folders, shared.temp), shared.servers, shared.can_copy
        )
        attributes = Attributes(
            reader,
            Places([*own_folders, *self._editable, Path("/dev/shm")], shared.temp),
            self._before_attribute,
        )
        self._answers = {
            **dict.fromkeys(OPENING, self._open),
            **dict.fromkeys(SETTERS, attributes.answer),
            **dict.fromkeys(LOOKUPS, Lookups(reader, self._covers, plan, absent).answer),
            "socket": self._sockets.create,
            "listen": self._sockets.listen,
            "connect": self._sockets.connect,
        }

    def lets_through(self, notification: bytes) -> bool:
        return self._recording is not None and self._recording.lets_through(notification)

    def answer(self, call: Call) -> Answer:
        return self._answers.get(call.name, self._change)(call)

    def close(self) -> None:
        self._sockets.close()
        self._terminals.close()
        self._reader.close()
        if self._recording:
            self._recording.close()

    def _open(self, call: Call) -> Answer:
        path, flags = opening = self._reader.open(call)
        if path is None:
            return None
        if path.startswith(b"/dev/pt") and (terminal := self._terminals.open(path, flags)) is not None:
            return Descriptor(terminal, flags)
        if change := opening.change:
            return self._allow(call, change, flags)
        if path in self._absent:
            raise kernel.error(errno.ENOENT)
        if stand_in := self._covers.stand_in_for(path):
            return Descriptor(os.open(stand_in, flags & os.O_DIRECTORY), flags)
        return None

    def _change(self, call: Call) -> Answer:
        if call.name == "bind":
            self._sockets.before_bind()
        change = self._reader.change(call)
        return self._allow(call, change) if change else None

    def _allow(self, call: Call, change: Change, flags: int = 0) -> Answer:
        if self._recording and self._recording.is_made_by_overseer(call, change):
            return 0
        if call.name in OPENING and (stand_in := self._editable_stand_in(call, change)):
            return Descriptor(os.open(stand_in, flags & ~os.O_NOFOLLOW, 0o600), flags)
        self._covers.check(change)
        if self._recording:
            self._recording.record(call, change)
        return self._temp.answer(call, change, self._blanks, flags) if self._blanks else None

    def _editable_stand_in(self, call: Call, change: Change) -> Path | None:
        stand_in = self._covers.stand_in_for(change.path) if self._editable and change.path else None
        if stand_in not in self._editable:
            return None
        if self._recording:  # the edit reaches the real file later
            self._recording.record(call, change)
        return stand_in

    def _before_attribute(self, call: Call, change: Change, is_recorded: bool) -> None:
        if is_recorded:
            self._allow(call, change)
        else:
            self._covers.check(change)
