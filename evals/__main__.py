"""python -m evals: run the tasks that have no result yet, and report on all of them."""

import argparse
import sys
from pathlib import Path

from config.errors import ConfigError
from config.loading import load_settings
from config.settings import Settings
from evals import report
from evals.attempt import NotTried, run_agent
from evals.check import project, prove_check, run_check
from evals.results import Result, Results
from evals.tasks import Task, load_tasks


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m evals",
        description="Give each task to Agent Code, then run its hidden check. A stopped run resumes.",
        epilog="Exit status: 0 every task was tried, 2 usage or configuration, 3 stopped, 130 interrupted.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--only", nargs="+", action="extend", default=[], metavar="NAME", help="task names or tags")
    add("--list", action="store_true", help="list the tasks and their tags; needs no key")
    add("--fresh", action="store_true", help="forget the saved results of these tasks first")
    add("--results", type=Path, metavar="DIR", help="where results are kept (default: in the user's folder)")
    add("--timeout", type=seconds, default=900, metavar="SECONDS", help="for one task (default: %(default)s)")

    add = parser.add_argument_group("as in main.py").add_argument
    add("--model", metavar="ID")
    add("--thinking", metavar="LEVEL")
    add("--max-steps", metavar="N", default=30, help="for one task (default: %(default)s)")
    add("--max-cost", metavar="USD", default=0.5, help="for one task (default: %(default)s)")
    add("--context-budget", metavar="TOKENS")
    add("--sandbox", metavar="NAME")
    return parser.parse_args()


def seconds(text: str) -> int:
    if int(text) <= 0:
        raise argparse.ArgumentTypeError("must be above 0")
    return int(text)


def try_task(task: Task, settings: Settings, timeout: int, results: Results) -> Result:
    prove_check(task, settings)
    with project(task) as root:
        attempt = run_agent(task.prompt, root, settings, timeout, results.events_file(task))
        verdict = run_check(task, root, settings)
    result = Result(task.name, task.digest, verdict.passed, verdict.output, attempt)
    results.save(result)
    return result


def evaluate(tasks: list[Task], arguments: argparse.Namespace) -> int:
    settings = load_settings(vars(arguments))
    settings.require_key()
    results = Results(arguments.results or settings.state_dir / "evals", settings, arguments.timeout)
    if arguments.fresh:
        for task in tasks:
            results.forget(task)
    saved = {task.name: result for task in tasks if (result := results.load(task))}
    print(f"Model: {settings.model}\nResults: {results.folder}")
    print(
        f"Tasks: {len(tasks) - len(saved)} to run, {len(saved)} saved earlier\n\n{report.HEADER}", flush=True
    )
    try:
        for task in tasks:
            if task.name not in saved:
                saved[task.name] = try_task(task, settings, arguments.timeout, results)
            print(report.row(saved[task.name]), flush=True)
        return 0
    except (NotTried, KeyboardInterrupt) as stop:
        advice = "To resume there, run the same command again" + " without --fresh" * arguments.fresh
        print(f"\nStopped at {task.name}: {str(stop) or 'interrupted'}\n{advice}.", file=sys.stderr)
        return 3 if isinstance(stop, NotTried) else 130
    finally:
        print("\n" + report.totals(list(saved.values()), len(tasks)))


def main() -> int:
    arguments = parse_arguments()
    try:
        tasks = load_tasks(arguments.only)
        if not arguments.list:
            return evaluate(tasks, arguments)
    except (ConfigError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    for task in tasks:
        print(f"{task.name:<20} {' '.join(task.tags):<13} {task.prompt}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
