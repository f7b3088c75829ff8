"""Namespaces of the benchmark's own: only loopback is reachable, and only its own processes exist."""

import os
import shutil
import sys
from contextlib import suppress

import psutil

_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]


def is_isolated() -> bool:
    interfaces = [name for name, state in psutil.net_if_stats().items() if state.isup]
    return os.getpid() == 1 and interfaces == ["lo"]


def restart_isolated() -> None:
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not (ip and shutil.which("unshare")):
        sys.exit("The benchmark needs Linux, with unshare (util-linux) and ip (iproute2).")
    script = '"$0" link set lo up && exec "$@"'
    os.execvp("unshare", [*_UNSHARE, "sh", "-c", script, ip, sys.executable, *sys.orig_argv[1:]])


def descendants() -> list[psutil.Process]:
    """Every process of the running product. Its daemons count too: as process 1, we adopt them."""
    return psutil.Process().children(recursive=True)


def end_descendants() -> None:
    while processes := descendants():
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, timeout=1)
