"""What recording adds to real commands: `python -m benchmarks.recording [--sandbox NAME] [--rounds N]`.

A step is timed as the user feels it, from the command's approval to its result, with the changes logged. Rounds
alternate between that and the same sandbox with no listener and no checkpoint of any kind. The first round of each
is left out, and the figures are medians. Inputs come from PyPI and npm, once.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from config.settings import Settings
from tests.support.undo import Agent


class Work(NamedTuple):
    prepare: str  # outside the sandbox, with the network
    command: str
    reset: str  # before each round


def source_of(requirement: str) -> str:
    name = requirement.partition("=")[0]
    download = f".venv/bin/pip download -q --no-deps --no-binary {name} {requirement}"
    return f"{download}; tar xf *.tar.gz --strip-components=1"


PIP = f"{sys.executable} -m venv .venv"


def pip_install(requirements: str) -> Work:
    """Into a new virtual environment, from wheels on the disk: with no download to wait for, the hardest case."""
    return Work(
        f"{PIP}; .venv/bin/pip download -q -d wheels {requirements}; cp -a .venv ../empty",
        f".venv/bin/pip install -q --no-index -f wheels {requirements}",
        "rm -r .venv; cp -a ../empty .venv",
    )


WORK = {
    "pip: web": pip_install("flask==3.1.0 requests==2.32.3 sqlalchemy==2.0.36 pytest==8.3.4"),
    "pip: pandas": pip_install("pandas==2.2.3 numpy==2.2.1"),
    "pip: Django": pip_install("django==5.1.4"),
    "npm install": Work(
        "echo registry=$(npm config get registry) > .npmrc; npm init -y; "
        "npm install --omit-lockfile-registry-resolved=false --cache cache "
        "eslint@9.17.0 express@4.21.2 typescript@5.7.2",
        "npm ci --offline --no-audit --cache cache",
        "rm -rf node_modules",
    ),
    "C build": Work(
        f"{PIP}; {source_of('brotli==1.1.0')}",
        "mkdir out && cd out && cc -c -I../c/include ../c/{common,dec,enc,tools}/*.c && cc *.o -lm",
        "rm -rf out",
    ),
    "pytest run": Work(
        f"{PIP}; {source_of('click==8.1.8')}; .venv/bin/pip install -q pytest==8.3.4 .",
        "PYTHONPATH=src .venv/bin/python -m pytest -q tests -k 'not pager'",
        "rm -rf .pytest_cache",
    ),
}


def agent_under(sandbox: str, folder: Path) -> Agent:
    settings = Settings(folder / "state", folder / "state", mode="auto", sandbox=sandbox)
    with mock.patch("tests.support.undo.Settings", return_value=settings):
        return Agent(folder, "recorded")


def seconds(agent: Agent, work: Work, *, recorded: bool) -> float:
    agent.host(work.reset)
    os.sync()  # or this round would pay for the writes of the last
    no_checkpoint = mock.patch.object(
        agent.session.checkpoints, "around", lambda *_: contextlib.nullcontext()
    )
    with contextlib.nullcontext() if recorded else no_checkpoint:
        agent.turn("true")  # leaves a spare sandbox of the right kind, as the step before does in a session
        start = time.perf_counter()
        (result,) = agent.turn(work.command)
        took = time.perf_counter() - start
    assert result.status == "ok", result
    return took


def measure(work: Work, sandbox: str, rounds: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        root = folder / "project"
        root.mkdir()
        (root / ".gitignore").write_text(".venv/\nnode_modules/\ncache/\nout/\n__pycache__/\n")
        prepare = f"git init -q; {work.prepare}"
        subprocess.run(["bash", "-ec", prepare], cwd=root, check=True, stdout=subprocess.DEVNULL)
        times: dict[bool, list[float]] = {False: [], True: []}
        with contextlib.closing(agent_under(sandbox, folder)) as agent:
            for number in range(rounds + 1):
                for recorded in sorted(times, reverse=number % 2 == 1):
                    times[recorded].append(seconds(agent, work, recorded=recorded))
    plain, with_recording = times[False][1:], times[True][1:]
    added = statistics.median(with_recording) / statistics.median(plain) - 1
    return f"plain {spread(plain)}   recorded {spread(with_recording)}   {added:+.1%}"


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):5.2f} s ({min(times):.2f} to {max(times):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandbox", default="bubblewrap", choices=["bubblewrap", "landlock"])
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--only", choices=WORK)
    options = parser.parse_args()
    for name, work in WORK.items():
        if options.only in (None, name):
            print(f"{name:12} {measure(work, options.sandbox, options.rounds)}", flush=True)


if __name__ == "__main__":
    main()
