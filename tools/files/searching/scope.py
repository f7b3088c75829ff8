"""Which files a search covers, and the words for those that it passed over."""

import bisect
import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from tools.base.errors import ToolError
from tools.base.text import counted
from tools.files.searching.index import Indexed, Kind
from tools.source.languages import language_of
from tools.workspace.ignore_rules import IgnoreRules, literal
from tools.workspace.project_files import ProjectFiles, span

IGNORED_NOTE = "[Ignored files and dependency folders are searched only when named, as in .venv/**/*.py]"
_CHOICES = re.compile(r"\{([^{}]*)\}")
_MOST_GLOBS = 64
_NAMES_SHOWN = 5


def select(files: ProjectFiles, where: str) -> Sequence[str]:
    """The sorted files that a file, a folder or a glob stands for."""
    target = files.workspace.resolve(where)
    if os.path.exists(target):
        return files.under(target)
    if not set(where) & set("*?[{"):
        raise files.missing(where)
    globs: dict[Path, list[str]] = {}  # by the folder in which they start
    for glob in _expand(where):
        target = files.workspace.resolve(glob)
        folder = next(filter(os.path.isdir, target.parents))
        if os.path.isdir(target):
            folder, target = target, target / "**"
        elif not target.is_relative_to(files.workspace.root):
            files.workspace.resolve(str(folder))
        rest = str(target.relative_to(folder))
        if folder != files.workspace.root:
            rest = f"/{literal(files.prefix_of(folder).lstrip('/'))}{rest}"
        globs.setdefault(folder, []).append(rest)
    found: set[str] = set()
    for folder, lines in globs.items():
        rules, paths = IgnoreRules("\n".join(lines)), files.under(folder)
        found.update(path for path in paths if rules.match_file(path.lstrip("/")))
        if any("/" not in line or "**" in line for line in lines):
            found.update(_linked_folders(files, paths))
    return sorted(found)


def passed_over(files: ProjectFiles, indexed: Indexed, *, has_matches: bool) -> list[str]:
    """A line for each reason why a selected file was not searched."""
    links = [link for link in indexed.by_kind[Kind.LINK] if _leads_elsewhere(files, link, indexed.paths)]
    reasons = {
        "Too large to search, so use grep in the shell": indexed.by_kind[Kind.TOO_LARGE],
        "Links, not followed unless named": links,
        "Could not be searched": indexed.by_kind[Kind.UNREADABLE],
    }
    lines = [f"[{reason}: {_some_of(paths)}]" for reason, paths in reasons.items() if paths]
    if binary := indexed.by_kind[Kind.BINARY]:  # beside matches, the names of images and fonts are only noise
        lines.append(f"[Binary, not searched: {_some_of(binary, only_source=has_matches)}]")
    return lines


def _expand(glob: str) -> list[str]:
    """Each way to choose from the braces, as in a shell."""
    globs = [glob]
    while any(map(_CHOICES.search, globs)):
        first = next(filter(_CHOICES.search, globs))
        head, choices, tail = _CHOICES.split(first, maxsplit=1)
        globs.remove(first)
        globs += [head + choice + tail for choice in choices.split(",")]
        if len(globs) > _MOST_GLOBS:
            raise ToolError(f"The braces make more than {_MOST_GLOBS} globs. Use fewer.")
    return globs


def _linked_folders(files: ProjectFiles, paths: Sequence[str]) -> set[str]:
    """Each is listed as one file, which a glob for the files behind it would not match."""
    root, links = files.workspace.root, set[str]()
    for prefix in {path[: path.rfind("/") + 1] for path in paths}:
        with contextlib.suppress(OSError):
            listing = files.workspace.folders.list(os.path.join(root, prefix).removesuffix("/"))
            links.update(prefix + name for name in listing.links if os.path.isdir(root / prefix / name))
    return links.intersection(paths)


def _leads_elsewhere(files: ProjectFiles, link: str, searched: Sequence[str]) -> bool:
    """Whether it leads to something that is not searched under its own name."""
    place = os.path.join(files.workspace.root, link)
    try:
        name = os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(place)))
    except OSError:
        return False
    if _has(searched, name) or not os.path.exists(place):  # the usual case, and far quicker than realpath
        return False
    target = Path(os.path.realpath(place))
    if os.path.isdir(target):
        start, end = span(searched, files.prefix_of(target))
        return start == end
    return not _has(searched, files.prefix_of(target.parent) + target.name)


def _has(paths: Sequence[str], name: str) -> bool:
    index = bisect.bisect_left(paths, name)
    return paths[index : index + 1] == [name]


def _some_of(paths: list[str], *, only_source: bool = False) -> str:
    """One of each ending comes first, so that a source file is not lost among a hundred images."""
    if len(paths) <= _NAMES_SHOWN:
        return ", ".join(paths)
    by_ending: dict[str, list[str]] = {}
    for path in paths:
        by_ending.setdefault(os.path.splitext(path)[1], []).append(path)
    examples = [group[0] for group in sorted(by_ending.values(), key=len)]
    if only_source:
        examples = list(filter(language_of, examples))
    shown = examples[:_NAMES_SHOWN]
    if not shown:
        return counted(len(paths), "file")
    return f"{', '.join(shown)} and {len(paths) - len(shown):,} more"
