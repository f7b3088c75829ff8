"""The policy: whether a command may run. A pure function of its Access; asking and saving are in approvals.py."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from core.policy.allow_rules import Rule, is_covered, rules_to_offer
from core.policy.grant_words import describe
from core.policy.known_commands import installs_packages, only_installs
from tools.base.access import Access
from tools.base.grants import OUTSIDE, REGISTRIES, Grant
from tools.sandbox.base import SandboxStatus
from tools.source.shell_looking import only_looks

_NO_SANDBOX = (
    "No sandbox works here, so --yes does not run shell commands. "
    "Mend that (see --doctor), or give --sandbox off to run them unconfined."
)
_NETWORK_GRANTS = ("host", "registries", "port")
_PLAN_MODE = "Refused: in plan mode nothing can change. Answer with a plan instead."


@dataclass(frozen=True)
class Rules:
    """What the user has allowed beforehand."""

    commands: Sequence[Rule] = ()
    grants: Sequence[Grant] = ()
    network: bool = False
    jobs: Collection[int] = ()  # those that may be typed into


@dataclass(frozen=True)
class Always:
    """What the answer "always" would allow from then on."""

    commands: Sequence[Rule] = ()
    grants: Sequence[Grant] = ()
    job: int = 0
    edits: bool = False


@dataclass(frozen=True)
class Allow:
    access: Access


@dataclass(frozen=True)
class Ask:
    access: Access  # what a yes allows
    question: str
    option: str  # what would allow it where nobody can be asked; empty if nothing would
    always: Always | None = None


@dataclass(frozen=True)
class Refuse:
    reason: str
    ends_turn: bool = False


Verdict = Allow | Ask | Refuse


def decide(access: Access, mode: str, rules: Rules, sandbox: SandboxStatus) -> Verdict:
    match access.kind:
        case "read":
            return Allow(access)
        case "connection":
            return _decide_connection(access, rules)
        case "shell":
            return _decide_shell(access, mode, rules, sandbox)
        case "input":
            return _decide_input(access, mode, rules)
        case _ if mode == "plan":
            return Refuse(_PLAN_MODE)
        case "write":
            return _decide_write(access, mode)
        case "tool":
            return _decide_tool(access, mode, rules)


def labels(access: Access, sandbox: SandboxStatus) -> tuple[str, ...]:
    """What the user should know of a command at a glance."""
    if access.kind != "shell":
        return ()
    found = [str(grant) for grant in access.grants if grant != OUTSIDE]
    if access.network:
        found.append("network")
    if OUTSIDE in access.grants or not sandbox.confined:
        found.append("unconfined")
    return tuple(found)


def _decide_write(access: Access, mode: str) -> Verdict:
    if mode in ("edit", "auto"):
        return Allow(access)
    return Ask(access, "Make this change?", "--yes or --mode edit", Always(edits=True))


def _decide_tool(access: Access, mode: str, rules: Rules) -> Verdict:
    rule = ("mcp:", *access.tool)
    if mode == "auto" or rule in rules.commands:
        return Allow(access)
    return Ask(access, "Call this tool?", "--yes", Always([rule]))


def _decide_connection(asked: Access, rules: Rules) -> Verdict:
    access, lacking = _with_standing_grants(asked, rules)
    if not lacking or rules.network:
        return Allow(access)
    return Ask(access, f"Allow {describe(lacking)}?", _allow_options(lacking), Always(grants=lacking))


def _decide_input(access: Access, mode: str, rules: Rules) -> Verdict:
    """The line does whatever the job may do."""
    question = f"Type this into job {access.job}?"
    if mode == "plan" and not access.is_read_only:
        return Refuse(_PLAN_MODE)
    if OUTSIDE in access.grants:
        return Ask(access, f"{question} It runs outside the sandbox.", "")
    if mode in ("auto", "plan") or access.job in rules.jobs:
        return Allow(access)
    return Ask(access, question, "--yes", Always(job=access.job))


def _decide_shell(asked: Access, mode: str, rules: Rules, sandbox: SandboxStatus) -> Verdict:
    if not sandbox.narrow_network and any(grant.kind in _NETWORK_GRANTS for grant in asked.grants):
        asked = replace(asked, network=True)  # it is all of the network or none, and the user is asked so
    access, lacking = _with_standing_grants(replace(asked, network=asked.network or rules.network), rules)
    if OUTSIDE in asked.grants and (sandbox.confined or asked.author == "user"):
        return _decide_outside(access, mode)
    if sandbox.name == "none":
        if mode == "auto":
            return Refuse(_NO_SANDBOX, ends_turn=True)
        return Ask(access, "Run this unconfined?", "--yes --sandbox off")
    if mode == "plan":
        if not sandbox.read_only:
            question = "Run this? The sandbox cannot keep it from changing files."
            return Ask(access, question, "a --sandbox that can be read-only")
        access = replace(access, writes=())
    if access.author != "model":
        return Allow(access)
    if _only_looks(asked, sandbox):
        return Allow(replace(access, writes=()))
    access = replace(access, is_install=only_installs(access.shell))
    is_approved = mode in ("auto", "plan") or is_covered(access.shell, rules.commands)
    commands = () if is_approved else rules_to_offer(access.shell, rules.commands)
    if not is_approved and sandbox.confined and sandbox.narrow_network and installs_packages(access.shell):
        with_registries = replace(access, grants=tuple(dict.fromkeys((*access.grants, REGISTRIES))))
        access, lacking = _with_standing_grants(with_registries, rules)  # one question in place of two
    yes = "" if is_approved else "--yes "
    if access.network and not rules.network:
        also = f", and with {describe(lacking, sandbox)}" if lacking else ""
        return Ask(
            access,
            f"Run this with network access{also}?",
            f"{yes}--network {_allow_options(lacking)}".strip(),
        )
    if lacking and (sandbox.confined or not is_approved or any(grant.kind == "secrets" for grant in lacking)):
        question = f"Run this with {describe(lacking, sandbox)}?"
        return Ask(access, question, yes + _allow_options(lacking), Always(commands, lacking))
    if is_approved:
        return Allow(access)
    return Ask(access, "Run this command?", "--yes", Always(commands))


def _decide_outside(access: Access, mode: str) -> Verdict:
    if access.author == "user":
        return Allow(access)
    if mode == "plan":
        return Refuse(_PLAN_MODE)
    return Ask(access, "Run this outside the sandbox, with all of your files, credentials and network?", "")


def _only_looks(asked: Access, sandbox: SandboxStatus) -> bool:
    wants_more = asked.network or asked.grants or asked.is_job
    return sandbox.read_only and not wants_more and only_looks(asked.shell)


def _with_standing_grants(asked: Access, rules: Rules) -> tuple[Access, list[Grant]]:
    """Also returns the grants asked for that no standing one covers."""
    lacking = [
        grant
        for grant in asked.grants
        if grant != OUTSIDE and not any(standing.covers(grant) for standing in rules.grants)
    ]
    if rules.network:
        lacking = [grant for grant in lacking if grant.kind not in _NETWORK_GRANTS]
    return replace(asked, grants=tuple(dict.fromkeys((*rules.grants, *asked.grants)))), lacking


def _allow_options(grants: Sequence[Grant]) -> str:
    return " ".join(f"--allow {shlex.quote(str(grant))}" for grant in grants)
