"""The short way for the calls of an install: a path within a folder of dependencies that the command made.

The command waits for each of thousands, and has just pushed this code out of the processor's caches, so every
operation on the way costs about a microsecond. Hence no look at the disk and no ctypes, and all that stays the same
from call to call is worked out once.
"""

import os
import re
import struct
from collections.abc import Callable

from tools.base.recording import Additions
from tools.sandbox.calls import filters, kernel
from tools.sandbox.calls.paths import name_of_descriptor
from tools.sandbox.calls.reading import as_int
from tools.sandbox.calls.table import MKDIRS, OPENS, SIGNATURES, Signature

# Parts of a notification. The instruction's address differs once a thread runs another program, with other memory.
_CALL_SITE = slice(8, 32)
_THREAD_AND_CALL = struct.Struct("8xI4xiI")
_ARGUMENTS = struct.Struct("32x3Q24x")
_LONGEST_PATH = 512  # a longer one takes the usual way
_MOST_SITES = 32
# No name is empty or leads elsewhere. A repository is the overseer's concern, wherever it is made.
_PLAIN_PATH = re.compile(rb"(?:/(?!\.(?:\.|git)?[/\0])[^/\0]++)++(?=\0)")
_BYTECODE = b"/__pycache__/"

Check = Callable[[bytes], bool]


class Installs:
    def __init__(self, additions: Additions) -> None:
        self._additions = additions
        self._checks: dict[bytes, Check] = {}  # by call site
        self._memories: list[int] = []

    def lets_through(self, notification: bytes) -> bool:
        if not self._additions.folders:
            return False
        try:
            check = self._checks.get(notification[_CALL_SITE]) or self._new_check(notification)
            return check(notification)
        except (OSError, OverflowError):  # the usual way says what is wrong with the call
            return False

    def close(self) -> None:
        self._checks.clear()
        while self._memories:
            os.close(self._memories.pop())

    def _new_check(self, notification: bytes) -> Check:
        if len(self._checks) >= _MOST_SITES:
            self.close()
        thread, number, architecture = _THREAD_AND_CALL.unpack_from(notification)
        name = filters.name_of(architecture, number)
        check: Check = _never
        if name in OPENS or name in MKDIRS:
            check = self._adding(self._reader(thread), SIGNATURES[name])
        elif name == "rename":
            check = _renaming_bytecode(self._reader(thread))
        self._checks[notification[_CALL_SITE]] = check
        return check

    def _reader(self, thread: int) -> Callable[[int, int], bytes]:
        """Gives the path at an address, or nothing unless that lies plainly within one of the folders."""
        memory, additions = os.open(f"/proc/{thread}/mem", os.O_RDONLY), self._additions
        self._memories.append(memory)

        def read(folder: int, address: int) -> bytes:
            text = os.pread(memory, _LONGEST_PATH, address)
            found = _PLAIN_PATH.match(text)
            if not found and (start := name_of_descriptor(thread, as_int(folder))):
                found = _PLAIN_PATH.match(start + b"/" + text)
            return found[0] if found and found[0].startswith(additions.folders) else b""

        return read

    def _adding(self, read: Callable[[int, int], bytes], signature: Signature) -> Check:
        folder_at, path_at, flags_at = signature.first.folder, signature.first.path, signature.flags
        assert path_at is not None
        note = self._additions.paths.append

        def check(notification: bytes) -> bool:
            arguments = _ARGUMENTS.unpack(notification)
            if flags_at and not arguments[flags_at] & os.O_CREAT:
                return False
            path = read(
                kernel.CURRENT_FOLDER if folder_at is None else arguments[folder_at], arguments[path_at]
            )
            if not path:
                return False
            note(path)
            return True

        return check


def _renaming_bytecode(read: Callable[[int, int], bytes]) -> Check:
    """As Python saves each compiled module."""

    def check(notification: bytes) -> bool:
        source, target, _ = _ARGUMENTS.unpack(notification)
        return _BYTECODE in read(kernel.CURRENT_FOLDER, source) and _BYTECODE in read(
            kernel.CURRENT_FOLDER, target
        )

    return check


def _never(notification: bytes) -> bool:
    return False
