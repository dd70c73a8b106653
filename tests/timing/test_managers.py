import json
import sys
import threading

import pytest

from llvmplug.timing import (
    NULL_TIMING,
    DefaultTimingManager,
    Interval,
    Timer,
    TraceTimingManager,
    current_timer,
)
from llvmplug.timing.output import render
from tests.tools import run


class Clock:
    """Moves only when told to."""

    now = 100.0

    def __call__(self):
        return self.now

    def spend(self, scope, seconds):
        with scope:
            self.now += seconds


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def timing(clock):
    return DefaultTimingManager(clock=clock)


def rows(manager, display="tree"):
    def flatten(entries, indent):
        for entry in entries:
            yield indent + entry["name"], round(entry["wall"], 6)
            yield from flatten(entry["children"], indent + " ")

    return list(flatten(json.loads(manager.json(display))["timers"], ""))


def events(manager):
    found = json.loads(manager.json())["traceEvents"]
    return [(event["name"], event["ts"] / 1e6, event["dur"] / 1e6) for event in found]


def test_the_report_has_mlirs_layout(timing, clock):
    with timing.root_scope():
        clock.spend(timing.scope("Frontend"), 0.041)
        with timing.scope("Codegen"):
            clock.now += 0.046
            clock.spend(timing.scope("(A) SymbolTable"), 0.002)
        clock.now += 0.004
    expected = """\
===-------------------------------------------------------------------------===
                         ... Execution time report ...
===-------------------------------------------------------------------------===
  Total Execution Time: 0.0930 seconds

  ----Wall Time----  ----Name----
    0.0410 ( 44.1%)  Frontend
    0.0480 ( 51.6%)  Codegen
    0.0020 (  2.2%)    (A) SymbolTable
    0.0040 (  4.3%)  Rest
    0.0930 (100.0%)  Total
"""
    assert timing.text() == expected


def test_one_id_accumulates_and_its_name_is_built_once(timing, clock):
    names = iter(["first", "second"])
    for id in ("b", "a", "b"):
        clock.spend(timing.scope(names.__next__, id), 1)
    assert rows(timing) == [("first", 2), ("second", 1), ("Rest", 0)]


def test_a_scope_stops_on_an_exception(timing, clock):
    with pytest.raises(KeyError), timing.scope("fails"):
        clock.now += 1
        raise KeyError
    clock.spend(timing.scope("next"), 2)
    assert rows(timing)[:2] == [("fails", 1), ("next", 2)]


def test_stopping_early_or_twice_is_harmless(timing, clock):
    with timing.scope("outer") as outer, timing.scope("inner"):
        clock.now += 1
        outer.stop()
        outer.stop()
        clock.now += 2
    outer.timer.stop()
    assert rows(timing)[:2] == [("outer", 1), (" inner", 3)]
    assert not current_timer()


def test_a_timer_that_is_started_again_counts_once(timing, clock):
    timer = timing.root_timer().nest("recursive")
    for step in (timer.start, timer.start, timer.stop, timer.stop):
        step()
        clock.now += 1
    assert rows(timing)[0] == ("recursive", 3)


def test_the_children_of_a_hidden_timer_move_up(timing, clock):
    with timing.root_scope(), timing.scope("hidden") as scope:
        scope.hide()
        clock.now += 1
        clock.spend(scope.nest("child"), 2)
    assert rows(timing) == [("child", 2), ("Rest", 1)]


def test_the_list_sums_by_name_and_sorts(timing, clock):
    with timing.scope("a"):
        clock.spend(timing.scope("shared"), 1)
    with timing.scope("b"), timing.scope("shared"):
        clock.spend(timing.scope("shared"), 2)
    assert rows(timing, "list") == [("shared", 3), ("b", 2), ("a", 1), ("Rest", 0)]


