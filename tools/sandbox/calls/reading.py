"""Reads a paused call's arguments: which files it means, and what it would do to them."""

import errno
import os
import re
import socket
import struct
from typing import NamedTuple

from tools.base.recording import CallKind
from tools.sandbox.calls import kernel
from tools.sandbox.calls.kernel import CURRENT_FOLDER
from tools.sandbox.calls.listener import Call
from tools.sandbox.calls.paths import FileTree, name_of_descriptor
from tools.sandbox.calls.table import OPENING, SIGNATURES, WRITING_FLAGS, Where

_WRITING = sum(WRITING_FLAGS)
_NEW_FILE = os.O_CREAT | os.O_EXCL
_RENAME_EXCHANGE = 2
_AT_SYMLINK_FOLLOW = 0x400
_RESOLVE_IN_ROOT = 0x10
_OPEN_HOW = struct.Struct("Q8xQ")
_UNIX_FAMILY = struct.pack("H", socket.AF_UNIX)
_LONGEST_ADDRESS = 128
_BYTECODE = re.compile(rb"/__pycache__/[^/]+\.pyc[.\d]*\Z")


class Change(NamedTuple):
    """As PathCall, but with absolute paths."""

    kind: CallKind
    path: bytes | None
    target: bytes | None = None


class Open(NamedTuple):
    path: bytes | None
    flags: int

    @property
    def change(self) -> Change | None:
        flags = self.flags
        if not flags & _WRITING or flags & os.O_PATH or flags & os.O_TMPFILE == os.O_TMPFILE:
            return None
        return Change("write", self.path)


class CallReader:
    def __init__(self, *, skips_bytecode: bool = False) -> None:
        """Python's bytecode is a third of what an install writes, and undo has no use for it."""
        self._skips_bytecode = skips_bytecode
        self.tree = FileTree()
        self.memory = kernel.Memory()

    def close(self) -> None:
        self.tree.close()

    def change(self, call: Call) -> Change | None:
        if call.name in OPENING:
            return self.open(call).change
        if call.name == "bind":
            return Change("create", self.socket_path(call, self.address(call), follow=False))
        if call.name not in SIGNATURES:
            return None
        kind, first, second, position = SIGNATURES[call.name]
        if second is None:
            return Change(kind, self.path(call, first, first.follow, kind == "create"))
        flags = 0 if position is None else call.arguments[position]
        if kind == "move" and flags & _RENAME_EXCHANGE:
            kind = "swap"
        follow = kind == "link" and bool(flags & _AT_SYMLINK_FOLLOW)
        return Change(kind, self.path(call, first, follow), self.path(call, second, False))

    def open(self, call: Call) -> Open:
        _, where, _, position = SIGNATURES[call.name]
        assert position is not None
        flags = call.arguments[position]
        if call.name == "openat2":
            flags, resolve = _OPEN_HOW.unpack(self.memory.read(call.thread, flags, _OPEN_HOW.size))
            if resolve & _RESOLVE_IN_ROOT:  # callers then resolve the path themselves, as on an older kernel
                raise kernel.error(errno.ENOSYS)
        follow = not flags & os.O_NOFOLLOW and flags & _NEW_FILE != _NEW_FILE
        return Open(self.path(call, where, follow), flags)

    def address(self, call: Call) -> bytes:
        """The socket address of a bind or a connect."""
        size = as_int(call.arguments[2])
        if not 2 <= size <= _LONGEST_ADDRESS:
            raise kernel.error(errno.EINVAL)
        return self.memory.read(call.thread, call.arguments[1], size)

    def socket_path(self, call: Call, address: bytes, *, follow: bool) -> bytes | None:
        path = address[2:].partition(b"\0")[0]
        if not address.startswith(_UNIX_FAMILY) or not path:
            return None
        return self.tree.resolve(call.thread, CURRENT_FOLDER, path, follow=follow)

    def path(self, call: Call, where: Where, follow: bool, is_new: bool = False) -> bytes | None:
        thread, name, arguments = call.thread, call.name, call.arguments
        folder = CURRENT_FOLDER if where.folder is None else as_int(arguments[where.folder])
        if where.path is None:
            return name_of_descriptor(thread, folder)
        path = self.memory.text(thread, arguments[where.path])
        if not path and name != "linkat":
            raise kernel.error(errno.ENOENT)
        if self._skips_bytecode and _BYTECODE.search(path):
            return None
        return self.tree.resolve(thread, folder, path, follow, is_new)


def as_int(argument: int) -> int:
    """The C int in a register."""
    return (argument + (1 << 31)) % (1 << 32) - (1 << 31)
