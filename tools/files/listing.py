"""LIST_FILES: as much of the tree as fits, shallow entries first."""

import heapq
import os
import re
import stat
from collections.abc import Sequence

from tools.base.text import counted, describe_size
from tools.workspace.project_files import ProjectFiles, end_of, span

_OPENED_LAST = re.compile(r"\.|(docs?|examples?|vendor|third_party)/")


def list_files(files: ProjectFiles, path: str, limit: int) -> str:
    target = files.workspace.resolve(path)
    if not target.exists():
        raise files.missing(path)
    paths = files.under(target)
    top = files.prefix_of(target if target.is_dir() else target.parent)
    opened = _choose(paths, top, limit)
    lines: list[str] = []

    def show(folder: str, indent: str) -> None:
        entries, left_out = opened[folder]
        for entry in entries:
            name = indent + entry[len(folder) :]
            if entry in opened:
                lines.append(name)
                show(entry, indent + " ")
            elif entry.endswith("/"):
                start, end = span(paths, entry)
                lines.append(f"{name} ({counted(end - start, 'file')})")
            elif detail := _detail(os.path.join(files.workspace.root, entry)):
                lines.append(f"{name} {detail}")
        if left_out:
            lines.append(f"{indent}[{left_out:,} more entries]")

    show(top, "")
    shown = sum(not entry.endswith("/") for entries, _ in opened.values() for entry in entries)
    if shown < len(paths):
        lines.append(
            f'[{len(paths) - shown:,} of {len(paths):,} files left out. Narrow with LIST_FILES("folder") or SEARCH.]'
        )
    return "\n".join(lines) or "No files."


def _choose(paths: Sequence[str], top: str, limit: int) -> dict[str, tuple[list[str], int]]:
    """The folders to open, each with its shown entries and the number that did not fit."""
    entries = _entries(paths, top)
    folders_first = sorted(entries, key=lambda entry: not entry.endswith("/"))
    kept = sorted(folders_first[:limit])
    opened = {top: (kept, len(entries) - len(kept))}
    room = limit - len(kept)
    pending = sorted(_rank(entry, top) for entry in kept)
    while pending and room:
        *_, folder = heapq.heappop(pending)
        if not folder.endswith("/"):
            continue
        entries = _entries(paths, folder, room + 1)
        if len(entries) <= room:
            opened[folder] = entries, 0
            room -= len(entries)
            for entry in entries:
                heapq.heappush(pending, _rank(entry, top))
    return opened


def _rank(entry: str, top: str) -> tuple[bool, int, str]:
    """Shallow folders first, but the sources and tests before hidden folders, documents and the like."""
    return bool(_OPENED_LAST.match(entry, len(top))), entry.count("/"), entry


def _entries(paths: Sequence[str], folder: str, most: int | None = None) -> list[str]:
    """A folder's own files and folders, found by leaping over each folder's contents."""
    entries: list[str] = []
    index, end = span(paths, folder)
    while index < end and len(entries) != most:
        name, slash, _ = paths[index][len(folder) :].partition("/")
        entries.append(folder + name + slash)
        index = end_of(paths, entries[-1], index, end) if slash else index + 1
    return entries


def _detail(path: str) -> str:
    try:
        status = os.lstat(path)
    except OSError:  # tracked, but deleted
        return ""
    if stat.S_ISDIR(status.st_mode):  # a submodule, whose files stand under their own entry
        return ""
    return f"-> {os.readlink(path)}" if stat.S_ISLNK(status.st_mode) else describe_size(status.st_size)
