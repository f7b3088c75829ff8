"""The commands whose arguments are understood well enough for one rule to allow many uses of them."""

import re

from tools.source.shell_looking import is_looking
from tools.source.shell_syntax import plain_commands

Words = tuple[str, ...]

# Test runners, checkers and builders. They run the project's code, so it is all one how they are started.
_SCRIPT = r"(test|lint|build|check|typecheck|type-check|format)(:[\w:-]+)?"
_TOOL = re.compile(
    rf"""(pytest|unittest|tox|nox|manage\.py\ test|mypy|pyright|ruff|flake8|pylint|black|isort
    |jest|vitest|mocha|playwright\ test|node\ --test|tsc|eslint|prettier|(npm|pnpm|yarn|bun)\ (test|run\ {_SCRIPT})
    |cargo\ (test|nextest\ run|build|check|clippy|fmt)|go\ (test|build|vet)|(deno|dotnet|swift|mix)\ test
    |rspec|rubocop|phpunit|ctest)(?=\ |$)""",
    re.VERBOSE,
)
# Their arguments that delete, write to a named place, or name another program to run.
_UNSAFE_FOR_TOOLS = re.compile(
    r"""--basetemp | ^(--)?clean$ | ^exec$ | ^-o$ | ^-[a-z]*u$ | ^--?(exec|toolexec|vettool)\b
    | ^--(update|snapshot-update|unsafe-fixes|script-shell|node-options|prefix|pastebin|config=?$|config=.*=)
    | ^--?(out|junit-?xml|log-file|debug=|target-dir|[\w.-]*(profile=|[dD]irectory|report=\w+:))""",
    re.VERBOSE,
)
_LAUNCHER = re.compile(
    r"""(uv\ run(\ (-q|--quiet|--frozen|--locked|--offline|--no-sync|--all-extras|--(extra|group)[\ =][\w-]+))*
    |(poetry|pdm|pipenv|hatch)\ run|(bundle|pnpm|npm|yarn)\ exec|npx(\ --no-install)?|bunx|timeout\ \d+[sm]?
    |(pnpm|yarn)(?=\ (jest|vitest|mocha|playwright|tsc|eslint|prettier)\b)
    |coverage\ run\ -m|python[\d.]*(\ -[BIu]|\ -[WX]\ ?\w+)*(\ -m|(?=\ manage\.py)))(\ --)?(?=\ )""",
    re.VERBOSE,
)
_SAME_TOOL: dict[Words, Words] = {
    (manager, "run", "test"): (manager, "test") for manager in ("npm", "pnpm", "yarn")
}

# Variables that pick a program, a library or further arguments.
_UNSAFE_VARIABLE = re.compile(
    r"(LD_|DYLD_|GIT_|BASH|NPM_CONFIG_|UV_)\w*|\w*(OPTS|OPTIONS|FLAGS|WRAPPER|RUNNER|SHELL)"
    r"|PATH|ENV|HOME|TMPDIR|IFS|CC|CXX|RUSTC",
    re.IGNORECASE,
)
_PLAIN_VALUE = re.compile(r"([\w.][\w.,=:*-]*(/[\w.:-]+)*)?")

# Other commands, each with the form of a harmless further argument. The words of a message count as names.
_NAME = r"[^-].*"
_FURTHER_ARGUMENTS: dict[Words, str] = {
    ("git", "add"): rf"{_NAME}|--|-[AuNv]|--(all|update)",
    ("git", "commit"): rf"{_NAME}|--|-[aqsv]*m?|--(all|quiet|signoff|allow-empty|message(=.*)?)",
    ("git", "checkout", "-b"): _NAME,
    ("git", "switch"): rf"{_NAME}|-[cq]?|--create",
    ("git", "fetch"): r"\w[\w./-]*|-[qv]|--(all|tags)",
    ("git", "stash", "push"): rf"{_NAME}|--|-[mqu]",
    ("mkdir",): rf"{_NAME}|-[pv]+",
    ("touch",): _NAME,
    **{
        (manager, verb): rf"{_NAME}|-[DE]|--(save-dev|save-exact|dev|frozen-lockfile|no-audit|no-fund)"
        for manager in ("npm", "pnpm", "yarn")
        for verb in ("install", "add")
    },
    **{(*pip, "install"): rf"{_NAME}|-[eqr]|--quiet" for pip in (("pip",), ("pip3",), ("uv", "pip"))},
    ("uv", "add"): rf"{_NAME}|--(dev|group)",
    ("cargo", "add"): rf"{_NAME}|--(dev|features)",
    **{("make", target): r"-j\d*|\d+|-[ks]" for target in ("test", "check", "lint", "build", "all")},
}

