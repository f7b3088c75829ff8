"""Where a project's own repository is, found without running git in it."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_LARGEST_SETTINGS = 20_000_000
_PIECE_BYTES, _OVERLAP_BYTES = 1 << 18, 256


def read_plain(path: Path) -> bytes:
    """The bytes of a regular file, else none: a command may have left a pipe or a device by that name."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_SETTINGS:
            return path.read_bytes()
    return b""


def pieces_of(index: BinaryIO) -> Iterator[bytes]:
    """For a search of an index, which can take tens of megabytes. They overlap, so that no file's name is cut."""
    piece = b""
    while more := index.read(_PIECE_BYTES):
        piece = piece[-_OVERLAP_BYTES:] + more
        yield piece


def follow(file: Path, prefix: str = "") -> Path | None:
    """The place that a one-line file such as `.git` or `commondir` names."""
    text = os.fsdecode(read_plain(file)).rstrip("\r\n")
    if not text or not text.startswith(prefix) or "\0" in text:
        return None
    return Path(os.path.realpath(file.parent / text.removeprefix(prefix)))


def git_folder(work_tree: Path) -> Path:
    """Where a work tree's repository is, or would be."""
    return follow(work_tree / ".git", "gitdir: ") or Path(os.path.realpath(work_tree / ".git"))


def enclosing_work_tree(root: Path) -> Path | None:
    """The top of the user's repository that a project is only a part of. One around the home folder is not."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), root)
    if top == root or Path.home().resolve().is_relative_to(top):
        return None
    head = git_folder(top) / "HEAD"
    return top if os.path.isfile(head) and head.stat().st_uid == root.stat().st_uid else None


def common_folder(folder: Path) -> Path:
    return follow(folder / "commondir") or folder
