"""Asking about a file without opening it. Pausing these calls is costly, so few commands do."""

import contextlib
import errno
import functools
import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from tools.sandbox.base import Plan
from tools.sandbox.calls import kernel
from tools.sandbox.calls.filters import number_of
from tools.sandbox.calls.landlock.covers import Covers
from tools.sandbox.calls.landlock.places import Places
from tools.sandbox.calls.listener import Call
from tools.sandbox.calls.reading import CallReader
from tools.sandbox.calls.table import AT_SYMLINK_NOFOLLOW, LOOKUPS
from tools.workspace.git_folders import git_folder, pieces_of

# Tools look for these in each folder above their own, and fail on one that they can see but not open.
_SETTINGS = (
    "pyproject.toml setup.cfg setup.py tox.ini pytest.ini .pytest.ini pytest.toml conftest.py uv.toml ruff.toml "
    ".ruff.toml mypy.ini .python-version package.json pnpm-workspace.yaml tsconfig.json .browserslistrc "
    ".prettierrc .editorconfig .env Cargo.toml rust-toolchain.toml rustfmt.toml go.work"
)
_MOST_SEARCHES = 20
_STATX_SIZE = 256
_STAT_SIZES = {"x86_64": 144, "aarch64": 128}
# These refuse a file that is not the same by name as when opened.
_COPIES = re.compile(rb"(?<![\w.-])(?<!npm )(?<!pip )(cp|mv|install|tar)\s")


def closed_settings(plan: Plan) -> frozenset[bytes]:
    """Settings files above the project that a command cannot read."""
    open_to_it = Places([*plan.readable, *plan.writable])
    paths = [os.fsencode(folder / name) for folder in plan.root.parents for name in _SETTINGS.split()]
    return frozenset(path for path in paths if os.path.isfile(path) and path not in open_to_it)


def copies_files(script: bytes) -> bool:
    return bool(_COPIES.search(script))


def may_be_tracked(paths: Iterable[Path]) -> bool:
    """Git must see the status of a tracked file's stand-in, or it would note the real file as unchanged."""
    names: dict[Path, set[bytes]] = {}
    for path in paths:
        for tree in path.parents:
            names.setdefault(tree, set()).add(os.fsencode(path.name))
    for tree, within in names.items():
        with contextlib.suppress(OSError):
            index = git_folder(tree) / "index"
            status = index.stat()
            if stat.S_ISREG(status.st_mode) and _mentions(index, status.st_ctime_ns, frozenset(within)):
                return True
    return False


@functools.lru_cache(64)
def _mentions(index: Path, version: int, names: frozenset[bytes]) -> bool:
    """Errs toward yes, as for an index that shortens its names or keeps them in a second file."""
    if len(names) > _MOST_SEARCHES or any(index.parent.glob("sharedindex.*")):
        return True
    wanted = [name + end for name in names for end in (b"\0", b"/")]
    with open(index, "rb") as file:
        if file.read(8) not in (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3"):
            return True
        return any(name in piece for piece in pieces_of(file) for name in wanted)


class Lookups:
    """A closed settings file seems absent, and a secret file has its stand-in's size and inode."""

    def __init__(self, reader: CallReader, covers: Covers, plan: Plan, absent: frozenset[bytes]) -> None:
        self._reader = reader
        self._covers = covers
        self._absent = absent
        self._names = set(
            map(os.path.basename, [*absent, *map(os.fsencode, (*plan.hidden, *plan.stand_ins))])
        )

    def answer(self, call: Call) -> int | None:
        where, position, result = LOOKUPS[call.name]
        assert where.path is not None
        written = self._reader.memory.text(call.thread, call.arguments[where.path])
        if self._names.isdisjoint(written.split(b"/")):
            return None
        flags = 0 if position is None else call.arguments[position]
        path = self._reader.path(call, where, where.follow and not flags & AT_SYMLINK_NOFOLLOW)
        if path in self._absent:
            raise kernel.error(errno.ENOENT)
        is_extended = call.name == "statx"
        size = _STATX_SIZE if is_extended else _STAT_SIZES.get(os.uname().machine)
        if path is None or result is None or not size or not (stand_in := self._stand_in_for(path)):
            return None
        number = number_of("statx" if is_extended else "newfstatat")
        status = kernel.look_up(number, os.fsencode(stand_in), size, extended=is_extended)
        self._reader.memory.write(call.thread, call.arguments[result], status)
        return 0

    def _stand_in_for(self, path: bytes) -> Path | None:
        try:
            return self._covers.stand_in_for(path)
        except PermissionError:
            self._covers.stand_in_for(os.path.dirname(path))  # a hidden folder can be seen, but not entered
            return None
