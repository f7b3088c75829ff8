"""Tells the model when the sandbox is the likely cause of a failure, and what to do instead."""

import os
import re
from pathlib import Path

_NO_NETWORK = re.compile(
    r"network is unreachable|name resolution|could not resolve|couldn't resolve|name or service not known"
    r"|nodename nor servname|EAI_AGAIN|ENOTFOUND|ENETUNREACH|failed to lookup address|dns error|dial (tcp|udp)"
    r"|unknown ?host|temporary failure resolving|cannot connect to proxy|failed to establish a new connection",
    re.I,
)
_REFUSED = re.compile(
    r"connection refused|ECONNREFUSED|couldn't connect to server|failed to connect to", re.I
)
_DENIED = re.compile(
    r"read-only file system|permission denied|operation not permitted|resource busy|EROFS|EACCES|EPERM|EBUSY"
    r"|no new privileges",
    re.I,
)
_GIT_SETTINGS = re.compile(r"\.git/(config|hooks)|could not (write|lock) config file|\.agentignore")
_PROJECT_FILE = re.compile(r"['\"`](/[^'\"`\n]*\.(?:toml|ini|cfg|json))['\"`]")
_MISSING = re.compile(r"(/[^\s:'\"]+)['\"]?: No such file|No such file or directory: ['\"](/[^'\"]+)")


def likely_causes(output: str, root: Path, *, network: bool, read_only: bool) -> list[str]:
    notes = []
    if not network and _NO_NETWORK.search(output):
        notes.append("The sandbox has no network. If the command needs it, ask again with network=true.")
    elif not network and _REFUSED.search(output):
        notes.append(
            "In the sandbox, localhost has only this session's jobs. "
            "For a server that runs outside it, ask again with network=true."
        )
    if _DENIED.search(output):
        notes.append(_denial(output, root, read_only))
    elif any(_is_unseen(Path(first or second), root) for first, second in _MISSING.findall(output)):
        notes.append(
            "The sandbox shows only the workspace, the system and toolchains. Ask the user for the rest."
        )
    if "not a git repository" in output and any(os.path.exists(parent / ".git") for parent in root.parents):
        notes.append(
            "The repository begins above the workspace, outside the sandbox. "
            "For git, the user must start Agent Code at the repository's root."
        )
    return notes


def _denial(output: str, root: Path, read_only: bool) -> str:
    if read_only:
        return "In plan mode the sandbox is read-only. Describe the change instead of making it."
    if any(Path(path).parent in root.parents for path in _PROJECT_FILE.findall(output)):
        return (
            "A tool looked for its settings above the workspace, which the sandbox closes. "
            "Name a settings file for it, as in `pytest -c /dev/null --rootdir . --confcutdir .`."
        )
    if _GIT_SETTINGS.search(output):
        return (
            "The sandbox keeps .agentignore and git's config and hooks read-only. "
            "Use `git -c name=value` or `git config --global` (for this session), or ask the user."
        )
    return (
        "The sandbox may be the cause: only the workspace, $TMPDIR and a private $HOME are writable, secret files "
        "are closed, and there is no sudo. Install into the project (a virtual environment, node_modules), "
        "or ask the user to run the command."
    )


def _is_unseen(path: Path, root: Path) -> bool:
    return not path.is_relative_to(root) and os.path.exists(path)
