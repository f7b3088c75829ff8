"""When a folder was made, by statx, which Python has no function for. Linux only."""

import ctypes
import os
import struct
import time

_CURRENT_FOLDER, _NO_FOLLOW = -100, 0x100
_STATX_BTIME = 0x800
# Of its fields: which are filled in, and the birth's seconds and nanoseconds.
_STATX = struct.Struct("I76xqI164x")
_CLOCK_REALTIME_COARSE = 5
_statx = getattr(ctypes.PyDLL(None), "statx", None)


def now_ns() -> int:
    """By the clock that dates files, which lags behind the exact one."""
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)


def birth_ns(path: str) -> int:
    """0 where there is nothing, or where the file system or the C library does not tell."""
    status = ctypes.create_string_buffer(_STATX.size)
    if _statx is None or _statx(_CURRENT_FOLDER, os.fsencode(path), _NO_FOLLOW, _STATX_BTIME, status):
        return 0
    fields, seconds, nanoseconds = _STATX.unpack(status.raw)
    return int(seconds * 10**9 + nanoseconds) if fields & _STATX_BTIME else 0
