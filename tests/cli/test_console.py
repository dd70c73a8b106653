"""How failures reach the user, and what start-up imports."""

import os
import signal
import subprocess
import sys
import time

import pytest

import llvmplug
from llvmplug.cli import console
from llvmplug.terminal import printable
from tests.tools import need, product, run

MCA = product("mca")


def finish(*words, **options):
    return subprocess.run([MCA, *words], stderr=subprocess.PIPE, text=True, timeout=60, **options)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("words", [["cpus"], ["--version"], ["analyze", "--help"]])
def test_a_full_disk_is_one_message(words, unbuffered):
    with open("/dev/full", "w") as full:
        done = finish(*words, stdout=full, env={**os.environ, "PYTHONUNBUFFERED": unbuffered})
    assert done.returncode == 2
    assert done.stderr == "mca: error: standard output: No space left on device\n"


def test_output_cut_short_by_a_size_limit_is_an_error(tmp_path):
    script = 'trap "" XFSZ; ulimit -f 1; PYTHONUNBUFFERED=1 exec "$0" cpus > "$1"'
    done = run("bash", "-c", script, MCA, tmp_path / "out", check=False)
    assert (done.returncode, done.stderr) == (2, "mca: error: standard output: File too large\n")


def test_a_closed_pipe_is_one_message():
    reader, writer = os.pipe()
    os.close(reader)
    done = finish("cpus", stdout=writer)
    os.close(writer)
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1 and "pipe was closed" in done.stderr


def test_closed_standard_output_is_one_message():
    done = run("bash", "-c", '"$0" cpus >&-', MCA, check=False)
    assert (done.returncode, done.stderr) == (2, "mca: error: standard output is closed\n")


def test_ctrl_c_stops_a_long_batch(tmp_path):
    fifo = tmp_path / "blocks"
    os.mkfifo(fifo)
    command = [MCA, "blocks", fifo, "--cpu", "skylake", "--jobs", "2"]
    with subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        fifo.write_text(("4801c8" * 5000 + "\n") * 2000)  # opens once mca is past its start-up
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=20)[1] == "mca: interrupted\n"
    assert process.returncode == 130


def test_a_bug_is_a_message_and_not_a_traceback(monkeypatch, capsys):
    monkeypatch.delenv("MCA_TRACEBACK")
    assert console.run_guarded("mca", lambda: {}["key"]) == 2
    assert capsys.readouterr().err.startswith("mca: error: internal error: KeyError")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a command"),
        (["analyse", "x"], 'Did you mean "mca analyze"'),
        (["analyze"], "FILE"),
        (["x", "--iterations", "0"], "at least 1"),
        (["x", "--iterations", str(10**30)], "past the limit"),
        (["x", "--jobs", "-1"], "at least 1"),
        (["x", "--timeline-iterations", "5000"], "past the limit"),
        (["x", "--range", "20-10"], "end after it begins"),
        (["x", "--range", "main"], "two hex addresses"),
        (["x", "--cpu", "skylak"], "skylake"),
        (["no such file"], "cannot read no such file: No such file"),
        (["."], "is a folder"),
        (["/dev/null"], "is empty"),
        (["/dev/zero"], "zero bytes"),
    ],
)
def test_bad_usage_names_the_cause(mca, words, message):
    status, out, err = mca(*words)
    assert (status, out) == (2, "")
    assert err.startswith("mca: error: ") and message in err


def test_control_characters_become_escapes():
    assert printable("a\x1b[2J\x9b\u202e\n\udcffé") == r"a\x1b[2J\x9b\u202e\n\xffé"


def test_the_version_is_the_package_s(mca):
    assert mca("--version") == (0, f"mca (llvmplug) {llvmplug.__version__}\n", "")


def imported_by(code):
    script = f"import sys; old = set(sys.modules); {code}; print(*set(sys.modules) - old)"
    return set(run(sys.executable, "-c", script, input="90\n").stdout.splitlines()[-1].split())


def test_importing_the_package_imports_nothing_else():
    assert imported_by("import llvmplug") == {"llvmplug"}


def test_blocks_imports_nothing_slow():
    modules = imported_by("from llvmplug.cli.mca import main; main(['blocks', '-'])")
    assert not modules & {"dataclasses", "capstone", "elftools", "rich", "json", "shutil"}


@pytest.mark.parametrize("name", llvmplug.__all__)
def test_every_public_name_is_there_and_documented(name):
    assert getattr(llvmplug, name).__doc__
    assert name in dir(llvmplug)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("mca ana", ["analyze"]),
        ("mca blocks --mod", ["--model"]),
        ("mca dot --model t", ["tuned"]),
        ("mca analyze dot --cpu skylake,neoverse-v2", ["skylake,neoverse-v2"]),
        ("mca completion z", ["zsh"]),
    ],
)
def test_bash_completes(mca, typed, offered):
    call = f"COMP_WORDS=({typed}); COMP_CWORD={typed.count(' ')}; _mca; echo ${{COMPREPLY[@]}}"
    assert run("bash", "-c", mca("completion", "bash")[1] + call).stdout.split() == offered


def test_zsh_registers_the_completion(mca, tmp_path):
    script = mca("completion", "zsh")[1].replace("&& compinit", "&& compinit -u")
    done = run(need("zsh"), "-fc", script + "echo $_comps[mca]", env={"HOME": str(tmp_path)})
    assert "_mca" in done.stdout


def test_fish_completes(mca, tmp_path):
    script = mca("completion", "fish")[1] + "complete -C 'mca blocks --cpu haswel'"
    done = run(need("fish"), "--no-config", "-c", script, env={"HOME": str(tmp_path)})
    assert done.stdout.startswith("haswell")
