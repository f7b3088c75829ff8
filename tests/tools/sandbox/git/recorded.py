"""Commands with a recorder and grants, as the pipeline runs them."""

from dataclasses import replace

from tests.support.shell import shell_access
from tools.base.grants import parse_grants


class KeepsNothing:
    needs_mkdir = True

    def before(self, call):
        return True

    def outside(self, folder):
        pass


def run(shell, command, allow="", read_only=False):
    """The result also has `told`: its notes as one text."""
    recorder = KeepsNothing() if shell.open().records and not read_only else None
    access = replace(shell_access(command, read_only=read_only), grants=parse_grants(allow, shell.root))
    result = shell.wait(
        shell.terminal.run(access, timeout=60, on_output=lambda text: None, recorder=recorder)
    )
    object.__setattr__(result, "told", "\n".join(result.notes))
    return result


def ok(shell, command, allow=""):
    """The output of a command that succeeds with nothing to remark."""
    result = run(shell, command, allow)
    assert result.exit_status == 0 and not result.notes, result
    return result.output
