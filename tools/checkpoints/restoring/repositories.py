"""What undo does within .git. HEAD, refs, the index and a stopped operation return; no commit is lost."""

import contextlib
import re
from collections.abc import Iterable, Iterator

from tools.base.changes import Change, is_within, same_content
from tools.base.errors import ToolError
from tools.checkpoints.restoring.files import take_back_files
from tools.checkpoints.restoring.git_folder import GitFolder, git_folders
from tools.checkpoints.restoring.git_index import has_staged, index_steps
from tools.checkpoints.restoring.git_refs import Refs, is_ref, short
from tools.checkpoints.restoring.result import Pending, Restoration, reason_of
from tools.checkpoints.store import Store

_OBJECT = re.compile(r"(lfs/)?objects(/.*)?")
_HISTORY = re.compile(r"objects/([0-9a-f]{2}/[0-9a-f]+|pack/pack-.*)|lfs/objects/.*")
_SCRATCH = re.compile(
    r"ORIG_HEAD|FETCH_HEAD|AUTO_MERGE|\w+_EDITMSG|gc\.\w+|info/refs|sharedindex\..*|rr-cache/.*|.*\.lock"
)
_OPERATION = re.compile(r"(rebase-merge|rebase-apply|sequencer)(/.*)?|\w+_HEAD|(MERGE|BISECT|SQUASH)_\w+")


def repositories_in(store: Store, changes: Iterable[Change]) -> list[GitFolder]:
    """A new repository counts as one with the git folders within it."""
    found: list[GitFolder] = []
    for folder in git_folders(store, changes):
        if outer := next((one for one in found if one.is_new and is_within(folder.path, one.path)), None):
            outer.changes |= GitFolder(store, outer.path, folder.changes.values()).changes
        else:
            found.append(folder)
    return found


def take_back_repositories(folders: Iterable[GitFolder], *, is_redo: bool) -> Restoration:
    result = Restoration()
    for folder in folders:
        store = folder.store
        try:
            if folder.is_new:
                result.add(_remove(folder, is_redo))
            elif _is_gone(folder):
                result.add(take_back_files(store, folder.changes.values()))
            else:
                result.add(take_back_files(store, _lost_objects(folder)))
                result.add(_return_state(folder, is_redo))
        except (ToolError, OSError) as error:
            result.leave(folder.changes.values(), folder.path, reason_of(error))
    return result


def work_trees_in_use(folders: Iterable[GitFolder]) -> tuple[str, ...]:
    """Where the turn checked out something else, and work has gone on there. Each ends in "/", but for the root.

    The earlier files would stand there as one large change to commits that they have nothing to do with.
    """
    found = []
    for folder in folders:
        with contextlib.suppress(ToolError, OSError):  # reported when it is taken back
            is_outside = folder.path.startswith("../")  # and so the project's own
            has_tree = is_outside or f"/{folder.path}".endswith("/.git")
            if has_tree and not folder.is_new and not _was_deleted(folder):
                refs = Refs(folder)
                if refs.has_switched() and refs.has_moved_on():
                    found.append("" if is_outside else folder.path.removesuffix(".git"))
    return tuple(found)


def describe(store: Store, changes: Iterable[Change]) -> list[str]:
    """What these changes within .git amount to. Nothing, if they are only git's own housekeeping."""
    lines = []
    for folder in repositories_in(store, changes):
        try:
            facts = list(_facts(folder))
        except (ToolError, OSError):
            facts = ["changed"]
        if facts:
            lines.append(f"{folder.path}: {'; '.join(facts)}")
    return lines


def _facts(folder: GitFolder) -> Iterator[str]:
    if folder.is_new or _was_deleted(folder):
        yield "repository created" if folder.is_new else "repository deleted"
        return
    refs = Refs(folder)
    for name, (before, after) in refs.moved.items():
        if before and after:
            yield f"{short(name)} moved from {short(before)} to {short(after)}"
        else:
            yield f"{short(name)} {'created at' if after else 'deleted at'} {short(before or after)}"
    if refs.stashes("before").keys() != refs.stashes("after").keys():
        yield "stashes changed"
    if refs.shortened_logs:
        yield "reflog rewritten"
    if has_staged(folder):
        yield "index changed"
    files = [name for name, change in folder.changes.items() if change.is_file]
    if any(_kind(name) == "operation" for name in files):
        yield "the state of a merge, rebase or the like changed"
    if any(_HISTORY.fullmatch(change.path[len(folder.path) + 1 :]) for change in _lost_objects(folder)):
        yield "objects deleted"
    if others := [name for name in files if _kind(name) == "other"]:
        yield f"{', '.join(name or 'the file' for name in others[:5])} changed"


