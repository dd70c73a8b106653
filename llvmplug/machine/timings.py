"""Reading the notes of a compiled program (runtime/sim/program.h) as its instructions' timings."""

import json
from collections.abc import Iterable
from functools import cache

from llvmplug.machine.model import CpuModel
from llvmplug.machine.shared.model import SCHED_CLASS, USAGE, USE, OpcodeFlag
from llvmplug.machine.shared.program import NOTE, NoteFlag
from llvmplug.machine.simulation import Timing


@cache
def _class_details(model: CpuModel) -> list[str]:
    return model.table.strings("class_details")


@cache
def _uses(model: CpuModel, usage: int) -> tuple[tuple[int, int], ...]:
    """(index into `model.resources`, cycles) for each use."""
    index_of = {r.mask.bit_length() - 1: index for index, r in enumerate(model.resources)}
    row, array = USAGE.at(model.table.array("usages"), usage), model.table.array("uses")
    uses = [USE.at(array, row["first_use"] + offset) for offset in range(row["use_count"])]
    return tuple((index_of[use["resource"]], use["cycles"]) for use in uses)


def _port_bound(model: CpuModel, uses: list[tuple[int, int]]) -> float:
    """The cycles that the busiest set of ports needs."""
    bound = 0.0
    for index, _ in uses:
        members = set(model.resources[index].members or (index,))
        inside = (c for i, c in uses if members.issuperset(model.resources[i].members or (i,)))
        bound = max(bound, sum(inside) / sum(model.resources[unit].units for unit in members))
    return bound


def _timing(model: CpuModel, key: bytes) -> Timing:
    number, flags, micro_ops, latency = NOTE.layout.unpack_from(key)
    usages = memoryview(key)[NOTE.layout.size :].cast("H")
    net = [use for usage in usages for use in _uses(model, usage)]
    if model.is_tuned:
        bypass, listed = latency, [(index, 0, cycles) for index, cycles in net]
        throughput = max(_port_bound(model, net), micro_ops / model.dispatch_width)
    else:
        latency, bypass, throughput, listed = json.loads(_class_details(model)[number])
        net = list(_uses(model, SCHED_CLASS.at(model.table.array("classes"), number)["usage"]))
    return Timing(
        micro_ops=micro_ops,
        latency=latency,
        bypass_latency=bypass,
        reciprocal_throughput=float(throughput),
        resource_cycles=tuple((index, first, last) for index, first, last in listed),
        net_resource_cycles=tuple(net),
        may_load=bool(flags & OpcodeFlag.LOADS),
        may_store=bool(flags & OpcodeFlag.STORES),
        has_side_effects=bool(flags & OpcodeFlag.SIDE_EFFECTS),
        load_barrier=bool(flags & OpcodeFlag.LOAD_BARRIER),
        store_barrier=bool(flags & OpcodeFlag.STORE_BARRIER),
        is_call=bool(flags & OpcodeFlag.CALL),
        is_return=bool(flags & OpcodeFlag.RETURN),
        zero_idiom=bool(flags & NoteFlag.ZERO_IDIOM),
        eliminated=bool(flags & NoteFlag.ELIMINATED),
        fused_with_next=bool(flags & NoteFlag.FUSED_WITH_NEXT),
        failed_forwarding=bool(flags & NoteFlag.FAILED_FORWARDING),
        assumed_no_alias=bool(flags & NoteFlag.ASSUMED_NO_ALIAS),
        guessed=bool(flags & NoteFlag.GUESSED),
    )


class _Timings(dict[bytes, Timing]):
    def __init__(self, model: CpuModel) -> None:
        self._model = model

    def __missing__(self, key: bytes) -> Timing:
        timing = self[key] = _timing(self._model, key)
        return timing


_timings_of = cache(_Timings)


def timings(model: CpuModel, keys: Iterable[bytes]) -> tuple[Timing, ...]:
    """Each key is an instruction's note, and then the usage of each of its steps."""
    return tuple(map(_timings_of(model).__getitem__, keys))