# A request that only reads from a server on the loopback, and prints the answer.
_LOCAL_REQUEST = re.compile(
    r"""curl(\ (-[fiIsSv]+|--(fail|silent|head|retry-connrefused)|(-m|--max-time|--retry|--retry-delay)\ \d+
    |-o\ /dev/null|-w\ (%\{\w+\}|\\n|[\w:=])+|(https?://)?(localhost|127\.0\.0\.1)(:\d+)?(/\S*)?))+""",
    re.VERBOSE,
)
_INSTALLER = re.compile(
    r"""((npm|pnpm|yarn|bun)\ (install|i|ci|add)|(uv\ )?pip3?\ install|uv\ (add|sync)|(poetry|pdm)\ (add|install)
    |cargo\ (add|fetch)|go\ (get|mod\ (download|tidy))|(bundle|composer)\ install)(?=\ |$)""",
    re.VERBOSE,
)


def installs_packages(line: str) -> bool:
    """Whether a part of the line is there to fetch from the package registries."""
    return any(_installs(command.words) for command in plain_commands(line))


def only_installs(line: str) -> bool:
    """Whether the line installs packages, and its other parts only look."""
    acting = [command.words for command in plain_commands(line) if not is_looking(command.words)]
    return bool(acting) and all(map(_installs, acting))


def tool_of(words: Words) -> Words:
    """The test runner, checker or builder that these words run in a harmless way: `pytest`, `npm test`."""
    words = _without_launchers(words)
    name = _leading(_TOOL, words)
    if any(_UNSAFE_FOR_TOOLS.search(argument) for argument in words[len(name) :]):
        return ()
    return _SAME_TOOL.get(name, name)


def is_harmless_variable(assignment: str) -> bool:
    name, _, value = assignment.partition("=")
    return not _UNSAFE_VARIABLE.fullmatch(name) and bool(_PLAIN_VALUE.fullmatch(value)) and ".." not in value


def harmless_prefix(words: Words) -> Words:
    """The start of these words that stands for all harmless uses of the command, if this is one of them."""
    if is_looking(words):
        return _looking_prefix(words)
    if _LOCAL_REQUEST.fullmatch(_joined(words)):
        return ("curl", "localhost")
    for prefix, form in _FURTHER_ARGUMENTS.items():
        further = words[len(prefix) :]
        if words[: len(prefix)] == prefix and all(re.fullmatch(form, word, re.DOTALL) for word in further):
            return prefix
    return ()


def _installs(words: Words) -> bool:
    return bool(_leading(_INSTALLER, _without_launchers(words)))


def _looking_prefix(words: Words) -> Words:
    """A rule also allows its own words, so a prefix must itself only look: `git stash` does not."""
    prefixes = (words[:length] for length in range(1, len(words) + 1))
    return next(prefix for prefix in prefixes if is_looking(prefix))


def _without_launchers(words: Words) -> Words:
    while True:
        words = (words[0].rpartition("/")[2], *words[1:])
        launcher = _leading(_LAUNCHER, words)
        if not 0 < len(launcher) < len(words):
            return words
        words = words[len(launcher) :]


def _leading(pattern: re.Pattern[str], words: Words) -> Words:
    """The first words, as far as the pattern matches them when they are joined by spaces."""
    match = pattern.match(_joined(words))
    return words[: len(match[0].split(" "))] if match else ()


def _joined(words: Words) -> str:
    return " ".join(word.replace(" ", "_") for word in words)
