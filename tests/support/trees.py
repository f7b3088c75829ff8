"""Compare folders."""

import os
from pathlib import Path


def snapshot(root):
    """Every path with its mode and its contents or target."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(root))] = path.lstat().st_mode, content
    return found
