"""The project folder, and the one gate through which every path from the model passes."""

import copy
import functools
import os
import shutil
from pathlib import Path
from typing import Literal

from config.settings import APP_DIR, Settings
from tools.base.errors import ToolError
from tools.base.grants import Grant
from tools.workspace.folders import Folders, Listing
from tools.workspace.git_folders import enclosing_work_tree
from tools.workspace.masking.masker import masker_for
from tools.workspace.secrets import SecretFiles
from tools.workspace.spelling import as_stored, plain
from tools.workspace.standing_grants import StandingGrants
from tools.workspace.state_folder import state_folder_of
from tools.workspace.watching import NotableFolders


class Workspace:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.root = root.resolve()
        self._state_dir = settings.state_dir
        self.masker = masker_for(settings)
        # Agent Code's own settings and state, which no command may read or change.
        self.private = (settings.config_dir, settings.state_dir, APP_DIR / ".env")
        self.folders = Folders(self.root)
        self.secrets = SecretFiles(self.folders, self.masker, self.private)
        self.notable_folders = NotableFolders(self.folders, self._is_notable, self.secrets.rules)
        self.enclosing = enclosing_work_tree(self.root)  # of a package in a monorepo; it may be read
        self._given_grants = settings.allow
        self._outer_secrets: dict[Path, SecretFiles] = {}
        self._programs: dict[str, str | None] = {}

    def resolve(self, path: str, *, write: bool = False, follow: bool = True, stand_in: bool = False) -> Path:
        """The real place of a path. With follow=False, a link at its end stands for itself.

        With stand_in=True a secret file passes if it has a stand-in, which is all that the caller may show.
        """
        if "\0" in path or not path.strip():
            raise ToolError(f"{path!r} is not a path.")
        named = self._locate(path)
        itself = Path(os.path.realpath(named.parent), named.name)
        real = Path(os.path.realpath(named)) if follow or named.name == ".." else itself
        if not write and real.parent.name == "output" and real.parent == self.saved_outputs:
            return real
        if not real.is_relative_to(self.root):
            self._check_outside(real, path, write)
        for place in {real, itself}:
            if top := self._top_of(place):
                self.secrets_in(top).check(place, path, stand_in=stand_in)
        if write:
            self._check_writable(real, path)
        return real

    def secrets_in(self, top: Path) -> SecretFiles:
        """The secret files of the project, or of a folder outside it, which has its own .agentignore."""
        if top == self.root:
            return self.secrets
        if top not in self._outer_secrets:
            masker = copy.copy(self.masker)  # it shares the known values, but not the names of secret files
            self._outer_secrets[top] = SecretFiles(Folders(top), masker, self.private)
        return self._outer_secrets[top]

    def secrets_around(self, path: Path) -> SecretFiles:
        """Those to ask about a path that the gate has let through."""
        return self.secrets_in(self._top_of(path) or self.root)

    @functools.cached_property
    def grants(self) -> StandingGrants:
        return StandingGrants(self.root, self.store, self._given_grants)

    @functools.cached_property
    def store(self) -> Path:
        """Where this project's sessions, checkpoints and allow rules are kept, for the user alone."""
        return state_folder_of(self.root, self._state_dir)

    @functools.cached_property
    def saved_outputs(self) -> Path:
        """Where commands' cut output is kept. It is masked already, and may be read."""
        return self.store.resolve() / "output"

    def relative(self, path: Path) -> str:
        """A path outside the project stays absolute."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def program(self, name: str) -> str | None:
        """A helper program on PATH, but never one that the workspace supplies."""
        if name not in self._programs:
            folders = (Path(folder).resolve() for folder in os.get_exec_path() if os.path.isabs(folder))
            outside = [str(folder) for folder in folders if not folder.is_relative_to(self.root)]
            self._programs[name] = shutil.which(name, path=os.pathsep.join(outside) or os.defpath)
        return self._programs[name]

    def drops_own_name(self, path: str) -> bool:
        """Users name files from outside (`shop/a.py` in `shop`). With a `shop` in the project, that is literal."""
        first = path.partition("/")[0]
        return plain(first) == plain(self.root.name) and not os.path.lexists(as_stored(self.root / first))

    def _check_outside(self, real: Path, name: str, write: bool) -> None:
        if any(real.is_relative_to(os.path.realpath(path)) for path in self.private):
            raise ToolError(f"{name} is outside the workspace, among Agent Code's own files, which stay closed.")
        if not write and self.enclosing and real.is_relative_to(self.enclosing):
            return
        kind: Literal["read", "write"] = "write" if write else "read"
        if not any(grant.covers(Grant(kind, str(real))) for grant in self.grants.all()):
            folder = real if os.path.isdir(real) else real.parent
            raise ToolError(
                f"{name} is outside the workspace. Use a path within it, relative to its root, or ask with "
                f'allow="{kind}:{folder}" on a TERMINAL_COMMAND. Once the user allows that always, '
                "file commands have it too."
            )

    def _check_writable(self, real: Path, name: str) -> None:
        if ".git" in self.relative(real).lower().split("/"):
            raise ToolError(f"{name} is inside .git, which file commands cannot change. Use git itself.")
        rules = (self._top_of(real) or self.root) / ".agentignore"
        if str(real).lower() == str(rules).lower() or real == rules.resolve():
            raise ToolError(".agentignore is read-only. Ask the user to change it.")

    def _top_of(self, path: Path) -> Path | None:
        """The project, the repository around it or the granted folder in which a path lies."""
        for top in (self.root, self.enclosing):
            if top and path.is_relative_to(top):
                return top
        granted = [Path(grant.value) for grant in self.grants.all() if grant.kind in ("read", "write")]
        top = min(filter(path.is_relative_to, granted), default=None)
        return top if top is None or os.path.isdir(top) else top.parent

    def _is_notable(self, folder: str, listing: Listing) -> bool:
        """Whether it may have a secret file or a repository, or has a say in which files are listed."""
        if listing.has(".git") or listing.has(".gitignore") or listing.is_environment:
            return True
        return self.secrets.may_lie_in(folder, listing)

    def _locate(self, path: str) -> Path:
        if path.startswith("~/"):
            return Path(os.path.expanduser(path))
        if self.drops_own_name(path):
            path = path.partition("/")[2].lstrip("/")
        return as_stored(self.root / path)
