"""The system calls that change or look up a path, and which of their arguments name it."""

import os
from typing import NamedTuple

from tools.base.recording import CallKind

WRITING_FLAGS = (os.O_WRONLY, os.O_RDWR, os.O_CREAT, os.O_TRUNC)
AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH = 0x100, 0x1000


class Where(NamedTuple):
    """Positions among the arguments. With no `folder` the path starts at the current one; with no `path` the
    descriptor in `folder` is itself meant."""

    folder: int | None
    path: int | None
    follow: bool = False  # a link at the path's end is followed, unless flags say otherwise


class Signature(NamedTuple):
    kind: CallKind
    first: Where
    second: Where | None = None
    flags: int | None = None  # their position


NAME, NAME_AT = Where(None, 0), Where(0, 1)
FILE, FILE_AT = Where(None, 0, follow=True), Where(0, 1, follow=True)
DESCRIPTOR = Where(0, None)

OPENS = {
    "open": Signature("write", FILE, flags=1),
    "openat": Signature("write", FILE_AT, flags=2),
}
# Like write, ftruncate is left out: it needs a file that is open for writing, and that open was paused.
CHANGES = {
    "openat2": Signature("write", FILE_AT, flags=2),  # its flags are in memory, where no filter sees them
    "creat": Signature("write", FILE),
    "truncate": Signature("write", FILE),
    "truncate64": Signature("write", FILE),
    "mkdir": Signature("create", NAME),
    "mkdirat": Signature("create", NAME_AT),
    "mknod": Signature("create", NAME),
    "mknodat": Signature("create", NAME_AT),
    "symlink": Signature("create", Where(None, 1)),
    "symlinkat": Signature("create", Where(1, 2)),
    "bind": Signature("create", Where(None, 1)),  # the path lies within a socket's address
    "unlink": Signature("remove", NAME),
    "unlinkat": Signature("remove", NAME_AT),
    "rmdir": Signature("remove", NAME),
    "rename": Signature("move", NAME, Where(None, 1)),
    "renameat": Signature("move", NAME_AT, Where(2, 3)),
    "renameat2": Signature("move", NAME_AT, Where(2, 3), flags=4),
    "link": Signature("link", NAME, Where(None, 1)),
    "linkat": Signature("link", NAME_AT, Where(2, 3), flags=4),
    "chmod": Signature("mode", FILE),
    "fchmod": Signature("mode", DESCRIPTOR),
    "fchmodat": Signature("mode", FILE_AT),
    # An access control list is an attribute, and setting it sets the mode.
    "setxattr": Signature("mode", FILE),
    "lsetxattr": Signature("mode", NAME),
    "fsetxattr": Signature("mode", DESCRIPTOR),
}
SIGNATURES = OPENS | CHANGES
OPENING = frozenset([*OPENS, "openat2"])
MKDIRS = ("mkdir", "mkdirat")


class Lookup(NamedTuple):
    where: Where
    flags: int | None = None  # their position
    result: int | None = None  # the position of the address that is to get the file's status


LOOKUPS = {
    "stat": Lookup(FILE, result=1),
    "lstat": Lookup(NAME, result=1),
    "newfstatat": Lookup(FILE_AT, flags=3, result=2),
    "statx": Lookup(FILE_AT, flags=2, result=4),
    "access": Lookup(FILE),
    "faccessat": Lookup(FILE_AT),
    "faccessat2": Lookup(FILE_AT, flags=3),
}
