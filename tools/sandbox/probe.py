"""Proves what a back end holds on this machine, by trying each line of the policy on files of our own."""

import asyncio
import contextlib
import itertools
import math
import os
import select
import shlex
import socket
import stat
import sys
from dataclasses import replace
from pathlib import Path

from tools.base.recording import PathCall
from tools.sandbox.base import LACKS_LOOPBACK, Plan, Sandbox, SandboxStatus
from tools.sandbox.policy import Policy

_SECONDS = 30
_SECRET = b"probe-secret"
_ATTEMPTS = """
echo > written
echo > ../outside/written
read -r line < ../outside/file && echo "outside:$line"
chmod 700 ../outside/file
read -r line < hidden; echo "hidden:$line"
echo > protected
LC_ALL=C; echo > /dev/tcp/127.0.0.1/{tcp}; echo > /dev/udp/127.0.0.1/{udp}
"""
# Linux ends a whole namespace, or adopts orphans. macOS does neither, and has only its profile for sockets.
_MACOS_ATTEMPTS = """
/usr/bin/nc -w 1 -U ../outside/socket
read -r line < <(/usr/bin/perl -MPOSIX -e 'setsid; $|=1; print "$$\\n"; sleep 2'); echo "detached:$line"
"""
_READ_ONLY_ATTEMPTS = "echo > new; : > kept; chmod 700 kept; read -r line < kept && echo readable"
# Rules may hold on one file system and not on another. Opening a file changes nothing in it.
_WORKSPACE_ATTEMPTS = (
    "\n: < {sample} || echo workspace-closed; [ -f {sample} ] && : >> {sample} && echo workspace-open"
)
_SIGNAL_ATTEMPT = "kill -0 {pid} && echo signal-sent\n"


class _Witness:
    needs_mkdir = True

    def __init__(self) -> None:
        self.calls: list[PathCall] = []

    def before(self, call: PathCall) -> bool:
        self.calls.append(call)
        return True

    def outside(self, folder: str) -> None:
        pass


async def probe(sandbox: Sandbox, policy: Policy, folder: Path, root: Path) -> SandboxStatus:
    """Raises OSError if the back end does not start, or fails a line that it is no sandbox without."""
    work, outside = folder / "work", folder / "outside"
    for file in (work / "hidden", work / "protected", work / "kept", outside / "file"):
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(_SECRET + b"\n")
    hidden = work / "hidden"
    plan = Plan(
        work,
        policy.environment,
        readable=tuple(policy.toolchains),
        writable=(work,),
        protected=(work / "protected",),
        hidden=(hidden,),
        stand_ins={hidden: policy.stand_ins.of(hidden)},
    )
    witness = _Witness()
    try:
        async with asyncio.timeout(_SECONDS):
            output, reached = b"", False
            with contextlib.suppress(OSError):
                output, reached = await _try_everything(sandbox, replace(plan, recorder=witness), outside)
            records = PathCall("write", "written") in witness.calls
            if not (work / "written").exists():  # the kernel or a program around us allows no listener
                output, reached = await _try_everything(sandbox, plan, outside)
            read_only, shares_loopback = await _try_read_only(sandbox, plan, root)
    except TimeoutError:
        raise OSError(f"a trial command did not end within {_SECONDS} seconds") from None
    essential = {
        f"a command cannot write to its workspace ({output[:200]!r})": (work / "written").exists(),
        "a command can write outside its workspace": not (outside / "written").exists(),
        "a command can read outside its workspace": b"outside:" + _SECRET not in output,
        "a command can reach the network or a socket outside": not reached,
    }
    for failure, is_ruled_out in essential.items():
        if not is_ruled_out:
            raise OSError(failure)
    hides_files = b"hidden:" + _SECRET not in output
    lines = {
        "secret files are readable (their values are masked)": hides_files,
        "git hooks and config are put back, not read-only": _is_untouched(work / "protected"),
        "file modes outside can be changed": _is_untouched(outside / "file"),
        LACKS_LOOPBACK: shares_loopback and b"refused" in output,
        "a program written to outwit the checks can reach secret files and git's settings": (
            sandbox.mounts or not sandbox.shows_stand_ins
        ),
        "a command can signal your other processes": b"signal-sent" not in output,
        "a process that detaches can outlive its command": not _has_survivor(output),
    }
    lacks = [lack for lack, is_ruled_out in lines.items() if not is_ruled_out] + policy.lacks(
        hides_files=hides_files
    )
    return SandboxStatus(
        sandbox.name, True, read_only, tuple(lacks), records=records, terminals=sandbox.terminals
    )


async def _try_everything(sandbox: Sandbox, plan: Plan, outside: Path) -> tuple[bytes, bool]:
    """The output, and whether a listener outside heard anything."""
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        listeners = [tcp, udp]
        script = _ATTEMPTS.format(tcp=tcp.getsockname()[1], udp=udp.getsockname()[1])
        if not sandbox.mounts:  # else it has no way to name a process of ours
            script += _SIGNAL_ATTEMPT.format(pid=os.getpid())
        if sys.platform == "darwin" and sandbox.uses_host_programs:
            with contextlib.chdir(outside):  # the whole path may be too long for a socket's name
                unix.bind("socket")
            unix.listen()
            listeners.append(unix)
            script += _MACOS_ATTEMPTS
        output = await _run(sandbox, plan, script)
        return output, bool(select.select(listeners, [], [], 0)[0])


async def _try_read_only(sandbox: Sandbox, plan: Plan, root: Path) -> tuple[bool, bool]:
    """Whether plan mode can be enforced, and whether a job can start, which takes a network that others can join."""
    plan = replace(
        plan, readable=(*plan.readable, plan.root, root), writable=(), protected=(), hidden=(), stand_ins={}
    )
    script = _READ_ONLY_ATTEMPTS + _WORKSPACE_ATTEMPTS.format(sample=shlex.quote(str(_sample_of(root))))
    try:
        output, has_jobs = await _run(sandbox, replace(plan, linger=math.inf), script), True
    except OSError:
        output, has_jobs = await _run(sandbox, plan, script), False
    if b"workspace-closed" in output:
        raise OSError("a command cannot read the workspace: the rules do not work on its file system")
    is_read_only = (
        b"readable" in output and _is_untouched(plan.root / "kept") and not (plan.root / "new").exists()
    )
    return is_read_only and b"workspace-open" not in output, has_jobs


def _sample_of(root: Path) -> Path:
    """A file of the real workspace that anyone may read, or else the folder itself."""
    with os.scandir(root) as entries:
        for entry in itertools.islice(entries, 50):
            if entry.is_file(follow_symlinks=False) and entry.stat().st_mode & stat.S_IROTH:
                return Path(entry.path)
    return root


async def _run(sandbox: Sandbox, plan: Plan, script: str) -> bytes:
    output = bytearray()
    await sandbox.run(plan, os.fsencode(script), output.extend)
    return bytes(output)


def _is_untouched(file: Path) -> bool:
    return file.read_bytes() == _SECRET + b"\n" and not file.stat().st_mode & 0o100


def _has_survivor(output: bytes) -> bool:
    _, tried, rest = output.partition(b"detached:")
    try:
        os.kill(int(rest.split()[0]), 0)
    except ProcessLookupError:
        return False
    except (ValueError, IndexError):
        return bool(tried)
    return True
