import math
import sys
from contextlib import closing

import pytest

from budgetproof.subprocesses import Subprocess


def python(code):
    return closing(Subprocess([sys.executable, "-u", "-c", code]))


def test_replies_come_in_order_and_then_the_end_every_time():
    with python("print(input()); print(input())") as child:
        child.send("one")
        child.send({"two": 2})
        child.send("unanswered")
        replies = [child.receive(math.inf).strip() for _ in range(4)]
    assert replies == [b'"one"', b'{"two": 2}', b"", b""]


def test_a_process_that_does_not_read_times_out_and_is_killed():
    with python("import time; time.sleep(60)") as child:
        child.send("more than a pipe holds" * 100_000)
        with pytest.raises(TimeoutError, match=r"no answer in 0\.1 s"):
            child.receive(0.1)
    assert child.process.returncode not in (None, 0)
    assert child.receive() == b""
