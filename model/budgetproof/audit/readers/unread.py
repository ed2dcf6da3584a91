"""Formats that are not read, so that a refusal can name them and say what to do."""

from pathlib import Path

from budgetproof.audit.readers.records import table, tables

_AS_OTLP = "export it as OTLP JSON"
_SIGNATURES = {
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    b"\xfd7zXZ": "compressed with xz; unpack it first",
    b"BZh": "compressed with bzip2; unpack it first",
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"PAR1": "a Parquet file; export it as JSON",
    b"SQLite format": "an SQLite database; export the run as JSON",
    b"\xff\xfe": "saved as UTF-16; save it as UTF-8",
    b"\xfe\xff": "saved as UTF-16; save it as UTF-8",
}


def by_bytes(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(16)
    return next((what for mark, what in _SIGNATURES.items() if start.startswith(mark)), None)


def by_record(record: object) -> str | None:
    fields = table(record)
    if any("traceID" in each for each in [fields, *tables(fields.get("data"))[:1]]):
        return f"a Jaeger trace; {_AS_OTLP}"
    if "traceId" in fields and "localEndpoint" in fields:
        return f"a Zipkin trace; {_AS_OTLP}"
    if "run_type" in fields and "trace_id" in fields:
        return f"a LangSmith run; {_AS_OTLP}"
    if fields.get("type") == "thread.started":
        return "the output of `codex exec --json`, which has no single calls; give the rollout"
    if fields.get("type") == "result" and "num_turns" in fields:
        return "only the result of `claude -p`; run it with `--output-format stream-json`"
    return None
