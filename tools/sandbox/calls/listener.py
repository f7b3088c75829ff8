"""Receives the calls that a filter pauses, and answers them, in a thread.

Only this process has the listener. Once it is closed, as when Agent Code is killed, every such call fails.
"""

import contextlib
import errno
import fcntl
import os
import select
import struct
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tools.sandbox.calls.filters import name_of

_RECEIVE, _SEND, _ADD_FD, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_SYNC_WAKE_UP = 1  # the command and this thread hand one processor to each other; Linux 6.6
_CONTINUE = 1
_ADD_AND_ANSWER = 2
_NOTIFICATION = struct.Struct("QI4xiI8x6Q")
_RESPONSE = struct.Struct("QqiI")
_BLANK = bytes(_NOTIFICATION.size)
_GO_ON = _RESPONSE.pack(0, 0, 0, _CONTINUE)[8:]  # all but the call's id
_NEW_FD = struct.Struct("QIIII")
_SLOW_SECONDS = 0.02


@dataclass(slots=True)
class Call:
    thread: int
    name: str
    arguments: Sequence[int]


class Descriptor(NamedTuple):
    """An open file to give the caller as its call's result. The listener closes our copy."""

    fd: int
    flags: int  # those of the call, of which O_CLOEXEC counts


Answer = int | Descriptor | None


class Handler(Protocol):
    def lets_through(self, notification: bytes) -> bool:
        """A first look at the kernel's own record of the call, which never waits. True lets the call go on."""

    def answer(self, call: Call) -> Answer:
        """The call's result, or None to let the kernel make the call. An OSError becomes the call's error.

        While one answer is slow, other threads ask for further ones.
        """

    def close(self) -> None: ...


class Listener:
    def __init__(self, fd: int, handler: Handler | None = None) -> None:
        """Takes the descriptor over. Calls go on unseen until there is a handler."""
        self._fd = fd
        self._handler = handler
        self._failure: Exception | None = None
        self._stop_signal, self._stopper = os.pipe()
        self._is_closed = False
        self._current: dict[int, bool] = {}  # the call in the receiving thread's hands
        self._has_work = threading.Event()
        self._receivers: list[threading.Thread] = []
        with contextlib.suppress(OSError):
            fcntl.ioctl(fd, _SET_FLAGS, _SYNC_WAKE_UP)
        threading.Thread(target=self._oversee, name="calls", daemon=True).start()

    def hand_to(self, handler: Handler) -> None:
        self._handler = handler

    def close(self) -> None:
        """Does not wait for a handler that is still at work, since that may be waiting for the user."""
        self._is_closed = True
        os.close(self._stopper)
        self._has_work.set()
        if self._failure:
            raise self._failure

    def _oversee(self) -> None:
        """Replaces a receiver that is held up. Until a call is received, a signal makes it fail with EINTR."""
        self._add_receiver()
        while not self._is_closed:
            self._has_work.wait()
            self._has_work.clear()
            seen = list(self._current)
            time.sleep(_SLOW_SECONDS)
            if any(self._current.pop(id, False) for id in seen):
                self._add_receiver()
        for receiver in self._receivers:
            receiver.join()
        os.close(self._fd)
        os.close(self._stop_signal)
        if self._handler:
            self._handler.close()

    def _add_receiver(self) -> None:
        receiver = threading.Thread(target=self._receive, name="calls", daemon=True)
        self._receivers = [*filter(threading.Thread.is_alive, self._receivers), receiver]
        receiver.start()

    def _receive(self) -> None:
        waiting = select.poll()
        waiting.register(self._fd, select.POLLIN)
        waiting.register(self._stop_signal, select.POLLIN)
        has_call = [(self._fd, select.POLLIN)]
        while waiting.poll() == has_call:
            try:
                notification = fcntl.ioctl(self._fd, _RECEIVE, _BLANK)
                if self._handler is None or self._handler.lets_through(notification):
                    fcntl.ioctl(self._fd, _SEND, notification[:8] + _GO_ON)
                    continue
            except OSError:  # the caller has been killed or interrupted
                continue
            id, thread, number, architecture, *arguments = _NOTIFICATION.unpack(notification)
            self._current[id] = True
            if not self._has_work.is_set():
                self._has_work.set()
            self._answer(id, Call(thread, name_of(architecture, number), arguments))
            if not self._current.pop(id, False):  # another thread has taken over
                return

    def _answer(self, id: int, call: Call) -> None:
        try:
            answer = self._handler.answer(call) if self._handler else None
            if answer is None:
                response = _RESPONSE.pack(id, 0, 0, _CONTINUE)
            elif isinstance(answer, Descriptor):
                self._give(id, answer)
                return
            else:
                response = _RESPONSE.pack(id, answer, 0, 0)
        except OSError as error:
            response = _RESPONSE.pack(id, 0, -(error.errno or errno.EIO), 0)
        except Exception as error:
            self._failure = self._failure or error
            response = _RESPONSE.pack(id, 0, -errno.EIO, 0)
        try:
            fcntl.ioctl(self._fd, _SEND, response)
        except OSError:  # the caller has been killed
            return

    def _give(self, id: int, file: Descriptor) -> None:
        try:
            fcntl.ioctl(
                self._fd, _ADD_FD, _NEW_FD.pack(id, _ADD_AND_ANSWER, file.fd, 0, file.flags & os.O_CLOEXEC)
            )
        finally:
            os.close(file.fd)
