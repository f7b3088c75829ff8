"""Agent Code's entry point."""

import contextlib
import gc
import os
import sys


def main() -> None:
    # Installed or not, `config`, `core`, `tools` and `ui` must be ours and never a project's.
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
    from config.arguments import parse_arguments

    arguments = parse_arguments()
    if sys.platform == "win32":
        sys.stderr.write(
            "Agent Code needs Linux or macOS. On Windows, run it in WSL or Docker: see docs/docker.md.\n"
        )
        sys.exit(2)

    gc.disable()  # start-up makes no garbage; the collector is back on once the model's SDK has loaded
    from ui.app import run

    status = run(arguments)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)  # everything is closed; this spares the teardown, and any wait for a reading thread


if __name__ == "__main__":
    main()
