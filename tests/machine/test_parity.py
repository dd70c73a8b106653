"""`--model llvm` gives llvm-mca 22's total cycles."""

import pytest
from reference import llvm_mca_cycles

from llvmplug.machine.batch import predict_blocks
from llvmplug.machine.cpus import find_cpu
from llvmplug.machine.decoder import decode
from llvmplug.machine.model import load_model
from llvmplug.machine.simulation import Settings
from llvmplug.machine.simulator import Runnable
from tests.machine.recorded import MODELS, assembled_blocks, recorded, recorded_blocks
from tests.tools import need


@pytest.mark.parametrize("cpu", MODELS, ids=lambda cpu: cpu.name)
def test_every_model_gives_the_recorded_cycles(cpu):
    rows = predict_blocks(load_model(cpu, "llvm"), recorded_blocks(cpu.architecture))
    ours = ["" if isinstance(row, str) else str(row[1]) for row in rows]
    theirs = [row[cpu.name] for row in recorded(cpu.architecture)]
    if "32bit" in cpu.features:  # llvm-mca's assembler refuses some 64-bit code that we time
        ours = [mine * bool(other) for mine, other in zip(ours, theirs, strict=True)]
    assert ours == theirs


OPTIONS = {
    "-noalias=false": {"no_alias": False},
    "-dispatch=3": {"dispatch_width": 3},
    "-lqueue=2": {"load_queue": 2},
    "-squeue=1": {"store_queue": 1},
    "-register-file-size=5": {"register_file_size": 5},
}


@pytest.mark.parametrize("flag", OPTIONS)
@pytest.mark.parametrize("name", ["skylake", "znver3", "neoverse-v2", "cortex-a55"])
def test_options_act_as_llvm_mcas_do(name, flag):
    need("llvm-mca-22")
    cpu = find_cpu(name)
    blocks = assembled_blocks(cpu.architecture, 60, seed=flag)
    settings = Settings(iterations=37, **OPTIONS[flag])
    model = load_model(cpu, "llvm")
    ours = [
        Runnable(model, decode(cpu.architecture, b.code)).total_cycles(settings) for b in blocks
    ]
    assert ours == llvm_mca_cycles(cpu.architecture, name, blocks, 37, (flag,))


def test_only_the_llvm_model_loses_a_dependency_after_the_zero_register():
    """csel x2, xzr, x3, eq, then a chain of three through x0. llvm-mca 22 takes 203 cycles."""
    code = bytes.fromhex("e203839a" + "0000819a" * 3)
    cpu = find_cpu("cortex-a57")
    assert not cpu.tuned
    assert predict_blocks(load_model(cpu, "llvm"), [code]) == [(2.0, 203)]
    assert predict_blocks(load_model(cpu, "tuned"), [code]) == [(3.0, 303)]
