"""A solver process, run as a script: one JSON string of SMT-LIB in for each JSON string out."""

import ctypes
import faulthandler
import json
import os
import signal
import sys
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

_PR_SET_PDEATHSIG = 1
_LONGEST_WAIT = 1e6
"""`faulthandler` refuses a time that is far longer."""


def _z3() -> Callable[[str], str]:
    import z3

    context = z3.Context()

    def run(script: str) -> str:
        nonlocal context
        if script.startswith("(reset)"):
            context = z3.Context()  # So that no earlier problem has a bearing on the answer.
        return str(z3.Z3_eval_smtlib2_string(context.ref(), script))

    return run


def _cvc5(seconds: float) -> Callable[[str], str]:
    """cvc5 keeps Python's lock while it works, so `_read` cannot end it.

    Linux kills it when the thread that started it ends, which is the only one that asks it.
    Elsewhere it ends a second after its parent would have stopped waiting.
    """
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    import cvc5

    def run(script: str) -> str:
        faulthandler.dump_traceback_later(min(seconds + 1, _LONGEST_WAIT), exit=True)
        terms = cvc5.TermManager()
        solver, symbols = cvc5.Solver(terms), cvc5.SymbolManager(terms)
        solver.setOption("incremental", "false")
        parser = cvc5.InputParser(solver, symbols)
        parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "obligation")
        output = ""
        while not (command := parser.nextCommand()).isNull():
            output += command.invoke(solver, symbols)
        return output

    return run


def _read(requests: "SimpleQueue[str]") -> None:
    """Input ends when the parent does, however it does. Then so does this process."""
    for line in sys.stdin:
        requests.put(json.loads(line))
    os._exit(0)


def _serve(backend: str, seconds: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests: SimpleQueue[str] = SimpleQueue()
    Thread(target=_read, args=(requests,), daemon=True).start()
    run = _cvc5(seconds) if backend == "cvc5" else _z3()
    while True:
        try:
            answer = run(requests.get())
        except Exception as error:
            answer = f"(error {error})"
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1], float(sys.argv[2]))
