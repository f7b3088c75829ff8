"""Peak resident memory of a whole process tree."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.isolation import descendants

SAMPLE_SECONDS = 0.01
FORK_SECONDS = 0.2
_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, among the flags in /proc/PID/stat


class Peak:
    """The largest sum of resident sizes, or one process's high-water mark if a spike fell between samples."""

    def __init__(self) -> None:
        self.mebibytes = 0.0
        self._first_seen: dict[int, float] = {}

    @contextmanager
    def sampling(self) -> Iterator[None]:
        done = threading.Event()

        def watch() -> None:
            while not done.wait(SAMPLE_SECONDS):
                self._sample()

        thread = threading.Thread(target=watch)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _sample(self) -> None:
        total = highest = 0
        for process in descendants():
            with suppress(OSError, psutil.NoSuchProcess):
                if not self._is_fresh_fork(process.pid):
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    sizes = dict(re.findall(r"(VmRSS|VmHWM):\s+(\d+)", status))
                    total += int(sizes.get("VmRSS", 0))
                    highest = max(highest, int(sizes.get("VmHWM", 0)))
        self.mebibytes = max(self.mebibytes, total / 1024, highest / 1024)

    def _is_fresh_fork(self, pid: int) -> bool:
        """Between fork and exec a child shows its parent's pages, which would then count twice."""
        now = time.monotonic()
        flags = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[6])
        return (
            bool(flags & _FORKED_WITHOUT_EXEC) and now - self._first_seen.setdefault(pid, now) < FORK_SECONDS
        )
