"""`budgetproof serve` as a process of its own, between real clients and the stand-in provider."""

import asyncio
import json
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest

from budgetproof.books.sql import SharedBooks
from tests.guards.clients import MODELS, ask_async, client, design_of, request
from tests.guards.standin import ENGLISH

httpx = pytest.importorskip("httpx")

NODE = Path(__file__).with_name("node")
DESIGN = design_of(
    "window = 50_000",
    'count = 2\nspend = "$0.04"\nreturns = 100',
    spend='"$0.1"',
    more='[accounts]\nspend = "$0.15"\nper = "month"',
)
CHAT = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello."}]}


def serve_command(folder, upstream, *options, design=DESIGN):
    (folder / "design.toml").write_text(design)
    command = ["serve", "design.toml", "--upstream", upstream, "--port", "0", *options]
    return [sys.executable, "-m", "budgetproof", *command]


@contextmanager
def serving(folder, upstream, *options):
    with (folder / "log").open("a") as log:
        command = serve_command(folder, upstream, *options)
        process = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True
        )
    with process:
        try:
            url = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=url, trust_env=False, verify=False, timeout=30) as http:
                assert http.get("/healthz").status_code == 200
                yield SimpleNamespace(url=url, http=http, process=process, folder=folder)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def running(served, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("gateway"), served.url) as gateway:
        yield gateway


@pytest.fixture
def gateway(running, provider, request):
    """Each test has an account of its own."""
    running.account = request.node.name
    running.headers = {"x-budgetproof-account": running.account}
    running.http.headers.update(running.headers)
    return running


def books_of(gateway):
    books = SharedBooks(f"sqlite:///{gateway.folder}/design.books.db", 30)
    books.close()
    return books.state


def spent(gateway):
    """Once nothing is in flight."""
    for _ in range(400):
        account = books_of(gateway).machine.accounts[f"account {gateway.account!r}"]
        if not account.reserved_subtree:
            return Decimal(account.settled_subtree) / 10**12
        time.sleep(0.05)
    raise AssertionError("a call was never settled")


def post(gateway, headers=(), **body):
    return gateway.http.post("/v1/chat/completions", json=CHAT | body, headers=dict(headers))


@pytest.mark.parametrize("api", MODELS)
def test_a_client_is_metered_and_then_refused_in_its_own_terms(gateway, provider, api):
    sdk, provider.output = client(api, gateway.url, headers=gateway.headers), 2_000
    with pytest.raises(Exception, match=r"budgetproof: lead.* spend of \$0\.10") as caught:
        while True:
            request(api, sdk, ENGLISH)
            list(request(api, sdk, ENGLISH, stream=True))
    assert (getattr(caught.value, "status_code", None) or caught.value.code) == 402
    assert Decimal("0.07") < spent(gateway) == provider.dollars <= Decimal("0.1")
    headers = provider.calls[0].headers
    assert "dummy" in str(headers.values())
    assert not any(name.startswith("x-budgetproof") for name in headers)


@pytest.mark.parametrize(
    ("api", "words"),
    [
        ("chat", "context_length_exceeded"),
        ("responses", "context_length_exceeded"),
        ("messages", r"prompt is too long: \d+ tokens > 50000 maximum"),
        ("gemini", "exceeds the maximum number of tokens allowed"),
    ],
)
def test_an_overflow_looks_like_the_providers(gateway, api, words):
    with pytest.raises(Exception, match=f"400.*{words}"):
        request(api, client(api, gateway.url, headers=gateway.headers), ENGLISH * 3_000)


def test_an_account_is_limited_over_its_runs(gateway, provider):
    provider.output = 2_000
    statuses = [post(gateway, {"x-budgetproof-run": str(n)}).status_code for n in range(9)]
    assert statuses == [200] * 7 + [402] * 2


@pytest.mark.parametrize(
    ("root", "child"),
    [
        ({"x-budgetproof-run": "r"}, lambda n: {"x-budgetproof-agent": f"lead/child:{n}"}),
        (
            {"x-claude-code-session-id": "s"},
            lambda n: {"x-claude-code-agent-id": f"a{n}", "x-claude-code-agent-type": "Explore"},
        ),
        (
            {"session-id": "s", "thread-id": "s"},
            lambda n: {"thread-id": f"t{n}", "x-codex-parent-thread-id": "s"},
        ),
    ],
    ids=["ours", "claude-code", "codex"],
)
def test_headers_say_which_agent_calls(gateway, provider, root, child):
    provider.output = 2_000
    first, again, second, third = (post(gateway, root | child(n)) for n in (1, 1, 2, 3))
    assert [each.status_code for each in (first, again, second, third)] == [200, 402, 200, 402]
    assert "spend of $0.04" in again.text
    assert "has started its 2 of child" in third.text
    assert post(gateway, root).status_code == 200


def test_a_stream_is_not_held_back_and_is_settled_when_its_client_leaves(gateway, provider):
    provider.pause = 600
    with gateway.http.stream("POST", "/v1/chat/completions", json=CHAT | {"stream": True}) as reply:
        assert "Done." in next(reply.iter_lines())
    assert spent(gateway) > Decimal("0.02")


def test_a_call_is_settled_when_its_client_leaves_before_any_answer(gateway, provider):
    provider.together = 2
    with pytest.raises(httpx.ReadTimeout):
        gateway.http.post("/v1/chat/completions", json=CHAT, timeout=1)
    assert spent(gateway) > Decimal("0.02")
    provider.together = 0


def test_the_providers_errors_are_passed_on_but_its_redirects_are_not(gateway, provider):
    provider.trouble += [429, 307]
    assert [post(gateway).status_code for _ in range(2)] == [429, 421]
    assert spent(gateway) == 0


