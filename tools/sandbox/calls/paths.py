"""Finds the file that a paused process means, in that process's own view of the file tree.

It only reads links, and opens no file. Another thread can change a path after it was read, so an answer holds
for honest commands and is no security boundary.
"""

import errno
import os

from tools.sandbox.calls import kernel

_MOST_LINKS = 40
_NO_LINK = (errno.EINVAL, errno.ENOENT, errno.ENOTDIR)
_OWN_ENTRIES = (b"/proc/self/", b"/proc/thread-self/")


class FileTree:
    """The mounts of one command, which are those of the first process that is asked about."""

    def __init__(self) -> None:
        self._fd = -1

    def close(self) -> None:
        if self._fd >= 0:
            os.close(self._fd)

    def resolve(
        self, thread: int, folder: int, path: bytes, follow: bool, is_new: bool = False
    ) -> bytes | None:
        """An absolute path with no link in it. None stands for a thing with no name, such as a pipe.

        With `is_new`, a path that exists may raise FileExistsError, as the call would.
        """
        if self._fd < 0:
            self._fd = os.open(f"/proc/{thread}/root", os.O_PATH)
        if not path.startswith(b"/"):
            start = name_of_descriptor(thread, folder)
            if not path:
                return start
            if start is None:
                raise kernel.error(errno.ENOENT)
            path = start + b"/" + path
        path = b"/" + path.strip(b"/")
        problem = kernel.try_without_links(self._fd, path, follow)
        if is_new and not problem:
            raise FileExistsError(errno.EEXIST, "")
        if problem in (0, errno.ENOENT):
            return os.path.normpath(path)
        return self._walk(thread, path, follow)

    def _walk(self, thread: int, path: bytes, follow: bool) -> bytes | None:
        """One name at a time: the kernel would take /proc/self to mean this process."""
        place, links = b"", 0
        pending = _names_backwards(path)
        while pending:
            name = pending.pop()
            if name == b"..":
                place = place.rpartition(b"/")[0]
                continue
            entry = place + b"/" + name
            try:
                target = self._read_link(thread, entry) if pending or follow else entry
            except OSError as error:
                if error.errno not in _NO_LINK:
                    raise
                target = entry
            if target is None:
                if pending:
                    raise kernel.error(errno.ENOENT)
                return None
            if target is entry:
                place = entry
                continue
            links += 1
            if links > _MOST_LINKS:
                raise kernel.error(errno.ELOOP)
            if target.startswith(b"/"):
                place = b""
            pending += _names_backwards(target)
        return place or b"/"

    def _read_link(self, thread: int, entry: bytes) -> bytes | None:
        if entry + b"/" in _OWN_ENTRIES:
            return entry
        if entry.startswith(_OWN_ENTRIES):
            return _name_behind(b"/proc/%d/%s" % (thread, entry.split(b"/", 3)[3]))
        here = b"/proc/self/fd/%d%s" % (self._fd, entry)
        return _name_behind(here) if entry.startswith(b"/proc/") else os.readlink(here)


def name_of_descriptor(thread: int, fd: int) -> bytes | None:
    if fd == kernel.CURRENT_FOLDER:
        return _name_behind(b"/proc/%d/cwd" % thread)
    try:
        return _name_behind(b"/proc/%d/fd/%d" % (thread, fd))
    except FileNotFoundError:
        raise kernel.error(errno.EBADF) from None


def status_field(thread: int, name: str) -> bytes:
    with open(f"/proc/{thread}/status", "rb") as status:
        return (b"\n" + status.read()).partition(b"\n%s:\t" % name.encode())[2].partition(b"\n")[0]


def _name_behind(link: bytes) -> bytes | None:
    """The name of the open file that a link in /proc leads to."""
    name = os.readlink(link)
    if not name.startswith(b"/"):
        return None
    if name.endswith(b" (deleted)"):
        status = os.stat(link)
        if not status.st_nlink:
            return None
    return name


def _names_backwards(path: bytes) -> list[bytes]:
    return [name for name in reversed(path.split(b"/")) if name not in (b"", b".")]
