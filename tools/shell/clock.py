"""A command's time limit. The time for which Agent Code holds the command up does not count."""

import asyncio
import contextlib
import threading
import time
from collections.abc import AsyncIterator, Iterator

from tools.base.access import Connector
from tools.base.grants import Grant
from tools.base.recording import PathCall, Recorder

# Shorter pauses count, or a loop that does nothing but write files would never run out of time.
_SHORTEST_PAUSE_SECONDS = 0.25


class Clock:
    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._lock = threading.Lock()
        self._pauses = 0
        self._paused_at = 0.0

    @contextlib.asynccontextmanager
    async def limit(self) -> AsyncIterator[None]:
        """Raises TimeoutError when the time is up."""
        async with asyncio.timeout(None) as timeout:
            watch = asyncio.create_task(self._expire(timeout))
            try:
                yield
            finally:
                watch.cancel()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For any thread."""
        with self._lock:
            if not self._pauses:
                self._paused_at = time.monotonic()
            self._pauses += 1
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                length = time.monotonic() - self._paused_at
                if not self._pauses and length >= _SHORTEST_PAUSE_SECONDS:
                    self._deadline += length

    async def _expire(self, timeout: asyncio.Timeout) -> None:
        while (left := self._seconds_left()) > 0:
            await asyncio.sleep(max(left, 0.05))
        timeout.reschedule(0)

    def _seconds_left(self) -> float:
        with self._lock:
            return self._deadline - (self._paused_at if self._pauses else time.monotonic())


def untimed_connector(connect: Connector, clock: Clock) -> Connector:
    async def ask(grant: Grant) -> tuple[Grant, ...]:
        with clock.paused():
            return await connect(grant)

    return ask


class UntimedRecorder:
    """Keeping a large file, or asking the user about it, can take long."""

    def __init__(self, recorder: Recorder, clock: Clock) -> None:
        self.needs_mkdir = recorder.needs_mkdir
        self._recorder = recorder
        self._clock = clock

    def before(self, call: PathCall) -> bool:
        with self._clock.paused():
            return self._recorder.before(call)

    def outside(self, folder: str) -> None:
        self._recorder.outside(folder)
