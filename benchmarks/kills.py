"""Kill Agent Code with signal 9 at random moments: `python -m benchmarks.kills`.

After each kill every file must be whole, the session must resume with each finished step, and undo must
give back the tree that the task began with.
"""

import argparse
import random
import re
import subprocess
import sys
import time

from benchmarks.interfaces import UNLIMITED, project
from tests.support.cli import Cli, wait_until
from tests.support.protocol import edit, run, write
from tests.support.trees import snapshot

BODY = "padding that makes a write take a while\n" * 20_000
STEPS = 60


def step(number: int) -> str:
    change = edit("big.txt", f"version {number}\n", f"version {number + 1}\n")
    other = run(f"touch shell-{number}") if number % 2 else write(f"new/{number}.txt", "whole\n")
    return f"{change}{other}"


def faults_after_kill(cli: Cli, delay: float) -> list[str]:
    cli.files({"big.txt": f"version 0\n{BODY}"})
    before = snapshot(cli.root)
    cli.server.script(*map(step, range(STEPS)))
    with cli.start("Go", *UNLIMITED, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: cli.server.requests)
        time.sleep(delay)
        process.kill()
    time.sleep(0.05)  # for a request that was on its way
    finished = cli.server.requests[-1].texts[:-1]
    faults = []
    if not re.fullmatch(r"version \d+\n", cli.text("big.txt").removesuffix(BODY)):
        faults.append("the edited file is damaged")
    if any(path.read_text() != "whole\n" for path in cli.root.glob("new/*.txt")):
        faults.append("a new file is damaged")

    last_result = cli.server.requests[-1].last
    cli.server.queue[:] = ["Resumed"]
    cli("--continue", "Go on")
    resumed = cli.server.requests[-1].texts
    if (
        resumed[: len(finished)] != finished
        or not resumed[len(finished)].startswith(last_result)
        or cli.server.refusals
    ):
        faults.append("a finished step is lost")
    report = cli("--undo", status=None).all
    if snapshot(cli.root) != before:
        faults.append(f"undo did not give the tree back: {report}")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.kills", description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng, failed = random.Random(arguments.seed), 0
    for number in range(arguments.kills):
        with project() as cli:
            if faults := faults_after_kill(cli, rng.uniform(0, 0.5)):
                failed += 1
                print(f"Kill {number}: {'; '.join(faults)}", flush=True)
    print(f"{arguments.kills} kills, {failed} with a fault")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
