"""What kind of file system holds a folder. Linux only."""

import os
from pathlib import Path

_LOCAL = ("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "tmpfs")


def is_local(folder: str) -> bool:
    """Whether only this machine's kernel changes it, unlike a network or shared file system."""
    deepest, kind = "", ""  # of the last of the deepest mounts above it
    for line in os.fsdecode(Path("/proc/self/mounts").read_bytes()).split("\n")[:-1]:
        _, place, its_kind, *_ = line.split(" ")
        place = os.path.join(place.replace("\\040", " "), "")
        if f"{folder}/".startswith(place) and len(place) >= len(deepest):
            deepest, kind = place, its_kind
    return kind in _LOCAL
