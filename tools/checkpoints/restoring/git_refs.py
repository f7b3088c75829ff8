"""Put HEAD, branches, tags and stashes back. They are compared by where they point, packed or not."""

import functools
import re
import time

from tools.base.changes import Change
from tools.base.errors import ToolError
from tools.checkpoints.restoring.git_folder import GitFolder, When

_STASH = "refs/stash"
_KEPT = "refs/undone/"
_ID = re.compile(r"[0-9a-f]{40,}")


class Refs:
    def __init__(self, folder: GitFolder, *, with_remotes: bool = False) -> None:
        self._folder = folder
        self._packed = {
            when: _unpack(folder.text("packed-refs", when)) for when in ("before", "after", "now")
        }
        self.moved: dict[str, tuple[str, str]] = {}  # from what to what; "" where there is no such ref
        for name in sorted(self._touched()):
            before, after = self._before(name), self.value(name, "after")
            # Where a remote's branch stands is a fact about the remote.
            is_remote_news = name.startswith("refs/remotes/") and after and not with_remotes
            if before != after and name != _STASH and not name.startswith(_KEPT) and not is_remote_news:
                self.moved[name] = before, after

    def value(self, name: str, when: When = "now") -> str:
        return self._folder.text(name, when).strip() or self._packed[when].get(name, "")

    def has_moved_on(self) -> bool:
        """Whether someone has committed, or checked out something else, since."""
        head = self.value("HEAD")
        if not head:
            return False
        for name in ("HEAD", head.removeprefix("ref: ")):
            if name in self.moved and self.value(name) not in self.moved[name]:
                return True
        if "logs/HEAD" not in self._folder.changes:
            return False
        before, after = (_last_id(self._folder.text("logs/HEAD", when)) for when in ("before", "after"))
        known = {"", before, after, *(value for ends in self.moved.values() for value in ends)}
        return bool(after) and self._resolve("HEAD", {}) not in known

    def has_switched(self) -> bool:
        """Whether HEAD went to something that was there before, which brought other files with it."""
        if "HEAD" not in self.moved:
            return False
        branch = self.moved["HEAD"][1].removeprefix("ref: ")
        return branch not in self.moved or self.moved[branch][0] != ""

    @functools.cached_property
    def shortened_logs(self) -> list[str]:
        """The refs whose reflogs lost entries, which may be all that led to some commits."""
        folder = self._folder
        return [
            log.removeprefix("logs/")
            for log, change in folder.changes.items()
            if log.startswith("logs/") and log != f"logs/{_STASH}" and change.is_file and change.after
            if not folder.text(log, "after").startswith(folder.text(log, "before"))
        ]

    def stashes(self, when: When) -> dict[str, str]:
        """The oldest first: each one's id, and the rest of its line in the log."""
        return dict(re.findall(r"^\S+ (\S+) (.*)$", self._folder.text(f"logs/{_STASH}", when), re.M))

    def wanted_stashes(self) -> dict[str, str]:
        before, after, now = self.stashes("before"), self.stashes("after"), self.stashes("now")
        earlier = {key: line for key, line in before.items() if key in now or key not in after}
        return earlier | {key: line for key, line in now.items() if key not in before and key not in after}

    def steps(self, wanted: dict[str, str], action: str) -> list[Change]:
        """Changes that, taken back, give the refs these values and put the stashes back."""
        folder, steps = self._folder, []
        for name in sorted(wanted.keys() | {"HEAD", *self.shortened_logs}):
            steps += self._log_steps(name, wanted, action)
        stashes = self.wanted_stashes()
        if stashes != self.stashes("now"):
            wanted = wanted | {_STASH: next(reversed(stashes), "")}
            steps.append(folder.setting(f"logs/{_STASH}", _stash_log(stashes) or None))
        steps += [folder.setting(name, f"{value}\n" if value else None) for name, value in wanted.items()]
        if gone := [name for name, value in wanted.items() if not value and name in self._packed["now"]]:
            lines = r"(?m)^\S+ (?:{})\n(?:\^.*\n)?".format("|".join(map(re.escape, gone)))
            steps.append(folder.setting("packed-refs", re.sub(lines, "", folder.text("packed-refs"))))
        return steps

    def to_keep(self, wanted: dict[str, str]) -> dict[str, str]:
        """A ref for each commit that nothing else would lead to, and "" for each such ref that is done with."""
        names = {*self._folder.files("refs"), *self._packed["now"], "HEAD"} - {_STASH}
        final = {name: self.value(name) for name in names} | wanted
        kept = {name: value for name, value in final.items() if name.startswith(_KEPT)}
        tips = {value for name, value in final.items() if name not in kept} | self.wanted_stashes().keys()
        changes = {name: "" for name, value in kept.items() if value in tips}
        tips.update(kept.values())
        at_risk = [value for ends in self.moved.values() for value in reversed(ends)]
        for commit in (*at_risk, *self.stashes("now")):
            if _ID.fullmatch(commit) and commit not in tips and not self._is_reachable(commit, tips):
                changes[_KEPT + short(commit)] = commit
                tips.add(commit)
        return changes

    def _touched(self) -> set[str]:
        changes = self._folder.changes
        names = {name for name, change in changes.items() if change.is_file and is_ref(name)}
        return names | {name for name, _ in self._packed["before"].items() ^ self._packed["after"].items()}

    def _before(self, name: str) -> str:
        value, changes = self.value(name, "before"), self._folder.changes
        # A branch that was packed may have been packed again since, with its later value.
        is_from_present_pack = not self._folder.text(name, "before") and "packed-refs" not in changes
        if is_from_present_pack and f"logs/{name}" in changes:
            log = self._folder.text(f"logs/{name}", "before")
            if log or value == self.value(name, "after"):
                return _last_id(log)
        return value

    def _resolve(self, name: str, wanted: dict[str, str]) -> str:
        value = wanted.get(name, self.value(name))
        if value.startswith("ref: refs/"):
            branch = value.removeprefix("ref: ")
            return wanted.get(branch, self.value(branch))
        return value

    def _log_steps(self, name: str, wanted: dict[str, str], action: str) -> list[Change]:
        """A reflog only grows, unless it comes or goes with its ref."""
        folder, log = self._folder, f"logs/{name}"
        old, new, text = self._resolve(name, {}), self._resolve(name, wanted), folder.text(log)
        if wanted.get(name) == "":
            return [folder.setting(log, None)]
        if folder.read(log) is None:
            return [folder.returning(log)] if log in folder.changes else []
        if name in self.shortened_logs:
            text = folder.text(log, "before") + text.removeprefix(folder.text(log, "after"))
        if not _ID.fullmatch(new) or (old == new and name not in wanted):
            return [folder.setting(log, text)] if name in self.shortened_logs else []
        line = f"{old or '0' * len(new)} {new} Agent Code <> {int(time.time())} +0000\t{action}\n"
        return [folder.setting(log, text + line)]

    def _is_reachable(self, commit: str, tips: set[str]) -> bool:
        objects, shallow = (
            self._folder.store.root / self._folder.path_of(name) for name in ("objects", "shallow")
        )
        env = {"GIT_OBJECT_DIRECTORY": str(objects), "GIT_SHALLOW_FILE": str(shallow)}
        lines = [commit, *(f"^{tip}" for tip in tips if _ID.fullmatch(tip))]
        try:
            arguments = ("rev-list", "-n1", "--ignore-missing", "--stdin")
            return not self._folder.store.git.run(*arguments, data="\n".join(lines).encode(), env=env)
        except ToolError:
            return False


def is_ref(name: str) -> bool:
    return name == "HEAD" or (name.startswith("refs/") and not name.endswith(".lock"))


def short(text: str) -> str:
    """A ref's name or value, as people write it."""
    return text[:8] if _ID.fullmatch(text) else re.sub(r"^(ref: )?(refs/(heads/)?)?", "", text)


def _unpack(text: str) -> dict[str, str]:
    return {name: value for value, name in re.findall(r"^([0-9a-f]+) (refs/(?!.*\.\.)\S+)$", text, re.M)}


def _last_id(log: str) -> str:
    found = re.findall(r"^\S+ (\S+) ", log, re.M)
    return str(found[-1]) if found else ""


def _stash_log(stashes: dict[str, str]) -> str:
    lines, previous = [], ""
    for key, rest in stashes.items():
        lines.append(f"{previous or '0' * len(key)} {key} {rest}\n")
        previous = key
    return "".join(lines)
