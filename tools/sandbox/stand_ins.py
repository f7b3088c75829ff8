"""What a command sees in place of a hidden file or folder."""

import os
import stat
from pathlib import Path

_NOTICE = b"# Hidden by the sandbox.\n"
_LONGEST_TEXT = 1 << 16


class StandIns:
    """A file's stand-in is a readable comment, so that programs which load a .env still start.

    It has the file's size and run bit, since git takes a difference in either for a change, unread.
    A folder's stand-in cannot be entered, since git would take an empty one for a deletion.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._made: dict[str, Path] = {}

    def of(self, path: Path) -> Path:
        status = os.stat(path)
        mode = 0o555 if status.st_mode & stat.S_IXUSR else 0o444
        name = "folder" if stat.S_ISDIR(status.st_mode) else f"{status.st_size}-{mode:o}"
        if name not in self._made:
            self._made[name] = stand_in = self._folder / name
            if name == "folder":
                stand_in.mkdir(0)
            else:
                stand_in.write_bytes(_NOTICE.ljust(min(status.st_size, _LONGEST_TEXT), b"\n"))
                os.truncate(stand_in, status.st_size)
                stand_in.chmod(mode)
        return self._made[name]
