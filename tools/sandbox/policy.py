"""The one policy, turned into a plan for each command."""

import asyncio
import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

from tools.errors import ToolError
from tools.sandbox.base import Plan, Sandbox
from tools.sandbox.git_guard import GitGuard, Watch
from tools.sandbox.git_view import GitView
from tools.sandbox.home import PrivateHome, plain_environment
from tools.sandbox.mounts import TMP
from tools.sandbox.repositories import Repositories
from tools.sandbox.scratch import Scratch
from tools.sandbox.stand_ins import StandIns
from tools.sandbox.toolchains import credentials_within, outermost, readable_paths
from tools.workspace import Workspace

_MOST_HIDDEN = 1000
_JOB_CHECK_SECONDS = 2


class OpenPolicy:
    """With no sandbox, only the environment is cleaned."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @contextlib.contextmanager
    def enforce(self, notes: list[str], *, network: bool, read_only: bool, linger: float) -> Iterator[Plan]:
        """The plan for a command that runs within this block. `notes` gains what had to be put back."""
        self._workspace.secrets.find()  # the masker learns their values
        yield Plan(self._workspace.root, plain_environment(self._workspace.root), True, linger)

    def prelude(self, command: str, plan: Plan) -> str:
        return ""


class Policy(OpenPolicy):
    def __init__(self, workspace: Workspace, sandbox: Sandbox, scratch: Scratch) -> None:
        super().__init__(workspace)
        root = workspace.root
        self._mounts = sandbox.mounts
        self._rejected = workspace.store / "rejected"
        self._home = PrivateHome(scratch.folder("home"))
        self.temp = scratch.folder("tmp")
        self.stand_ins = StandIns(scratch.folder("stand-ins"))
        self.toolchains = readable_paths(self._home.real, root) if sandbox.uses_host_programs else []
        self._credentials = [path.resolve() for path in credentials_within(self.toolchains)]
        if sandbox.uses_host_programs:
            self._home.furnish([*self.toolchains, root])
        temp = TMP if sandbox.mounts else self.temp
        self.environment = self._home.environment(root, temp, host_programs=sandbox.uses_host_programs)
        self._git = GitView(workspace, scratch.folder("git"), self._home.path, stand_ins=sandbox.mounts)
        repositories = Repositories(workspace, scratch.path / "blank.git")
        self._guard = GitGuard(workspace, repositories, self._rejected)
        self._project = [root, *filter(None, [repositories.outside])]
        visible = [*self.toolchains, *self._project]
        closed = (*self._credentials, *workspace.private)
        self._closed = [
            path for path in closed if _is_within(path, visible) and not root.is_relative_to(path)
        ]

    @contextlib.contextmanager
    def enforce(self, notes: list[str], *, network: bool, read_only: bool, linger: float) -> Iterator[Plan]:
        if network:
            self._home.use_own_packages()
        watch = Watch(self._guard, is_job=linger == math.inf)
        plan = self._plan(watch, network, read_only, linger)
        if read_only:
            yield plan
            return
        watch.trusted = set(plan.protected) if self._mounts else ()
        patrol = asyncio.create_task(self._patrol(watch, notes)) if linger == math.inf else None
        try:
            yield plan
        finally:
            if patrol:
                patrol.cancel()
            self._put_back(watch, notes)

    def prelude(self, command: str, plan: Plan) -> str:
        return "" if plan.read_only else self._git.prelude(command)

    def _plan(self, watch: Watch, network: bool, read_only: bool, linger: float) -> Plan:
        root = self._workspace.root
        secrets = self._workspace.secrets.find()
        if len(secrets) > _MOST_HIDDEN:
            raise ToolError(
                f"The workspace has {len(secrets):,} secret files, and the sandbox can hide {_MOST_HIDDEN:,}. "
                "Ask the user to name their folders in .agentignore: a folder counts as one."
            )
        hidden = outermost([*secrets, *filter(os.path.exists, self._closed)])
        stand_ins = self._git.hide(secrets)
        if self._mounts:
            stand_ins |= {path: self.stand_ins.of(path) for path in hidden}
        protected, pinned = ([], []) if read_only else watch.targets()
        if not read_only:
            pinned += self._anchors(secrets)
        readable = [
            *self.toolchains,
            *self._home.stores,
            self._git.folder,
            *(self._project if read_only else ()),
        ]
        return Plan(
            root,
            self.environment,
            network,
            linger,
            self.temp,
            readable=tuple(filter(os.path.exists, readable)),
            writable=(self._home.path, *(() if read_only else self._project)),
            protected=tuple(path for path in protected if not _is_within(path, hidden)),
            pinned=tuple(path for path in pinned if not _is_within(path, hidden)),
            hidden=tuple(hidden),
            stand_ins=stand_ins,
        )

    def _anchors(self, secrets: list[Path]) -> list[Path]:
        """The folders whose renaming would take a hidden path out of the pattern that hides it."""
        root, hides = self._workspace.root, self._workspace.secrets
        by_place = [path for path in secrets if path.parent != root and root / "-" / path.name not in hides]
        return sorted({folder for path in by_place for folder in path.parents if root in folder.parents})

    async def _patrol(self, watch: Watch, notes: list[str]) -> None:
        while True:
            await asyncio.sleep(_JOB_CHECK_SECONDS)
            self._put_back(watch, notes)

    def _put_back(self, watch: Watch, notes: list[str]) -> None:
        try:
            names = [os.path.relpath(path, self._workspace.root) for path in watch.put_back()]
            note = names and (
                f"Changes to {', '.join(names[:10])}{' and more' * (len(names) > 10)} were put back: commands may "
                f"not change .agentignore or what git runs (hooks, config). Copies are in {self._rejected}."
            )
        except OSError as error:
            note = f"A change to git's hooks or config could not be put back ({error}). Tell the user."
        if note and note not in notes:
            notes.append(note)


def _is_within(path: Path, folders: list[Path]) -> bool:
    return f"{path}/".startswith(tuple(os.path.join(folder, "") for folder in folders))