def test_a_poll_settles_a_background_response(gateway, provider):
    sdk = client("responses", gateway.url, headers=gateway.headers)
    queued = request("responses", sdk, "Hello.", background=True)
    assert sdk.responses.retrieve(queued.id).status == "completed"
    assert spent(gateway) == provider.dollars


@pytest.mark.parametrize(
    ("path", "headers", "body", "status"),
    [
        ("/v1/images/generations", {}, {}, 403),
        ("/v1/messages/batches", {}, {}, 403),
        ("/v1/never-heard-of", {}, {}, 403),
        ("/v1/%2e%2e/chat/completions", {}, CHAT, 400),
        ("/v1/chat/completions", {}, [], 400),
        ("/v1/chat/completions", {}, CHAT | {"model": "house-model"}, 402),
        ("/v1/chat/completions", {"x-budgetproof-agent": "lead/chlid:1"}, CHAT, 400),
        ("/v1/chat/completions", {"x-budgetproof-run": "r" * 201}, CHAT, 431),
        ("/v1/chat/completions", {"x-other": "r" * 9_000}, CHAT, 431),
        ("/v1/chat/completions", {"content-encoding": "gzip"}, CHAT, 415),
        ("/v1/chat/completions", {"origin": "http://localhost"}, CHAT, 403),
    ],
)
def test_what_is_refused_is_not_passed_on(gateway, provider, path, headers, body, status):
    reply = gateway.http.post(path, json=body, headers=headers)
    assert (reply.status_code, reply.headers["x-should-retry"]) == (status, "false")
    assert reply.json()["error"]["message"].startswith("budgetproof: ")
    assert not provider.paths


def test_a_large_body_is_refused_before_it_is_read(gateway):
    with socket.create_connection(("127.0.0.1", gateway.http.base_url.port), 30) as connection:
        connection.sendall(
            b"POST /v1/messages HTTP/1.1\r\nhost: x\r\ncontent-length: 40000000\r\n\r\n"
        )
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_headers_stay_text_and_keys_are_kept_nowhere(gateway):
    name = "'); DROP TABLE budgetproof_entries; -- %s \x1b[2J é"
    headers = {"x-budgetproof-run": name.encode(), "authorization": "Bearer sk-hunter2"}
    for path in ("/v1/chat/completions", "/v1/batches"):
        gateway.http.post(f"{path}?key=hunter2", json=CHAT, headers=headers)
    assert any(repr(name) in agent for agent in books_of(gateway).seats)
    kept = b"".join(file.read_bytes() for file in gateway.folder.iterdir())
    assert not any(secret in kept for secret in (b"hunter2", b"Hello."))
    assert b"\x1b" not in (gateway.folder / "log").read_bytes()


def test_two_gateways_keep_one_limit_and_sigterm_lets_a_call_settle(provider, tmp_path, url):
    async def spend(gateway):
        sdk = client("messages", gateway.url, sync=False)
        with suppress(Exception):
            while True:
                await ask_async("messages", sdk, ENGLISH * 100)

    async def both():
        await asyncio.gather(*(spend(each) for each in (first, second) for _ in range(4)))

    with (
        serving(tmp_path, provider.url, "--books", url) as first,
        serving(tmp_path, provider.url, "--books", url, "--token", "let me in") as second,
    ):
        assert post(second).status_code == 401
        options = {"x-budgetproof-token": "let me in"}
        provider.together = 2
        with ThreadPoolExecutor() as pool:
            held = pool.submit(post, second, options)
            while not provider.flying:
                time.sleep(0.01)
            second.process.send_signal(signal.SIGTERM)
            time.sleep(0.3)
            assert (post(first).status_code, held.result().status_code) == (200, 200)
        assert second.process.wait(30) == 0
        with serving(tmp_path, provider.url, "--books", url) as second:
            asyncio.run(both())
    books = SharedBooks(url, 30).state
    assert Decimal("0.08") < provider.dollars <= Decimal("0.1")
    assert books.seats["lead['']"].dollars == provider.dollars * 10**12


@pytest.mark.parametrize(
    ("options", "design", "message"),
    [
        (["--host", "0.0.0.0"], DESIGN, "is not loopback, so it needs BUDGETPROOF_TOKEN"),
        ([], design_of("slots = 3"), "agents.lead.slots: a gateway cannot keep it"),
        (["--upstream", "localhost:1"], DESIGN, "--upstream must be a URL"),
    ],
    ids=["host", "slots", "upstream"],
)
def test_it_refuses_to_start(provider, tmp_path, options, design, message):
    command = serve_command(tmp_path, provider.url, *options, design=design)
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.services
@pytest.mark.skipif(
    not (NODE / "node_modules").is_dir(), reason="needs `npm install` in tests/gateway/node"
)
def test_a_node_client_with_two_subagents_is_held_to_its_design(provider, tmp_path):
    with serving(tmp_path, provider.url) as gateway:
        told = json.loads(subprocess.check_output(["node", NODE / "agent.js", gateway.url]))
    for researcher in told["researchers"]:
        assert (researcher["calls"] > 2, researcher["status"]) == (True, 402)
    assert "has started its 2 of child" in told["third"]["message"]
    assert told["answer"] == "Done."
    assert {call.cap for call in provider.calls} == {2_000}
    assert Decimal("0.05") < provider.dollars <= Decimal("0.1")


def test_by_default_each_design_has_books_of_its_own(gateway):
    assert [file.name for file in gateway.folder.glob("*.db")] == ["design.books.db"]
