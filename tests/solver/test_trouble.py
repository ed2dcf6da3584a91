"""A solver that times out, is interrupted or dies never gives a verdict, and leaves nothing."""

import _thread
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from budgetproof.solver import GaveUpError, Solvers, StoppedError, checkpoint, worker
from budgetproof.subprocesses import Subprocess
from budgetproof.terms import IntTerm, all_of
from tests.command import COMMAND, group

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="reads /proc")

# True, and beyond any solver. The file tells the test when the question is about to be asked.
HARD = """
from pathlib import Path
from budgetproof.claims import arithmetic, implies

@arithmetic
def no_cube_is_a_sum_of_two(x, y, z):
    Path("asked").touch()
    return implies((x > 0) & (y > 0), x * x * x + y * y * y != z * z * z)
"""

PIGEONS = (
    "(set-logic QF_LIA)"
    + "".join(f"(declare-const p{n} Int)(assert (<= 1 p{n} 39))" for n in range(40))
    + f"(assert (distinct {' '.join(f'p{n}' for n in range(40))}))(check-sat)"
)
"""Forty do not fit into 39 holes, which takes cvc5 too long to see."""

ASKS_CVC5 = """
import sys
from budgetproof.solver.process import Process

solver = Process("cvc5", 600)
print(solver.ask("(set-logic QF_LIA)(check-sat)").strip(), flush=True)
solver.ask(sys.argv[1])
"""


@pytest.fixture(autouse=True)
def interruptible():
    """A background job ignores SIGINT and `nohup` SIGHUP, and so would the commands they start."""
    numbers = (signal.SIGINT, signal.SIGHUP)
    before = [signal.signal(number, signal.default_int_handler) for number in numbers]
    yield
    for number, handler in zip(numbers, before, strict=True):
        signal.signal(number, handler)


def start(folder, *flags):
    (folder / "hard.py").write_text(HARD)
    command = [*COMMAND, "prove", "hard.py", "--json", "--jobs", "1", "--junit", "out.xml", *flags]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, start_new_session=True)
    while not (folder / "asked").exists() and process.poll() is None:
        time.sleep(0.02)
    while len(group(process.pid)) == 1:  # Until its solver has started.
        time.sleep(0.02)
    return process


def ends(leader):
    """Whether a process group becomes empty."""
    for _ in range(600):
        if not group(leader):
            return True
        time.sleep(0.05)
    return False


def ticks(pid):
    """The CPU time of a process, in hundredths of a second."""
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])


def assert_unknown(process, folder, cause):
    (result,) = json.loads(process.communicate()[0])["results"]
    assert (process.returncode, result["verdict"]) == (3, "unknown")
    assert result["reason"] == f"no-cube-is-a-sum-of-two: {cause}"
    assert group(process.pid) == []
    assert {path.name for path in folder.iterdir()} == {"hard.py", "asked", "out.xml"}
    assert (folder / "out.xml").read_text().count("</testsuites>") == 1


def test_a_timeout(tmp_path):
    assert_unknown(start(tmp_path, "--timeout", "1"), tmp_path, "no answer in 1 s")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt(tmp_path, number):
    process = start(tmp_path, "--export", "obligations")
    process.send_signal(number)
    assert_unknown(process, tmp_path, "interrupted")


def test_an_interrupt_that_does_not_wake_the_main_thread():
    def work(_):
        time.sleep(0.2)
        _thread.interrupt_main()
        for _ in range(600):
            if solvers.stopped:
                return True
            time.sleep(0.05)
        return False

    with Solvers(1) as solvers:
        assert solvers.run(work)


def test_time_running_out_ends_a_loop_at_its_checkpoint_and_keeps_what_was_done():
    def work(_, task):
        while task == "loops":
            checkpoint()
        return task

    with Solvers(1, within=1) as solvers:
        outcomes = solvers.map(work, ["done", "loops", "queued"], instead=lambda _, cause: cause)
    assert outcomes == ["done", *["out of time after 1 s (--within)"] * 2]


def test_a_task_that_has_no_checkpoint_is_left_behind():
    released = threading.Event()

    def work(_):
        solvers.stop()
        released.wait()

    with Solvers(1) as solvers, pytest.raises(StoppedError, match="interrupted"):
        solvers.run(work)
    released.set()


def test_a_solver_that_dies(tmp_path):
    process = start(tmp_path)
    (solver,) = set(group(process.pid)) - {process.pid}
    os.kill(solver, signal.SIGKILL)
    assert_unknown(process, tmp_path, "the solver died")


def test_a_solver_ends_with_a_command_that_is_killed(tmp_path):
    process = start(tmp_path)
    process.kill()
    process.communicate()
    assert ends(process.pid)


def test_a_busy_cvc5_ends_with_a_parent_that_is_killed():
    command = [sys.executable, "-c", ASKS_CVC5, PIGEONS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as parent:
        try:
            assert parent.stdout.readline() == b"sat\n"
            (solver,) = set(group(parent.pid)) - {parent.pid}
            idle = ticks(solver)
            while ticks(solver) < idle + 5:
                time.sleep(0.01)
            parent.kill()
            assert ends(parent.pid)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)


def test_a_busy_cvc5_that_nobody_stops_ends_by_itself():
    command = [sys.executable, "-P", worker.__file__, "cvc5", "0.1"]
    with closing(Subprocess(command, stderr=subprocess.DEVNULL)) as solver:
        solver.send(PIGEONS)
        assert (solver.receive(30), solver.process.wait(30)) == (b"", 1)


def test_running_out_of_effort_raises_and_the_solver_goes_on(solvers):
    x, y, z = map(IntTerm, "xyz")
    cubes = all_of(x > 0, y > 0, x * x * x + y * y * y == z * z * z)

    def ask(solver):
        with pytest.raises(GaveUpError, match="cubes: the solver gave up"):
            solver.solve("cubes", cubes, effort=1_000)
        return solver.solve("easy", x + 2 == -1)

    assert solvers.run(ask)(x) == -3
