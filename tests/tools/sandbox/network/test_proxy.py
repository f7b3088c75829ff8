"""The proxy. Every connection that is let through ends at a listener of the test's own."""

import asyncio
import re
import socket
import threading

import pytest

from tests.support.shell import CONFINED, python
from tests.tools.sandbox.network.servers import through_proxy
from tools.base.errors import ToolError

on_one_back_end = pytest.mark.parametrize("shell", CONFINED[-1:], indirect=True)


class User:
    def __init__(self, allows, seconds=0):
        self.asked, self._allows, self._seconds = [], allows, seconds

    async def __call__(self, grant):
        self.asked.append(str(grant))
        await asyncio.sleep(self._seconds)
        if not self._allows:
            raise ToolError("The user declined this.")
        return (grant,)


@pytest.fixture
def names(monkeypatch):
    """Every name leads to loopback, and no resolver is asked. The list has those that were looked up."""
    looked_up, real = [], socket.getaddrinfo

    def look_up(host, *arguments, **options):
        looked_up.append(host)
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return looked_up


def test_one_question_serves_a_command_and_is_off_its_clock(shell, web):
    user = User(allows=True, seconds=2.2)
    plain = through_proxy(f"{web.url}/a?b=c")
    tunnelled = through_proxy("--proxytunnel", web.url)
    upload = f"head -c 3000000 /dev/zero | {through_proxy('--data-binary @-', web.url)}"
    output = shell.ok(f"{plain} & {tunnelled} & wait; {upload}", connect=user, timeout=2)
    assert output == "served 0 bytes\n" * 2 + "served 3000000 bytes\n"
    assert user.asked == [f"port:{web.port}"]
    assert "GET /a?b=c HTTP/1.1" in [line for line, _ in web.heard]
    assert not [name for _, headers in web.heard for name in headers if "proxy" in name.lower()]


def test_a_refusal_is_asked_once_and_names_its_remedy(shell, web, names):
    user, url = User(allows=False), f"http://app.test:{web.port}"
    result = shell.run(
        f"curl -sS {url}; git ls-remote {url}/a.git; curl -sS --proxytunnel {url}", connect=user
    )
    assert result.exit_status and len(re.findall(r"\b403\b", result.output)) == 2
    assert user.asked == ["host:app.test"] and not web.heard and not names
    (note,) = result.notes
    assert f"app.test:{web.port}" in note and "declined" in note and "--allow host:app.test" in note

    unanswered = shell.run(f"curl -sS --max-time 0.3 {url}", connect=User(allows=True, seconds=60))
    assert "ended before the user had answered" in unanswered.notes[0]
    assert "400" in shell.ok("curl -si $HTTP_PROXY/page")
    assert shell.ok(f"curl -sS {url}", allow=f"host:*.other.test, host:app.test, port:{web.port}")
    assert names == ["app.test"] and len(web.heard) == 1


@pytest.mark.parametrize("host", ["mirror.test", "localhost"])
def test_registries_opens_the_users_mirror(shell, web, names, host):
    mirror = f"http://{host}:{web.port}"
    (shell.home / ".npmrc").write_text(f"registry={mirror}/\n")
    user = User(allows=True)
    assert shell.ok(through_proxy(mirror), connect=user) == "served 0 bytes\n"
    assert user.asked == ["registries"]
    assert shell.run(f"curl -fsS {mirror}").exit_status
    assert shell.ok(f"curl -fsS {mirror}", allow="registries") == "served 0 bytes\n"


@on_one_back_end
def test_the_users_own_proxy_is_used(shell, web, other, names, monkeypatch):
    for name in ("HTTP_PROXY", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:pass%20word@127.0.0.1:{web.port}")
    monkeypatch.setenv("NO_PROXY", ".inside.test")
    (shell.home / ".npmrc").write_text("registry=http://far.test/\n@a:registry=http://near.test/\n")
    line = (
        f"curl -sS far.test/a; curl -sS --proxytunnel near.test/b; curl -sS a.inside.test:{other.port}/c; env"
    )
    output = shell.ok(line, allow=f"registries, host:*.inside.test, port:{other.port}")
    assert output.count("served 0 bytes") == 3 and str(web.port) not in output
    passed = ["GET http://far.test/a HTTP/1.1", "CONNECT near.test:80 HTTP/1.1", "GET /b HTTP/1.1"]
    assert [line for line, _ in web.heard] == passed
    assert web.heard[1][1]["Proxy-Authorization"] == "Basic bWU6cGFzcyB3b3Jk"
    assert [line for line, _ in other.heard] == ["GET /c HTTP/1.1"]


def test_a_jobs_grants_are_its_own(shell, web, other):
    user = User(allows=True)
    calls = f"curl -sS {web.url}; {through_proxy(other.url)}"
    shell.job(
        f"echo $HTTP_PROXY > proxy; echo up; read; {calls}; read", allow=f"port:{web.port}", connect=user
    )
    for line in (f"curl -fsS {web.url}", through_proxy("-f -x $(cat proxy)", web.url)):
        assert shell.run(line).exit_status
    assert not web.heard
    report = shell.wait(shell.jobs.type(1, ""))
    while report.count("served") < 2:
        assert "running" in report and "curl:" not in report
        report += shell.wait(shell.jobs.output(1, wait=5))
    assert user.asked == [f"port:{other.port}"]


def test_plan_mode_asks_and_the_whole_network_needs_no_proxy(shell, web):
    user = User(allows=False)
    assert shell.run(through_proxy("-f", web.url), read_only=True, connect=user).exit_status
    assert user.asked and not web.heard
    assert shell.ok('echo "$HTTP_PROXY"', network=True) == "\n"
    fetch = python(f"import urllib.request as u; print(u.urlopen('{web.url}').status)")
    assert shell.ok(fetch, network=True) == "200\n"


@on_one_back_end
def test_a_socks_proxy_of_the_users_is_used(shell, names, monkeypatch):
    heard = []

    def serve():
        with server.accept()[0] as client:
            for answer in (b"\5\2", b"\1\0", b"\5\0\0\1" + bytes(6), b"HTTP/1.0 200 OK\r\n\r\nserved"):
                heard.append(client.recv(4096))
                client.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://me:word@127.0.0.1:{server.getsockname()[1]}")
        (shell.home / ".npmrc").write_text("registry=http://far.test/\n")
        assert shell.ok("curl -sS far.test/a", allow="registries") == "served"
    assert heard[1:3] == [b"\1\2me\4word", b"\5\1\0\3\x08far.test\0\x50"] and heard[3].startswith(b"GET /a ")


@on_one_back_end
def test_a_command_that_only_looks_has_no_proxy(shell):
    look = "grep -ac HTTP_PROXY= /proc/self/environ"
    assert "HTTP_PROXY" in shell.ok("env", read_only=True, allow="registries")
    assert shell.run(look, read_only=True, allow="registries").output == "0\n"
