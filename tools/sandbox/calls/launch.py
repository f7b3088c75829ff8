"""Starts a program under the recording filter, with no process between.

A filter binds only the thread that loads it, and that thread's children. So a thread of its own loads it and
starts the program. It stays until the program has ended, since Linux takes a thread's end for the parent's death.
"""

import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import Future

from tools.sandbox.calls import kernel
from tools.sandbox.calls.filters import number_of, recording_filter
from tools.sandbox.calls.listener import Listener

Start = Callable[[], "subprocess.Popen[bytes]"]


class FilteredProcess:
    def __init__(self, start: Start, *, pauses_mkdir: bool = True) -> None:
        self._loaded: Future[int] = Future()
        self._started: Future[subprocess.Popen[bytes]] = Future()
        self._ended = threading.Event()
        arguments = number_of("seccomp"), recording_filter(mkdir=pauses_mkdir), start
        threading.Thread(target=self._launch, args=arguments, daemon=True).start()
        self.listener = Listener(self._loaded.result())  # its thread starts from here, free of the filter
        try:
            self.process = self._started.result()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._ended.set()
        self.listener.close()

    def _launch(self, seccomp: int, code: bytes, start: Start) -> None:
        step: Future[int] | Future[subprocess.Popen[bytes]] = self._loaded
        try:
            self._loaded.set_result(kernel.load_filter(seccomp, code))
            step = self._started
            self._started.set_result(start())
        except Exception as error:
            step.set_exception(error)
        else:
            self._ended.wait()
