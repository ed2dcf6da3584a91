"""Small logs, written as the formats write them."""

import json
from datetime import UTC, datetime

import typer
from typer.testing import CliRunner

from budgetproof.audit.readers import read_logs
from budgetproof.audit.summary import document, summarise
from budgetproof.cli.audit import command

SECRET = "PRIVATE-TEXT"
START = 1_800_000_000


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def audit(path, *, design=None, window=None, spend=None):
    """The JSON of an audit, with its agents by id."""
    (log,) = read_logs([path]).runs
    found = document(summarise(log, design, window, spend))
    return found | {"agents": {agent["id"]: agent for agent in found["agents"]}}


def run(*arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def column(found, key):
    return {id: agent[key] for id, agent in found["agents"].items()}


def line(type, at=0, **fields):
    time = datetime.fromtimestamp(START + at, UTC).isoformat().replace("+00:00", "Z")
    return {"type": type, "sessionId": "s1", "timestamp": time, **fields}


def prompt(text=SECRET, **fields):
    return line("user", message={"role": "user", "content": text}, **fields)


def call(id, context, output=10, *blocks, stop="end_turn", model=None, **fields):
    usage = {
        "input_tokens": 1,
        "cache_creation_input_tokens": context // 2,
        "cache_read_input_tokens": context - 1 - context // 2,
        "output_tokens": output,
    }
    content = [{"type": "text", "text": SECRET}, *blocks]
    message = {"id": id, "content": content, "stop_reason": stop, "usage": usage, "model": model}
    return line("assistant", message=message, **fields)


def task(id, kind="scout", **given):
    given = {"subagent_type": kind, "description": SECRET, "prompt": SECRET, **given}
    return {"type": "tool_use", "id": id, "name": "Agent", "input": given}


def answer(tool_use, agent=None, text=SECRET, *, at=0, error=False, **details):
    block = {"type": "tool_result", "tool_use_id": tool_use, "content": text, "is_error": error}
    record = line("user", at, message={"content": [block]})
    if agent:
        record["toolUseResult"] = {"agentId": agent, "status": "completed", **details}
    return record


def subagent(main, id, *records, **meta):
    folder = main.parent / main.stem / "subagents"
    if meta:
        write(folder / f"agent-{id}.meta.json", meta)
    marked = (record | {"isSidechain": True, "agentId": id} for record in records)
    return write(folder / f"agent-{id}.jsonl", *marked)


def fan_out(main, kind="scout"):
    """A lead and two children that overlap from second 3 to 5. It bills 12,960 tokens."""
    subagent(main, "a", call("a1", 500, 20, at=2), call("a2", 900, 100, at=4))
    subagent(main, "b", call("b1", 600, 20, at=3), call("b2", 3_000, 200, at=6))
    return write(
        main,
        prompt(),
        call("m1", 2_000, 50, task("ta", kind), task("tb", kind), at=1),
        answer("ta", "a", at=5),
        answer("tb", "b", at=7),
        call("m2", 2_500, 30, at=8),
        call("m3", 2_990, 50, at=9),
    )


def span(id, parent, start, end, attributes=(), name=SECRET, trace="t1"):
    return {
        "trace_id": trace,
        "span_id": id,
        "parent_span_id": parent,
        "name": name,
        "start_time": (START + start) * 10**9,
        "end_time": (START + end) * 10**9,
        "attributes": dict(attributes),
    }


def usage(context, output):
    return {"gen_ai.usage.input_tokens": context, "gen_ai.usage.output_tokens": output}


def agent(name, *used):
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    return attributes | (usage(*used) if used else {})


def chat(*used):
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": SECRET}
    return attributes | (usage(*used) if used else {})


def tool(name, result=SECRET):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.result": result,
    }


def meta(id, parent=None, **more):
    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": parent, "agent_role": "explorer"}}}
    return line("session_meta", payload={"id": id, "source": spawn if parent else "cli", **more})


def event(type, at=0, **payload):
    return line("event_msg", at, payload={"type": type, **payload})


def counts(total, last, at=0, **more):
    def tokens(sent, generated):
        return {"input_tokens": sent, "cached_input_tokens": 0, "output_tokens": generated, **more}

    info = {"total_token_usage": tokens(*total), "last_token_usage": tokens(*last)}
    return event("token_count", at, info=info | {"model_context_window": 1_000})


def gemini(id, sent, generated, thoughts, **more):
    tokens = {"input": sent, "output": generated, "thoughts": thoughts}
    return {"id": id, "type": "gemini", "tokens": tokens, **more}


def observation(id, parent, type, start, end, **details):
    return {
        "id": id,
        "traceId": "t",
        "parentObservationId": parent,
        "type": type,
        "name": id,
        "startTime": START + start,
        "endTime": START + end,
        "usageDetails": details,
    }
