"""Each case runs in a fresh interpreter, because a process with other threads never forks."""

import sys
import textwrap

import pytest

from tests.tools import product, run

PRELUDE = "import os, time\nfrom llvmplug.analysis.parallel import parallel_map\nme = os.getpid()\n"


def script(code):
    return run(sys.executable, "-c", PRELUDE + textwrap.dedent(code), timeout=60).stdout.split()


@pytest.mark.parametrize(("pure", "processes"), [(True, "3"), (False, "1")])
def test_results_keep_their_order(pure, processes):
    assert script(f"""
        import functools, multiprocessing
        meeting = multiprocessing.get_context("fork").Barrier({processes})
        meet_once = functools.cache(meeting.wait)  # so that no worker can take all the items
        work = lambda n: (meet_once(), n * n, os.getpid())[1:]
        pairs = parallel_map(work, range(100), 3, pure={pure})
        print([square for square, _ in pairs] == [n * n for n in range(100)])
        print(len({{process for _, process in pairs}}))
    """) == ["True", processes]


@pytest.mark.parametrize(("jobs", "pure"), [(1, False), (2, True)])
def test_progress_is_told_in_the_caller_s_process(jobs, pure):
    assert script(f"""
        told = []
        parallel_map(abs, range(100), {jobs}, {pure}, told.append)
        print(told == sorted(told), len(told) > 8, told[-1])
    """) == ["True", "True", "100"]


def test_the_share_of_a_child_that_dies_is_still_done():
    assert script("""
        work = lambda n: n if os.getpid() == me else os._exit(9)
        print(sum(parallel_map(work, range(100), 2, pure=True)))
    """) == ["4950"]


@pytest.mark.parametrize("pure", [True, False])
def test_a_worker_s_error_reaches_the_caller_once(pure):
    assert script(f"""
        try:
            parallel_map(lambda n: 1 / (n - 51), range(100), 2, pure={pure})
        except ZeroDivisionError:
            print("raised")
    """) == ["raised"]


@pytest.mark.parametrize("pure", [True, False])
def test_an_interrupt_does_not_wait_for_the_workers(pure):
    assert script(f"""
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            parallel_map(time.sleep, [1000] * 100, 2, pure={pure})
        except KeyboardInterrupt:
            print("stopped")
    """) == ["stopped"]


def test_workers_end_when_their_parent_is_killed():
    code = "parallel_map(lambda n: (os.kill(me, 9), time.sleep(1000)), range(100), 2, pure=True)"
    # This returns only when every process that holds the output's pipe has ended.
    assert run(sys.executable, "-c", PRELUDE + code, timeout=60, check=False).returncode == -9


def test_a_report_does_not_depend_on_jobs():
    code = "".join(
        "# LLVM-MCA-BEGIN\n" + "imul %rax, %rbx\n" * (1 + n % 5) + "# LLVM-MCA-END\n"
        for n in range(50)
    )
    one, three = (run(product("mca"), "-", "--json", "-j", n, input=code).stdout for n in (1, 3))
    assert one == three and one.count('"id"') == 50