def test_threads_merge_with_the_longest_wall_time_and_the_sum_as_user_time(timing, clock):
    with timing.root_scope(), timing.scope("pool") as pool:
        for seconds in (1, 3):
            worker = threading.Thread(target=clock.spend, args=(pool.nest("work"), seconds))
            worker.start()
            worker.join()
    (pool,) = timing.total().children
    assert pool.children[0][:4] == ("work", 3, 4, 2)
    assert (pool.wall, pool.user) == (4, 8)
    assert "  ----User Time----  ----Wall Time----  ----Name----\n" in timing.text()


def test_many_threads_lose_no_interval(timing):
    root = timing.root_timer()

    def work():
        for index in range(500):
            with root.scope("work"), current_timer().scope(f"step {index % 5}"):
                pass

    workers = [threading.Thread(target=work) for _ in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, workers))
    (row,) = timing.total().children
    assert (row.calls, [child.calls for child in row.children]) == (4000, [800] * 5)


def test_two_managers_keep_their_own_scopes(timing, clock):
    other = DefaultTimingManager(clock=clock)
    with timing.scope("mine"), other.scope("theirs"):
        clock.spend(timing.scope("inner"), 1)
    assert rows(timing)[:-1] == [("mine", 1), (" inner", 1)]
    assert rows(other)[:-1] == [("theirs", 1)]


def test_a_report_counts_running_timers_and_changes_nothing(timing, clock):
    with timing.scope("open"):
        clock.now += 1
        assert rows(timing) == rows(timing) == [("open", 1), ("Rest", 0)]
        clock.now += 1
    assert rows(timing)[0] == ("open", 2)


def test_control_characters_in_names_do_not_reach_the_terminal(timing, clock):
    clock.spend(timing.scope("a\x1b[2J\n"), 1)
    assert "a\\x1b[2J\\n\n" in timing.text()


def test_the_null_manager_builds_no_names():
    with NULL_TIMING.root_scope(), NULL_TIMING.scope(pytest.fail, 1) as scope:
        with scope.nest(pytest.fail, 2):
            scope.timer.nest(pytest.fail, 3).record(Interval(1.0))
        assert not scope.timer and not current_timer() and not Timer()


def test_the_null_path_imports_nothing_heavy():
    script = """import sys
before = set(sys.modules)
from llvmplug.timing import NULL_TIMING
print(*sorted(set(sys.modules) - before - {"__future__", "llvmplug"}))"""
    loaded = run(sys.executable, "-c", script).stdout.split()
    assert loaded == ["llvmplug.timing", "llvmplug.timing.manager"]


def test_a_trace_has_an_event_for_each_interval_of_a_visible_timer(clock):
    trace = TraceTimingManager(clock=clock)
    with trace.root_scope(), trace.scope("hidden") as hidden:
        hidden.hide()
        clock.spend(trace.scope("a"), 1)
        clock.spend(trace.scope("a"), 2)
    assert events(trace) == [("Total", 0, 3), ("a", 0, 1), ("a", 1, 2)]


@pytest.mark.parametrize("parent_first", [True, False])
def test_a_trace_lays_intervals_with_no_start_inside_their_parent(clock, parent_first):
    trace = TraceTimingManager(clock=clock)
    child = trace.root_timer().nest("child")
    for start in (101, 111):
        clock.now = start + 4
        steps = [(child.nest("a"), Interval(1)), (child.nest("b"), Interval(9))]
        steps.insert(0 if parent_first else 2, (child, Interval(4, start=start)))
        for timer, interval in steps:
            timer.record(interval)
    first = [("child", 1, 4), ("a", 1, 1), ("b", 2, 3)]  # b is trimmed to fit.
    assert events(trace) == first + [(name, start + 10, length) for name, start, length in first]


def test_a_trace_sums_to_a_report_in_which_recursion_counts_once(clock):
    trace = TraceTimingManager(clock=clock)
    with trace.root_scope(), trace.scope("Source"):
        clock.spend(trace.scope("Source"), 2)
    (source, _rest) = json.loads(render(trace, "json"))["timers"]
    assert (source["wall"], source["children"]) == (2, [])
