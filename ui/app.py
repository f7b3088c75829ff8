"""From arguments to an exit status: settle the settings, then hand over to one front end.

Heavy modules are imported where they are first needed, since start-up time is mostly imports.
"""

import asyncio
import logging
import signal
import warnings
from argparse import Namespace
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from config.errors import ConfigError, require_extra
from config.loading import load_settings
from tools.base.errors import ToolError
from ui.common.safe_text import complain, prepare_streams
from ui.start import first_run
from ui.start.launch import Launch

if TYPE_CHECKING:
    from ui.common.front_end import Display
    from ui.start.keep_jobs import JobKeeper


def run(arguments: Namespace) -> int:
    if not arguments.keep_jobs:
        return _run(arguments, None)
    from ui.start.keep_jobs import JobKeeper

    keeper = JobKeeper()
    status = _run(arguments, keeper)
    keeper.stay(status)
    return status


def _run(arguments: Namespace, keeper: "JobKeeper | None") -> int:
    prepare_streams()
    logging.getLogger().addHandler(logging.NullHandler())  # libraries do not get to write on our screen
    warnings.simplefilter("ignore")
    display, reason = None, ""
    if arguments.json:
        from ui.headless.json_lines import JsonDisplay

        display = JsonDisplay()
    try:
        status = _dispatch(arguments, display, keeper)
    except (KeyboardInterrupt, asyncio.CancelledError):
        status = 130
    except BrokenPipeError:  # the reader has left, as `head` does
        return 1
    except (ConfigError, ToolError, OSError) as error:
        status = 2 if isinstance(error, ConfigError) else 1
        reason = str(error)
        complain(f"Error: {reason}")
    if display:
        display.close(status, reason)
    return status


def _dispatch(arguments: Namespace, display: "Display | None", keeper: "JobKeeper | None") -> int:
    settings = load_settings(vars(arguments))
    if arguments.login:
        if not first_run.can_ask():
            raise ConfigError("--login needs a terminal in which to ask for the key.")
        first_run.with_new_key(settings)
        return 0
    task = " ".join(arguments.task).strip()
    how = ""
    if arguments.undo and task in ("all", "skip"):
        how, task = task, ""
    alone = [name for name in ("demo", "doctor", "acp", "history", "undo") if getattr(arguments, name)]
    if len(alone) > 1:
        raise ConfigError(f"--{alone[0]} cannot be given with --{alone[1]}.")
    if alone and task:
        raise ConfigError(f"--{alone[0]} cannot be given with a task.")
    if alone and (arguments.keep_jobs or arguments.trajectory is not None):
        raise ConfigError(f"--{alone[0]} cannot be given with --keep-jobs or --trajectory.")
    if arguments.json and alone in (["doctor"], ["acp"]):
        raise ConfigError(f"--{alone[0]} has no --json form.")
    if arguments.task and not (task or how):
        raise ConfigError("The task is empty.")
    if arguments.demo:
        from ui.start.demo import play

        return _run_loop(play(settings, display))
    if arguments.doctor:
        from ui.start.doctor import examine

        return _run_loop(examine(settings, arguments.workspace))
    if arguments.acp:
        require_extra("acp", "acp")
        from ui.headless.acp_loading import load_protocol

        load_protocol()
        from ui.headless.acp_server import serve

        return _run_loop(serve(settings))
    if arguments.history:
        from ui.start.history import show_history

        return show_history(settings, arguments.workspace, as_json=arguments.json)

    if arguments.resume == "" and (display or arguments.undo or not first_run.can_ask()):
        raise ConfigError("--resume needs a session's id here. --history lists them.")
    root, resumed = None, None
    if arguments.resume or arguments.latest:
        from core.session.catalog import with_model_of
        from ui.start.history import choose_session

        root, log = choose_session(settings, arguments.workspace, arguments.resume)
        settings, resumed = with_model_of(log, settings), log.stem
    root = root or first_run.choose_workspace(arguments.workspace)
    settings = settings if arguments.undo else first_run.with_key(settings)
    launch = Launch(arguments, settings, root, display, resumed, keeper)
    if arguments.undo:
        return _run_loop(launch.undo(how))
    return _run_loop(launch.task(task, first_run.piped_input()) if task else launch.conversation())


def _run_loop(work: Coroutine[Any, Any, int]) -> int:
    """Unlike asyncio.run, this does not wait for threads at the end. A signal to end closes things in order."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    for number in (signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, task.cancel)
    try:
        return loop.run_until_complete(task)
    except KeyboardInterrupt:
        task.cancel()
        return loop.run_until_complete(task)