def _kind(name: str) -> str:
    if _OBJECT.fullmatch(name):
        return "object"
    if _SCRATCH.fullmatch(name):
        return "scratch"
    if _OPERATION.fullmatch(name):
        return "operation"
    if is_ref(name) or name in ("index", "packed-refs") or name.startswith("logs/"):
        return "state"
    return "other"


def _was_deleted(folder: GitFolder) -> bool:
    own = folder.changes.get("")
    return own is not None and own.before is not None and own.before.is_folder and own.after is None


def _is_gone(folder: GitFolder) -> bool:
    """Whether it was deleted, and nobody has made another in its place."""
    return _was_deleted(folder) and all(_is_as(folder, name, "before") for name in folder.files())


def _is_as(folder: GitFolder, name: str, side: str) -> bool:
    change = folder.changes.get(name)
    return change is not None and folder.store.matches(change.path, getattr(change, side))


def _remove(folder: GitFolder, is_redo: bool) -> Restoration:
    """A repository that the turn made goes whole, unless it holds commits of its own or later work."""
    names = [
        name for name in folder.files() if name.rpartition("/")[2] != "index" and _kind(name) != "scratch"
    ]
    has_later_work = not all(_is_as(folder, name, "after") for name in names)
    if has_later_work or (not is_redo and "\tcommit" in folder.text("logs/HEAD")):
        return Restoration(notes=[f"{folder.path} stays, since it holds commits or later work."])
    later = [folder.setting(name, None) for name in folder.files() if name not in folder.changes]
    return take_back_files(folder.store, [*map(folder.returning, folder.changes), *later])


def _lost_objects(folder: GitFolder) -> Iterator[Change]:
    """Objects are only ever added, since any later commit may need them."""
    for name, change in folder.changes.items():
        if not _OBJECT.fullmatch(name) or change.before is None:
            continue
        if change.after is None:
            if folder.store.status(change.path) is None:
                yield change
        elif _HISTORY.fullmatch(name) and not same_content(change.before, change.after):
            yield change


def _return_state(folder: GitFolder, is_redo: bool) -> Restoration:
    store, where = folder.store, "" if folder.path == ".git" else f" in {folder.path}"
    if not is_redo and not any(_facts(folder)):
        return take_back_files(store, _other_steps(folder, has_moved_on=False))
    for lock in ("index.lock", "HEAD.lock", "packed-refs.lock"):
        if lock not in folder.changes and folder.read(lock) is not None:
            raise ToolError(f"git is at work there, or has left {lock} behind")
    refs, notes = Refs(folder, with_remotes=is_redo), []
    has_moved_on = refs.has_moved_on()
    in_use = ("HEAD", refs.value("HEAD").removeprefix("ref: ")) if has_moved_on else ()
    if has_moved_on:
        notes.append(f"Later commits stay checked out{where}, so HEAD and the index are as you left them.")
    wanted = {}
    for name, (before, after) in refs.moved.items():
        if name in in_use or refs.value(name) == before:
            continue
        if refs.value(name) == after:
            wanted[name] = before
        else:
            notes.append(f"{short(name)}{where} has moved since, and stays.")
    steps = refs.steps(wanted, "redo" if is_redo else "undo") + _other_steps(folder, has_moved_on)
    if not has_moved_on:
        steps += index_steps(folder)
    to_keep = refs.to_keep(wanted)
    keeping = [folder.setting(name, f"{commit}\n" if commit else None) for name, commit in to_keep.items()]
    if reasons := take_back_files(store, keeping).reasons:
        raise ToolError(reasons.popitem()[1])
    notes += [
        f"Commit {short(commit)}{where} is kept as {name}." for name, commit in to_keep.items() if commit
    ]
    result = take_back_files(store, {step.path: step for step in reversed(steps)}.values())
    if result.left:  # these steps suit this moment alone, so another try starts from the changes themselves
        result.left = [Pending(change) for name, change in folder.changes.items() if _kind(name) != "object"]
    result.notes += notes
    return result


def _other_steps(folder: GitFolder, has_moved_on: bool) -> list[Change]:
    """For all but objects, refs and the index."""
    steps = []
    for name, change in folder.changes.items():
        kind = _kind(name)
        if kind == "object" or (has_moved_on and kind in ("operation", "scratch")):
            continue
        if kind == "scratch":
            is_wanted = not (name.endswith(".lock") and change.before)
            if is_wanted and _is_as(folder, name, "after"):
                steps.append(change)
        elif kind != "state" or not change.is_file:
            steps.append(change)
    return steps
