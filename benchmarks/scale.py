"""Time each feature through each interface, at the usual size and at ten times it: `python -m benchmarks.scale`."""

import argparse
import contextlib
import itertools
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

from benchmarks.interfaces import INTERFACES, Conversation, project
from tests.support.cli import Cli
from tests.support.protocol import command, edit, finish, read, run, write
from tests.support.server import Reply

Figures = Iterator[tuple[str, float]]  # name, milliseconds unless the name says otherwise


def source(number: int, functions: int) -> str:
    return "".join(
        f"def work_{number}_{n}(value):\n    return value * {n} + {number}\n\n\n" for n in range(functions)
    )


def make_tree(cli: Cli, files: int) -> None:
    """Ten files of 2 KB a folder, committed and packed as in a clone."""
    cli.files(
        {f"p{n // 1000}/m{n // 10}/f{n}.py": source(n, 36) for n in range(files)} | {".gitignore": "*.log\n"}
    )
    cli.git("init", "-q")
    cli.git("-c", "core.bigFileThreshold=1", "add", "-A")
    cli.git("-c", "gc.auto=0", "commit", "-qm", "Start")
    cli.git("repack", "-adq", "--window=0")


def steps(cli: Cli, talk: Conversation, replies: list[str]) -> list[float]:
    """For each reply, the time from the request that it answers to the next."""
    cli.server.requests.clear()
    cli.server.script(*(Reply(reply, chunk=1 << 16) for reply in replies), finish())
    talk.say("Go")
    requests = cli.server.requests
    assert len(requests) == len(replies) + 1 and all(
        'status="ok"' in request.last for request in requests[1:]
    )
    return [1000 * (second.time - first.time) for first, second in itertools.pairwise(requests)]


def tree(cli: Cli, interface: str, files: int) -> Figures:
    if not (cli.root / ".git").exists():
        make_tree(cli, files)
    shutil.rmtree(cli.state / "projects", ignore_errors=True)
    started = time.monotonic()
    with contextlib.closing(Conversation(cli, interface)) as talk:
        first = steps(cli, talk, [run("true")])
        yield "launch to first request", 1000 * (cli.server.requests[0].time - started)
        yield "first shell step, cold checkpoint", first[0]
        kinds: dict[str, Callable[[int], str]] = {
            "LIST_FILES": lambda n: command("LIST_FILES", "./" * n + "."),
            "SEARCH": lambda n: command("SEARCH", rf"work_\d+1{n}_35\("),
            "READ_FILE": lambda n: read(f"p0/m0/f{n}.py"),
            "OUTLINE": lambda n: command("OUTLINE", "./" * n + "p0/m0"),
            "EDIT_FILE": lambda n: edit(f"p0/m0/f{n}.py", f"value * 7 + {n}", "0"),
            "shell step": lambda n: run(f"echo {n}"),
        }
        for name, reply in kinds.items():
            yield name, statistics.median(steps(cli, talk, [reply(n) for n in range(7)]))
        yield "git grep, for comparison", statistics.median(git_grep(cli, n) for n in range(7))
        talk.say("/undo")
        steps(cli, talk, [run("rm -r p0")])
        yield "/undo of up to 1,000 deleted files", 1000 * talk.say("/undo")
        assert not cli.git("status", "-s")
        yield "peak MiB", talk.peak_mebibytes()


def git_grep(cli: Cli, number: int) -> float:
    started = time.monotonic()
    subprocess.run(
        ["git", "grep", "-PIn", rf"work_\d+1{number}_35\("], cwd=cli.root, env=cli.env, capture_output=True
    )
    return 1000 * (time.monotonic() - started)


def session(cli: Cli, interface: str, count: int) -> Figures:
    cli.files({"a.py": source(0, 300)})
    with contextlib.closing(Conversation(cli, interface)) as talk:
        fresh = talk.opening_seconds
        yield (
            "one of the last steps",
            statistics.median(steps(cli, talk, [read("a.py", n + 1, n + 9) for n in range(count)])[-20:]),
        )
    log = max(cli.state.glob("projects/*/sessions/*"), key=os.path.getmtime)
    with contextlib.closing(Conversation(cli, interface, resume=log.stem)) as talk:
        yield "resume, beyond start-up", 1000 * (talk.opening_seconds - fresh)
        cli.server.script("Ready.", "The summary.")
        talk.say("Hello")
        yield "/compact", 1000 * talk.say("/compact")


def stream(cli: Cli, interface: str, size: int) -> Figures:
    text = source(1, size // 50)[:size]
    with contextlib.closing(Conversation(cli, interface)) as talk:
        steps(cli, talk, [run("true")])
        cli.server.script(Reply(f"<narration>{text}</narration>" + finish(), chunk=32))
        yield "narration in 32-byte chunks", 1000 * talk.say("Go")


def large_file(cli: Cli, interface: str, size: int) -> Figures:
    text = source(2, size // 50)[:size].rpartition("def ")[0]
    cli.files({"big.py": text})
    with contextlib.closing(Conversation(cli, interface)) as talk:
        yield (
            "EDIT_FILE",
            statistics.median(steps(cli, talk, [edit("big.py", f"* {n}000 +", "-") for n in range(1, 6)])),
        )
        yield (
            "WRITE_FILE of a tenth of it",
            steps(cli, talk, [write(f"{interface}.txt", text[: size // 10])])[0],
        )
        steps(cli, talk, [run("sed -i s/return/yield/ big.py")])
        yield "/diff of every fourth line", 1000 * talk.say("/diff")
        yield "/undo", 1000 * talk.say("/undo")


def huge_file(cli: Cli, interface: str, size: int) -> Figures:
    if not (path := cli.root / "huge.log").exists():
        with path.open("wb") as file:
            file.writelines(itertools.repeat((b"x" * 99 + b"\n") * 10_000, size // 1_000_000))
    with contextlib.closing(Conversation(cli, interface)) as talk:
        yield (
            "READ_FILE of its last lines",
            steps(cli, talk, [read("huge.log", size // 100 - 9, size // 100)])[0],
        )
        yield "peak MiB", talk.peak_mebibytes()


SCENARIOS: dict[str, tuple[Callable[[Cli, str, int], Figures], str, tuple[int, ...]]] = {
    "tree": (tree, "files", (20, 17_000, 170_000)),
    "session": (session, "steps", (100, 1000)),
    "stream": (stream, "B reply", (100_000, 1_000_000)),
    "large-file": (large_file, "B file", (500_000, 5_000_000)),
    "huge-file": (huge_file, "B log", (200_000_000, 2_000_000_000)),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(SCENARIOS), default=list(SCENARIOS))
    parser.add_argument("--interface", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--usual", action="store_true", help="leave out the largest size")
    arguments = parser.parse_args()
    print(
        f"| Size | Milliseconds | {' | '.join(arguments.interface)} |\n|---|---|{'--:|' * len(arguments.interface)}"
    )
    for scenario, unit, sizes in (SCENARIOS[name] for name in arguments.only):
        for size in sizes[:-1] if arguments.usual else sizes:
            with project() as cli:
                columns = [dict(scenario(cli, interface, size)) for interface in arguments.interface]
            for name in columns[0]:
                print(
                    f"| {size:,} {unit} | {name} | {' | '.join(f'{c[name]:,.0f}' for c in columns)} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
