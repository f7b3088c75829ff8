"""bubblewrap: new namespaces and a file tree of its own for each command."""

import contextlib
import json
import os
import signal
import subprocess
from dataclasses import replace

from tools.base.waiting import finish, within
from tools.sandbox.backends.bubblewrap_session import SharedNamespaces
from tools.sandbox.backends.mounts import init_command, mounts_of, read_report
from tools.sandbox.base import STOP_SECONDS, Outcome, Plan, Sink
from tools.sandbox.calls.changes import Recording
from tools.sandbox.calls.launch import FilteredProcess
from tools.sandbox.pipes import Reader, send_script
from tools.sandbox.toolchains import SYSTEM_LINKS, require_program
from tools.workspace.gate import Workspace

_ISOLATION = ("--unshare-user", "--unshare-pid", "--as-pid-1", "--cap-drop", "ALL")
_LIFETIME = ("--die-with-parent", "--new-session")


class _Box:
    """One bwrap process. It exits only when everything inside it has."""

    def __init__(self, launcher: list[str], arguments: list[str], plan: Plan) -> None:
        self.output, self.report, self._info = Reader(), Reader(), Reader()
        self._readers = (self.output, self.report, self._info)
        self.filtered: FilteredProcess | None = None

        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                [*launcher, *_ISOLATION, *_LIFETIME, "--info-fd", str(self._info.inlet), *arguments],
                stdin=subprocess.PIPE,
                stdout=self.output.inlet if plan.terminal is None else plan.terminal,
                stderr=self.report.inlet,
                pass_fds=[self._info.inlet],
                env=plan.environment,
                cwd="/",
                start_new_session=True,
            )

        try:
            if plan.recorder:
                self.filtered = FilteredProcess(start, pauses_mkdir=plan.recorder.needs_mkdir)
                self._process = self.filtered.process
            else:
                self._process = start()
        except OSError:
            self._close_readers()
            raise
        for reader in self._readers:
            reader.listen()

    async def run(self, plan: Plan, script: bytes, sink: Sink) -> Outcome:
        assert self._process.stdin
        if self.output.data:
            sink(bytes(self.output.data))
        self.output.sink = sink
        plan.on_start(self._process.pid)
        try:
            await self._start_recording(plan)
            await send_script(self._process.stdin.fileno(), script)
            await self.report.ended.wait()
        except BaseException:
            await finish(self.end())
            raise
        self._reap()
        return read_report(self.report.data)

    async def first_pid(self) -> int | None:
        """Process 1 of the box, as we see it."""
        await self._info.ended.wait()
        return int(json.loads(self._info.data)["child-pid"]) if self._info.data.endswith(b"}\n") else None

    async def end(self, *, gently: bool = True) -> None:
        pid = await self.first_pid()
        with contextlib.suppress(ProcessLookupError):
            if pid and gently and not self.report.ended.is_set():
                with contextlib.suppress(ProcessLookupError):  # it has no group of its own yet
                    os.killpg(pid, signal.SIGTERM)
                await within(STOP_SECONDS, self.report.ended)
            if pid and not self.report.ended.is_set():
                os.kill(pid, signal.SIGKILL)
        await self.report.ended.wait()
        self._reap()

    async def _start_recording(self, plan: Plan) -> None:
        """From the moment when the box is set up. What bwrap does before that is no change to the project."""
        if self.filtered and plan.recorder:
            await self.report.begun.wait()
            while b"started" not in self.report.data and not await within(0.01, self.report.ended):
                pass  # a warning came first
            self.filtered.listener.hand_to(Recording(plan.recorder, plan.root, plan.overseer))

    def _reap(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._close_readers()
        self._process.wait()
        if self.filtered:
            self.filtered.close()

    def _close_readers(self) -> None:
        for reader in self._readers:
            reader.close()


class Bubblewrap:
    name = "bubblewrap"
    mounts = True
    shows_stand_ins = True
    uses_host_programs = True
    terminals = True

    def __init__(self, workspace: Workspace, shared: SharedNamespaces) -> None:
        self._bwrap = require_program(workspace, "bwrap")
        self._bash = os.path.realpath(require_program(workspace, "bash"))
        self._shared = shared
        self._spare: tuple[_Box, Plan, object] | None = None

    async def run(self, plan: Plan, script: bytes, sink: Sink) -> Outcome:
        """The probe's trial job shows whether boxes can share namespaces. Until then each has its own."""
        if plan.is_job and not plan.network and not self._shared.is_proven:
            await self._shared.create(self._bwrap)
            outcome = await self._new_box(plan, is_shared=True).run(plan, script, sink)
            self._shared.is_proven = True
            return outcome
        is_usual = not plan.is_job and (plan.recorder is None or plan.recorder.needs_mkdir)
        box = await self._take_spare(plan) if is_usual else None
        box = box or self._new_box(plan, is_shared=self._shared.is_proven)
        outcome = await box.run(plan, script, sink)
        if plan.linger and is_usual and plan.terminal is None and not self._spare:
            self._make_spare(plan)
        return outcome

    async def close(self) -> None:
        await self._take_spare(None)
        self._shared.close()

    def _new_box(self, plan: Plan, *, is_shared: bool) -> _Box:
        launcher = [self._bwrap]
        if is_shared:
            launcher = [*self._shared.launcher(network=plan.network), self._bwrap]
        elif not plan.network:
            launcher.append("--unshare-net")
        return _Box(launcher, self._arguments(plan), plan)

    def _arguments(self, plan: Plan) -> list[str]:
        words = ["--unshare-ipc", "--proc", "/proc", "--dev", "/dev"]
        for link, target in SYSTEM_LINKS.items():
            words += ["--symlink", target, link]
        if any(path.is_relative_to("/run") for path in plan.sockets) and os.path.islink("/var/run"):
            words += ["--symlink", "/run", "/var/run"]
        for mount in mounts_of(plan):
            words += ["--bind" if mount.writable else "--ro-bind", str(mount.source), str(mount.target)]
        if plan.root.parent != plan.root:
            words += ["--remount-ro", "/"]  # or a write outside would seem to succeed
        return [*words, "--chdir", str(plan.root), *init_command(plan, self._bash)]

    def _make_spare(self, plan: Plan) -> None:
        """Setting up is most of a command's cost, so do it for the next one while the model answers.

        No sooner: a command that still ran could put a link where a mount is about to go.
        """
        with contextlib.suppress(OSError):
            stamps = _stamps(plan)
            box = self._new_box(plan, is_shared=self._shared.is_proven)
            self._spare = box, replace(plan, recorder=None, overseer=None), stamps

    async def _take_spare(self, plan: Plan | None) -> _Box | None:
        """The waiting box, if its mounts are just what they would be if made now."""
        spare, self._spare = self._spare, None
        if spare is None:
            return None
        box, its_plan, stamps = spare
        with contextlib.suppress(OSError):
            if plan and plan == its_plan and stamps == _stamps(plan) and not box.report.ended.is_set():
                return box
        await finish(box.end(gently=False))
        return None


def _stamps(plan: Plan) -> object:
    """Changes when a mount would fall off or miss, as it does when a file is saved by rename."""
    folders = [os.stat(path).st_ino for path in (*plan.readable, *plan.writable, *plan.pinned)]
    covered = map(os.stat, (*plan.protected, *plan.sockets, *plan.stand_ins, *plan.stand_ins.values()))
    return bool(plan.recorder), folders, [(status.st_ino, status.st_ctime_ns) for status in covered]
