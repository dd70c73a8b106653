"""Signals, exit statuses, the choice of compiler, and wrappers in front of or behind ours."""

import os
import select
import signal
import subprocess
import sys
import time

import pytest

from tests.driver.support import (
    DOT,
    GCC,
    both_compilers,
    environment,
    mca_cc,
    region_names,
    spread,
    wrapped,
    write,
)
from tests.tools import need, product, run


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def interrupt(tmp_path, compiler, number):
    """Send the wrapper a signal once the stand-in compiler has said that it is ready."""
    (tmp_path / "tmp").mkdir()
    os.mkfifo(tmp_path / "ready")
    command = [*wrapped(compiler), "-c", "a.c", "-o", "a.o"]
    variables = environment(TMPDIR=tmp_path / "tmp")

    def restore():  # a shell starts background jobs with SIGINT ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with subprocess.Popen(command, cwd=tmp_path, env=variables, preexec_fn=restore) as wrapper:
        (tmp_path / "ready").read_text()
        time.sleep(0.2)
        wrapper.send_signal(number)
        return wrapper.wait(timeout=60)


@spread(
    pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]),
    pytest.mark.parametrize("text", ["int a;", DOT], ids=["unmarked", "marked"]),
)
def test_a_signal_is_forwarded_and_raised_again_after_cleaning_up(tmp_path, number, text):
    write(tmp_path, {"a.c": text})
    compiler = script(
        tmp_path / "slow-gcc",
        f"""case "$*" in *twin*) exec sleep 100;; esac
        sleep 100 &
        trap 'kill $!; sleep 0.1; echo > forwarded; exit 1' {number.name[3:]}
        echo half > a.o; echo > ready; wait""",
    )
    assert interrupt(tmp_path, compiler, number) == -number
    assert (tmp_path / "forwarded").exists()
    assert not (tmp_path / "a.o").exists()
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("slow", ["twin", "a.o"])
def test_sigkill_stops_the_compilers_and_leaves_no_object_without_regions(tmp_path, slow):
    write(tmp_path, {"a.c": DOT})
    os.mkfifo(tmp_path / "alive")
    alive = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    compiler = script(
        tmp_path / "slow-gcc",
        f"""{need(GCC)} "$@"
        case "$*" in *{slow}*) exec 3>alive; sleep 100 & echo > ready; wait;; esac""",
    )
    assert interrupt(tmp_path, compiler, signal.SIGKILL) == -signal.SIGKILL
    assert select.select([alive], [], [], 60)[0], "the compiler still runs"
    os.close(alive)
    deadline = time.monotonic() + 60
    while any((tmp_path / "tmp").iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert not (tmp_path / "a.o").exists()


@pytest.mark.parametrize(("end", "status"), [("exit 42", 42), ("kill -KILL $$", -signal.SIGKILL)])
def test_the_status_is_the_compilers_own(tmp_path, end, status):
    write(tmp_path, {"a.c": DOT})
    compiler = script(tmp_path / "bad-gcc", end)
    assert mca_cc(compiler, tmp_path, "-c a.c", check=False).returncode == status


def test_the_compiler_does_not_inherit_pythons_ignored_signals(tmp_path):
    write(tmp_path, {"a.c": "int a;"})
    compiler = script(tmp_path / "gcc", "grep SigIgn /proc/self/status")
    for words in ("-c a.c", "--version"):
        ignored = int(mca_cc(compiler, tmp_path, words).stdout.split()[1], 16)
        assert not ignored & (1 << signal.SIGPIPE - 1 | 1 << signal.SIGXFSZ - 1)


def test_a_twin_that_fails_is_a_warning(tmp_path):
    write(tmp_path, {"dot.c": DOT})
    body = f'case "$*" in *twin*) echo "error: no -g here" >&2; exit 1;; esac\n{need(GCC)} "$@"'
    done = mca_cc(script(tmp_path / "odd-gcc", body), tmp_path, "-c dot.c")
    assert "dot.c is built without regions" in done.stderr and "no -g here" in done.stderr
    assert region_names(tmp_path / "dot.o") == []


def test_a_twin_with_other_code_is_not_trusted(tmp_path):
    write(tmp_path, {"dot.c": DOT})
    body = f'case "$*" in *twin*) set -- "$@" -O0;; esac\n{need(GCC)} "$@"'
    done = mca_cc(script(tmp_path / "odd-gcc", body), tmp_path, "-O2 -c dot.c")
    assert "dot.c is built without regions" in done.stderr
    assert region_names(tmp_path / "dot.o") == []


@pytest.mark.parametrize(
    ("command", "installed", "variables", "chosen"),
    [
        ("mca-cc", "cc gcc clang clang-22", {}, "clang"),
        ("mca-cc", "cc clang-19 clang-22", {}, "clang-22"),
        ("mca-cc", "cc gcc", {}, "cc"),
        ("mca-cc", "gcc clang", {"MCA_CC": "gcc"}, "gcc"),
        ("mca-cc", "cc", {"MCA_CC": product("mca-cc")}, "cc"),
        ("mca-c++", "c++ clang++-22", {}, "clang++-22"),
        ("mca-c++", "g++-12 clang++", {"MCA_CC": "gcc-12"}, "g++-12"),
        ("mca-c++", "g++ c++", {"MCA_CC": "gcc", "MCA_CXX": "c++"}, "c++"),
    ],
)
def test_the_choice_of_compiler(tmp_path, command, installed, variables, chosen):
    for name in installed.split():
        script(tmp_path / name, f"echo {name}")
    done = run(product(command), "--version", env=environment(PATH=tmp_path, **variables))
    assert done.stdout == f"{chosen}\n"


def build_twice(tmp_path, command, **variables):
    """Build with a cold cache and a warm one. The result is the number of cache hits."""
    write(tmp_path, {"dot.c": DOT, "plain.c": "int a;"})
    env = environment(CCACHE_DIR=tmp_path / "cache", **variables)
    for _ in range(2):
        for name in ("dot", "plain"):
            done = run(*command, "-O2", "-c", f"{name}.c", cwd=tmp_path, env=env)
            assert done.stderr == ""
        assert region_names(tmp_path / "dot.o") == ["dot"]
        (tmp_path / "dot.o").unlink()
    rows = run(need("ccache"), "--print-stats", env=env).stdout.splitlines()
    return sum(int(row.split()[1]) for row in rows if "_cache_hit" in row)


@both_compilers
def test_ccache_in_front_caches_the_regions(tmp_path, cc):
    assert build_twice(tmp_path, [need("ccache"), product("mca-cc")], MCA_CC=need(cc)) == 2


@both_compilers
def test_ccache_behind_caches_the_twin_too(tmp_path, cc):
    assert build_twice(tmp_path, [product("mca-cc")], MCA_CC=f"{need('ccache')} {need(cc)}") == 3


@pytest.mark.parametrize("order", ["ours", "ours ccache", "ccache ours", "script ours"])
def test_cc_linked_to_the_wrapper_does_not_recurse(tmp_path, order):
    for name, target in (("ours", product("mca-cc")), ("ccache", need("ccache"))):
        (tmp_path / name).mkdir()
        (tmp_path / name / "cc").symlink_to(target)
    script(tmp_path / "script" / "cc", f'exec {product("mca-cc")} --mca-cc=cc "$@"')
    path = ":".join([*(str(tmp_path / name) for name in order.split()), os.environ["PATH"]])
    build_twice(tmp_path, ["cc"], PATH=path)


def test_an_unmarked_compile_imports_nothing_slow(tmp_path):
    write(tmp_path, {"a.c": "int a;"})

    def imports(code):
        env = environment(MCA_CC=need(GCC))
        command = [sys.executable, "-X", "importtime", "-c", code, "-c", "a.c"]
        rows = run(*command, cwd=tmp_path, env=env).stderr.splitlines()
        return {row.split()[-1] for row in rows}

    extra = imports("from llvmplug.cli.cc import main_c; main_c()") - imports("pass")
    assert (tmp_path / "a.o").exists()
    assert {name for name in extra if not name.startswith("llvmplug")} <= {"__future__"}
