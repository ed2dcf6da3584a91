"""Time and memory of `budgetproof audit` on generated transcripts.

Usage: python tests/benchmarks/audit.py [MEGABYTES...]
"""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

CALLS_PER_SUBAGENT = 40


class Session:
    """A lead that delegates again and again. Each call takes three lines of about 1.3 kB."""

    def __init__(self):
        self.serial = count()
        self.lines = self.calls = self.tokens = self.size = 0

    def write(self, file, type, message, **fields):
        serial = next(self.serial)
        record = {
            "parentUuid": f"{serial - 1:036}",
            "uuid": f"{serial:036}",
            "sessionId": "session",
            "timestamp": datetime.fromtimestamp(1_800_000_000 + serial, UTC).isoformat(),
            "type": type,
            "message": message,
        }
        self.size += file.write(json.dumps(record | fields) + "\n")
        self.lines += 1

    def call(self, file, tool):
        """Write a call that uses a tool, and return the id of that use."""
        self.calls += 1
        context, id = 20_000 + self.calls * 7_919 % 150_000, f"{self.calls:024}"
        self.tokens += context + 200
        usage = {"input_tokens": 5, "cache_read_input_tokens": context - 5, "output_tokens": 200}
        use = {
            "type": "tool_use",
            "id": f"toolu_{id}",
            "name": tool,
            "input": {"prompt": "x" * 200},
        }
        for block in ({"type": "text", "text": "word " * 100}, use):
            message = {"id": id, "content": [block], "stop_reason": "tool_use", "usage": usage}
            self.write(file, "assistant", message | {"model": "claude-sonnet-4-5"})
        return use["id"]

    def result(self, file, use, **fields):
        block = {"type": "tool_result", "tool_use_id": use, "content": "a line\n" * 250}
        self.write(file, "user", {"content": [block]}, **fields)


def generate(main, size):
    session = Session()
    folder = main.with_suffix("") / "subagents"
    folder.mkdir(parents=True)
    with main.open("w") as lead:
        while session.size < size:
            delegation = session.call(lead, "Agent")
            child = f"a{session.calls}"
            with (folder / f"agent-{child}.jsonl").open("w") as file:
                for _ in range(CALLS_PER_SUBAGENT):
                    session.result(file, session.call(file, "Read"))
            session.result(lead, delegation, toolUseResult={"agentId": child})
    return session


def measure(megabytes):
    with TemporaryDirectory() as folder:
        main = Path(folder, "session.jsonl")
        session = generate(main, megabytes * 10**6)
        command = [sys.executable, "-m", "budgetproof", "audit", main, "--json"]
        command += ["--window", "200k", "--spend", str(session.tokens)]
        command += ["--draft", main.with_suffix(".toml"), "--html", main.with_suffix(".html")]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            found = json.load(process.stdout)
            _, _, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
    assert (found["total_tokens"], found["outcome"]) == (session.tokens, "within")
    memory = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 10**6
    print(
        f"| {megabytes} MB | {session.lines:,} | {session.calls:,} | {len(found['agents']):,} "
        f"| {used.ru_utime + used.ru_stime:.1f} s | {wall:.1f} s | {memory:.0f} MB |",
        flush=True,
    )


if __name__ == "__main__":
    print("| Transcript | Lines | Calls | Agents | CPU time | Wall time | Peak memory |")
    print("|---|---|---|---|---|---|---|")
    for megabytes in map(int, sys.argv[1:] or (50, 500)):
        measure(megabytes)
