"""Replace a file in one step, so that a full disk or a kill leaves the old one whole."""

import contextlib
import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

TEMPORARY_PREFIX = ".agent-code-tmp-"


def write_atomically(path: Path, chunks: Iterable[bytes], mode: int | None = None) -> None:
    """An existing file keeps its owner, extended attributes and, unless one is given, its mode."""
    with replacing(path) as temporary:
        existing = path.stat() if path.is_file() and not path.is_symlink() else None
        private = existing is not None or mode is not None
        with open(
            os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666), "wb"
        ) as file:
            if existing:
                with contextlib.suppress(PermissionError):
                    os.chown(temporary, existing.st_uid, existing.st_gid)
                shutil.copystat(path, temporary)
                os.utime(temporary)
            file.writelines(chunks)
            file.flush()
            if mode is not None or existing:
                os.chmod(temporary, existing.st_mode if mode is None and existing else mode or 0)
            os.fsync(file.fileno())


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a free name beside `path`. What is made there takes the place of `path`."""
    temporary = path.with_name(f"{TEMPORARY_PREFIX}{os.getpid()}-{threading.get_native_id()}")
    try:
        temporary.unlink(missing_ok=True)
        yield temporary
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
