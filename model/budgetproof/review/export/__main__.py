"""Answer requests until standard input ends."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from functools import partial

from budgetproof.review.export import claims, machine, schedules, verdicts
from budgetproof.review.protocol import VERSION, Json, encode

_ANSWERS: Mapping[str, Callable[..., Json]] = {
    "version": lambda: VERSION,
    "shape": machine.shape,
    "setting": machine.setting,
    "events": machine.events,
    "lemmas": machine.lemmas,
    "prefix": schedules.prefix,
    "last": schedules.last,
    "schedule": schedules.schedule,
    "replay": schedules.replay,
    "claims": claims.statements,
    "verdicts": verdicts.verdicts,
}


def _reply(request: Json) -> str:
    try:
        value = _ANSWERS[request.pop("ask")](**request)
        frame = machine.frame_of(request.get("spare", 1), request.get("fault"))
        return encode(value, partial(machine.summand, frame))
    except Exception as error:
        return json.dumps({"error": f"{type(error).__name__}: {error}"})


def _serve() -> None:
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # What a claims file prints is no reply.
        for line in sys.stdin:
            print(_reply(json.loads(line)), file=replies, flush=True)


if __name__ == "__main__":
    _serve()
