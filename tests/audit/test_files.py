import copy
import json
import random

import pytest

from budgetproof import records
from budgetproof.audit.readers import read_logs
from budgetproof.vocabulary import InputError
from tests.audit.logs import SECRET, agent, audit, call, chat, fan_out, span, tool, write


def test_the_file_and_both_folders_give_the_same_run(main):
    assert audit(fan_out(main)) == audit(main.parent) == audit(main.with_suffix(""))


def test_a_folder_of_several_sessions_gives_a_run_for_each(main):
    write(fan_out(main).with_name("other.jsonl"), call("x", 5))
    assert len(read_logs([main.parent]).runs) == 2


def test_a_byte_order_mark_crlf_and_blank_lines_change_nothing(main):
    clean = audit(fan_out(main))
    main.write_bytes(b"\xef\xbb\xbf" + main.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert audit(main) == clean


def test_a_transcript_may_be_one_array(main):
    clean = audit(fan_out(main))
    main.write_text(f"[\n{','.join(main.read_text().splitlines())}\n]")
    assert audit(main) == clean


def test_damaged_lines_are_named_up_to_a_point(main):
    main.write_text(f"{SECRET}\n" * 8 + fan_out(main).read_text())
    found = audit(main)
    assert found["warnings"][0] == f"{main}: line 1: not JSON"
    assert found["warnings"][5:] == (f"{main}: 3 more lines are not JSON",)
    assert found["total_tokens"] == 12_960


@pytest.mark.parametrize(
    "content",
    [
        b"",
        SECRET.encode(),
        bytes(range(256)),
        json.dumps({"type": "user", "note": SECRET}).encode(),
        b'[\n{"span_id": "PRIVATE-TEXT',
        b"[" * 100_000,
        b"9" * 10_000,
        json.dumps(call("m", 5)).encode("utf-16"),
    ],
    ids=["empty", "prose", "binary", "other JSON", "cut off", "deep", "long number", "UTF-16"],
)
def test_a_file_that_is_no_log_is_refused_and_not_quoted(main, content):
    main.write_bytes(content)
    with pytest.raises(InputError, match="expected a Claude Code transcript") as error:
        audit(main)
    assert str(main) in str(error.value)
    assert SECRET not in str(error.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("{}\n" + "x" * 101, "line 2: longer than the limit of 100"), ("[\n" + "1,\n" * 50, "to 100")],
)
def test_input_past_the_limit_is_refused(main, monkeypatch, content, cause):
    monkeypatch.setattr(records, "LINE_LIMIT", 100)
    main.write_text(content)
    with pytest.raises(InputError, match=cause):
        audit(main)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("format", ["transcript", "trace"])
def test_a_field_of_the_wrong_shape_never_adds_tokens(main, format):
    clean = [json.loads(text) for text in fan_out(main).read_text().splitlines()]
    if format == "trace":
        clean = [
            span("A", None, 0, 9, agent("lead")),
            span("c", "A", 1, 2, chat(100, 10)),
            span("T", "A", 3, 6, tool("scout")),
            span("B", "T", 3, 6, agent("scout")),
            span("d", "B", 4, 5, chat(200, 20)),
        ]
    total, choose = audit(write(main, *clean))["total_tokens"], random.Random(0).choice
    for _ in range(200):
        spoilt = copy.deepcopy(clean)
        holder, key = choose(list(places(spoilt)))
        holder[key] = choose([None, True, -1, 1e999, 10**400, "", "a:b", [], [[]], {}, {"x": {}}])
        assert audit(write(main, *spoilt), window=10**6, spend=10**6)["total_tokens"] <= total
