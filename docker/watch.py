"""Runs main.py, and again whenever its source changes.

It polls, because file events do not cross every kind of Docker mount.
"""

import contextlib
import signal
import subprocess
import sys
import time
from pathlib import Path

APP = Path(__file__).resolve().parents[1]
POLL_SECONDS = 0.5
STOP_SECONDS = 5


def source_times() -> dict[Path, int]:
    times = {}
    for pattern in ("main.py", "config/**/*.py", "core/**/*.py", "tools/**/*.py", "ui/**/*.py"):
        for path in APP.glob(pattern):
            with contextlib.suppress(FileNotFoundError):
                times[path] = path.stat().st_mtime_ns
    return times


def run_until_change() -> None:
    known = source_times()
    agent = subprocess.Popen([sys.executable, APP / "main.py", *sys.argv[1:]])
    # Ctrl-C belongs to the agent while it runs, and ends the watch once it has gone.
    signal.signal(signal.SIGINT, lambda *_: agent.poll() is None or sys.exit(130))
    while source_times() == known:
        if agent.returncode is None and agent.poll() is not None:
            print(f"Agent Code ended with status {agent.returncode}. Waiting for a change.", flush=True)
        time.sleep(POLL_SECONDS)
    agent.terminate()
    try:
        agent.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        agent.kill()
        agent.wait()


if __name__ == "__main__":
    while True:
        run_until_change()
        if sys.stdin.isatty():
            subprocess.run(["stty", "sane"], check=False)
        print("\nThe source changed. Restarting.", flush=True)
