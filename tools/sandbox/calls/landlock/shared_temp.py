"""New files and folders in /tmp, whose other entries stay closed.

A Landlock rule belongs to an inode, and must be there before the command starts. So blank files and folders are
made ready with a rule each, and one is moved into /tmp when the command asks for a new name there.
"""

import contextlib
import errno
import itertools
import os
import shutil
import threading
from pathlib import Path

from tools.sandbox.calls import kernel
from tools.sandbox.calls.filters import number_of
from tools.sandbox.calls.listener import Answer, Call, Descriptor
from tools.sandbox.calls.paths import status_field
from tools.sandbox.calls.reading import Change
from tools.sandbox.calls.table import MKDIRS, SIGNATURES

_PREFIX = b"/tmp/"
_BLANKS = 16  # of each kind
_MOST_ENTRIES = 256
_KEPT_FLAGS = os.O_ACCMODE | os.O_APPEND | os.O_NONBLOCK
_AT_REMOVEDIR = 0x200
_RENAME_NOREPLACE = 1


class SharedTemp:
    """The session's entries in /tmp, and its blanks."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._blanks: dict[bytes, bool] = {}  # whether each is a folder
        self._handles: dict[bytes, int] = {}  # while one is open, no other file gets its inode
        self._lock = threading.RLock()

    def prepare(self, folder: Path) -> list[bytes]:
        """The blanks for a command that is about to start. New ones are made in `folder`."""
        folder.mkdir(exist_ok=True)
        with self._lock:
            for is_folder in (False, True):
                for _ in range(_BLANKS - list(self._blanks.values()).count(is_folder)):
                    blank = b"%s/%d" % (os.fsencode(folder), next(self._numbers))
                    if is_folder:
                        os.mkdir(blank, 0o700)
                    else:
                        os.close(os.open(blank, os.O_CREAT, 0o600))
                    self._blanks[blank] = is_folder
            return list(self._blanks)

    def entries(self) -> list[bytes]:
        with self._lock:
            return [path for path in list(self._handles) if self._is_own(path)]

    def __contains__(self, path: object) -> bool:
        assert isinstance(path, bytes)
        with self._lock:
            return path.startswith(_PREFIX) and self._is_own(b"/".join(path.split(b"/")[:3]))

    def close(self) -> None:
        for path in self.entries():
            shutil.rmtree(path, ignore_errors=True)
            with contextlib.suppress(OSError):
                os.unlink(path)
            os.close(self._handles.pop(path))

    def answer(self, call: Call, change: Change, blanks: list[bytes], flags: int = 0) -> Answer:
        """`flags` are those of an open. None leaves the call to Landlock, which refuses what is not ours."""
        kind, path, target = change
        if not (_is_entry(path) or _is_entry(target)) or path is None:
            return None
        with self._lock:
            if kind == "move" and target:
                return self._move(call, path, target)
            if kind == "remove" and self._is_own(path):
                return self._remove(call, path)
            if os.path.lexists(path):
                return None
            if call.name in MKDIRS:
                self._place(path, self._take(blanks, is_folder=True), _mode(call))
                return 0
            if flags & os.O_CREAT:
                return self._create(path, self._take(blanks, is_folder=False), _mode(call), flags)
            if call.name == "creat":
                self._place(path, self._take(blanks, is_folder=False), _mode(call))
            return None

    def _create(self, path: bytes, blank: bytes, mode: int, flags: int) -> Descriptor:
        fd = os.open(blank, flags & _KEPT_FLAGS)
        try:
            self._place(path, blank, mode)
        except OSError:
            os.close(fd)
            raise
        return Descriptor(fd, flags)

    def _take(self, blanks: list[bytes], *, is_folder: bool) -> bytes:
        blank = next((blank for blank in blanks if self._blanks.get(blank) == is_folder), None)
        if blank is None or len(self._handles) >= _MOST_ENTRIES:
            raise kernel.error(errno.EACCES)
        del self._blanks[blank]
        return blank

    def _place(self, path: bytes, blank: bytes, mode: int) -> None:
        handle = os.open(blank, os.O_PATH)
        try:
            os.utime(blank)
            kernel.rename(number_of("renameat2"), blank, path, _RENAME_NOREPLACE)
        except OSError as error:
            os.close(handle)
            raise kernel.error(errno.EEXIST if error.errno == errno.EEXIST else errno.EACCES) from None
        self._forget(path)
        self._handles[path] = handle
        os.chmod(f"/proc/self/fd/{handle}", mode)

    def _remove(self, call: Call, path: bytes) -> int:
        if call.name == "rmdir" or (call.name == "unlinkat" and call.arguments[2] & _AT_REMOVEDIR):
            os.rmdir(path)
        else:
            os.unlink(path)
        self._forget(path)
        return 0

    def _move(self, call: Call, path: bytes, target: bytes) -> int:
        if not (self._is_own(path) and _is_entry(target)):
            raise kernel.error(errno.EXDEV)  # programs then copy
        keeps_target = call.name == "renameat2" and call.arguments[4] & _RENAME_NOREPLACE
        flags = 0 if self._is_own(target) and not keeps_target else _RENAME_NOREPLACE
        kernel.rename(number_of("renameat2"), path, target, flags)
        handle = self._handles.pop(path)
        self._forget(target)
        self._handles[target] = handle
        return 0

    def _is_own(self, path: bytes) -> bool:
        if path not in self._handles:
            return False
        with contextlib.suppress(OSError):
            if os.path.samestat(os.lstat(path), os.fstat(self._handles[path])):
                return True
        self._forget(path)
        return False

    def _forget(self, path: bytes) -> None:
        if path in self._handles:
            os.close(self._handles.pop(path))


def _is_entry(path: bytes | None) -> bool:
    return path is not None and path.startswith(_PREFIX) and path.count(b"/") == 2


def _mode(call: Call) -> int:
    """The mode that the call gives a new file."""
    if call.name == "openat2":
        return 0o600
    _, where, _, flags = SIGNATURES[call.name]
    before = where.path if flags is None else flags
    assert before is not None
    return call.arguments[before + 1] & 0o777 & ~int(status_field(call.thread, "Umask"), 8)
