"""The one policy, turned into a plan for each command."""

import asyncio
import contextlib
import os
import threading
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tools.base.access import Access
from tools.base.grants import SECRETS
from tools.base.recording import Recorder
from tools.base.waiting import in_thread
from tools.sandbox.backends.mounts import TMP
from tools.sandbox.base import Plan, Sandbox
from tools.sandbox.git.checkouts import Checkouts
from tools.sandbox.git.guard import GitGuard
from tools.sandbox.git.index import Indexes
from tools.sandbox.git.protection import GitProtection
from tools.sandbox.git.repositories import Repositories
from tools.sandbox.git.view import GitView
from tools.sandbox.home import PrivateHome, plain_environment
from tools.sandbox.reach import Reach, is_within, reach_of
from tools.sandbox.run import Oversight, Report, Run
from tools.sandbox.scratch import Scratch
from tools.sandbox.secrets.hiding import HiddenPaths
from tools.sandbox.secrets.stand_ins import StandIns
from tools.sandbox.secrets.withholding import Withholding, secret_variables
from tools.sandbox.toolchains import credentials_within, outermost, readable_paths
from tools.workspace.folders import make_private_folder
from tools.workspace.gate import Workspace

_JOB_CHECK_SECONDS = 2


class OpenPolicy:
    """With no sandbox, only the environment is cleaned."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @contextlib.asynccontextmanager
    async def enforcing(
        self, access: Access, notes: list[str], *, linger: float, recorder: Recorder | None = None
    ) -> AsyncIterator[Run]:
        """For a command that runs within this block. `notes` gains what the model should know of the policy."""
        await asyncio.to_thread(self._workspace.secrets.find)  # the masker learns their values
        environment = plain_environment(self._workspace.root)
        if SECRETS in access.grants:
            environment |= secret_variables()
        yield Run(Plan(self._workspace.root, environment, True, linger))


class _Prepared(NamedTuple):
    run: Run
    reach: Reach
    report: Report
    git: GitProtection
    checkouts: Checkouts
    withholding: Withholding


class Policy(OpenPolicy):
    def __init__(self, workspace: Workspace, sandbox: Sandbox, scratch: Scratch) -> None:
        super().__init__(workspace)
        root = workspace.root
        self._sandbox = sandbox
        self._home = PrivateHome(scratch.folder("home"))
        self.temp = scratch.folder("tmp")
        self._checkout_copies = scratch.folder("checkouts")
        self._hidden = HiddenPaths(workspace)
        self.stand_ins = StandIns(scratch.folder("stand-ins"))
        self.toolchains = readable_paths(self._home.real, root) if sandbox.uses_host_programs else []
        self._credentials = [path.resolve() for path in credentials_within(self.toolchains)]
        self._git = GitView(workspace, scratch.folder("git"), self._home.path)
        if sandbox.uses_host_programs:
            self._home.furnish([*self.toolchains, root])
        if not sandbox.mounts:
            self.toolchains += self._home.found_from_above
        temp = TMP if sandbox.mounts else self.temp
        self.environment = self._home.environment(root, temp, host_programs=sandbox.uses_host_programs)
        self._repositories = Repositories(workspace)
        self._indexes = Indexes(self._repositories.git)
        self._guard = GitGuard(workspace, self._repositories, workspace.store / "rejected")
        self._mentioned: set[str] = set()  # the secret files that a failed command is known to have read
        self._lock = threading.Lock()  # jobs and commands are prepared and checked in threads

    @contextlib.asynccontextmanager
    async def enforcing(
        self, access: Access, notes: list[str], *, linger: float, recorder: Recorder | None = None
    ) -> AsyncIterator[Run]:
        plan = Plan(
            self._workspace.root, self.environment, access.network, linger, self.temp, recorder=recorder
        )
        prepared = await asyncio.to_thread(self._prepare, access, plan, notes)
        patrol = asyncio.create_task(self._patrol(prepared)) if plan.is_job else None
        try:
            yield prepared.run
        finally:
            if patrol:
                patrol.cancel()
            await in_thread(lambda: self._finish(prepared))

    def lacks(self, *, hides_files: bool) -> list[str]:
        """What cannot hold because of where things lie."""
        lacks = []
        if is_within(self._home.real, self.toolchains):
            lacks.append("the home folder lies in a system folder, and is readable")
        if not hides_files and any(path.is_relative_to(self._workspace.root) for path in self._own_folders):
            lacks.append("Agent Code's own settings lie in the workspace, and are writable")
        return lacks

    @property
    def _own_folders(self) -> list[Path]:
        return [path.resolve() for path in self._workspace.private if path.name != ".env"]

    def _prepare(self, access: Access, plan: Plan, notes: list[str]) -> _Prepared:
        with self._lock:
            reach = reach_of(access, self._workspace, self._repositories.outside)
            report = Report(plan.root, reach.writable, notes, plan.recorder, self._repositories.outside)
            walks = reach.walk(self._workspace)
            secrets = self._hidden.find(reach, walks)
            git = GitProtection(self._guard, reach, walks, report, is_job=plan.is_job)
            if self._sandbox.mounts:
                git.trust_mounts()

            withheld, environment = secrets, self.environment
            if SECRETS in access.grants:
                withheld = {path: among for path, among in secrets.items() if among.is_hidden_whole(path)}
                environment = environment | secret_variables()
            closed = self._closed(reach)
            hidden = outermost([*withheld, *closed])
            covered = {path: among for path, among in withheld.items() if not is_within(path, closed)}
            if not self._sandbox.shows_stand_ins:
                covered = {}
            withholding = Withholding(covered, self.stand_ins, self._indexes, environment, report)
            setup = self._git.set_up(list(secrets), covered, reach.tops, reach.writable)
            stand_ins = setup.replaced | withholding.shown
            if self._sandbox.mounts:
                stand_ins |= {path: self.stand_ins.of(path) for path in hidden if path not in covered}

            above_closed = [folder for path in closed for folder in path.parents]
            pinned = [*git.pinned, *self._hidden.anchors(secrets), *above_closed]
            readable = [*self.toolchains, *self._git.hooks, self._git.folder, *git.readable]
            readable = [path for path in readable if os.path.exists(path)]
            top = self._repositories.top
            checkouts = Checkouts(top, self._checkout_copies, report, withholding.changed_since_index)
            overseers = [*git.overseers, checkouts.before, withholding.traces.notice]
            oversight = Oversight([*overseers, withholding.edits.before, report.record_outside])
            plan = replace(
                plan,
                environment=environment | {"GIT_CONFIG_SYSTEM": str(setup.settings)},
                readable=(*(path for path in readable if not report.is_writable(path)), *reach.readable),
                writable=(self._home.path, *reach.writable),
                protected=_within_reach(git.protected, reach, hidden),
                pinned=_within_reach(pinned, reach, hidden),
                hidden=tuple(hidden),
                stand_ins=stand_ins,
                editable=withholding.edits.editable,
                overseer=oversight if plan.recorder else None,
            )
            prelude = "" if plan.read_only else setup.prelude(access.shell)
            return _Prepared(Run(plan, prelude), reach, report, git, checkouts, withholding)

    def _closed(self, reach: Reach) -> list[Path]:
        """Agent Code's own files and toolchains' credentials, where they lie in something that is open."""
        for folder in self._own_folders:
            if is_within(folder, reach.writable):
                make_private_folder(folder)  # or a command could make it
        visible = [*self.toolchains, *reach.readable, *reach.writable]
        paths = [*self._credentials, *(path.resolve() for path in self._workspace.private)]
        return [
            path
            for path in paths
            if is_within(path, visible)
            and os.path.exists(path)
            and not self._workspace.root.is_relative_to(path)
        ]

    async def _patrol(self, prepared: _Prepared) -> None:
        while True:
            await asyncio.sleep(_JOB_CHECK_SECONDS)
            await asyncio.to_thread(self._check_job, prepared)

    def _check_job(self, prepared: _Prepared) -> None:
        with self._lock:
            self._put_back(prepared)
            prepared.withholding.traces.search_written_files()

    def _put_back(self, prepared: _Prepared) -> None:
        plan = prepared.run.plan
        if not plan.read_only:
            prepared.git.put_back(was_overseen=plan.overseer is not None)

    def _finish(self, prepared: _Prepared) -> None:
        run, reach, report, _, checkouts, withholding = prepared
        with self._lock:
            self._put_back(prepared)
            checkouts.finish()
            if run.status:
                for path in reach.missing:
                    report.note(
                        f"{path} is granted, but does not exist. To make it, ask for the folder above it."
                    )
                withholding.traces.explain_failure(bytes(run.output), self._mentioned)
            withholding.finish()
        if report.is_overruled and run.status == 0:
            run.status = 1


def _within_reach(paths: list[Path], reach: Reach, hidden: list[Path]) -> tuple[Path, ...]:
    return tuple(
        path
        for path in dict.fromkeys(paths)
        if is_within(path, reach.writable) and not is_within(path, hidden)
    )
