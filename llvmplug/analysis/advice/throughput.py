"""Advice for a loop that has more work than some part of the CPU can take.

Three rules change the code: they replace divides, align the loop, and share its counting among
copies of its body. The others lift one limit altogether, so their gain is the most that any change
could bring.
"""

from llvmplug.analysis.advice.idea import AT_BEST, Idea
from llvmplug.analysis.advice.unrolling import COPIES, cycles_unrolled, loop_overhead
from llvmplug.analysis.explain.bottleneck import busiest_ports, cycles_overlapped, port_users
from llvmplug.analysis.explain.placement import FETCH_BYTES, cycles_if_aligned
from llvmplug.analysis.explain.trial import Trial
from llvmplug.arch.idioms import Role, idioms_of, playing, plays
from llvmplug.machine.decoder import decode_one
from llvmplug.machine.simulation import Limit

# A limit is worth easing if alone it would take this share of the cycles: the share at which
# explain/bottleneck.py lets a limit explain them.
_BINDING = 0.85


def replace_divides(trial: Trial, repeated: bool = True) -> Idea | None:
    """The gain if each divide were a multiply."""
    places = playing(trial.code, Role.DIVIDE)
    if not places:
        return None
    architecture = trial.model.cpu.architecture
    code = list(trial.code)
    for place in places:
        multiply = idioms_of(architecture).as_multiply(code[place])
        divide = code[place]
        code[place] = decode_one(architecture, multiply, divide.address)._replace(mode=divide.mode)
    floating = all(plays(trial.code[place], Role.FLOATING) for place in places)
    return Idea(
        "divide",
        f"multiply instead of dividing with {trial.mention(places)}",
        trial.cycles_if(trial.brief, code) if repeated else trial.latency(code=code),
        "divide-floating" if floating else "divide",
        places,
    )


def unroll(trial: Trial) -> Idea | None:
    """The gain if four copies of the body shared one count and branch."""
    overhead = loop_overhead(trial)
    chained = any(chain.cycles > max(1, _BINDING * trial.cycles) for chain in trial.chains)
    if not overhead or chained or trial.failed_forwardings:
        return None
    return Idea(
        "unroll",
        f"unroll {COPIES} times, to share {trial.mention(overhead)}",
        cycles_unrolled(trial, overhead),
        "unroll",
        overhead,
        values={"count": COPIES},
    )


def align(trial: Trial) -> Idea | None:
    """The gain if the loop began a block of those that the front end fetches."""
    cycles = cycles_if_aligned(trial) if trial.settings.loop and trial.model.is_tuned else None
    return (
        Idea("align", f"align the loop to {FETCH_BYTES} bytes", cycles, "align") if cycles else None
    )


def relieve_ports(trial: Trial) -> Idea | None:
    """The gain if the busiest ports never made anything wait."""
    ports = busiest_ports(trial)
    users = port_users(trial, ports) if ports else ()
    # Where nearly everything is to blame, the advice would be to do nothing at all.
    if not users or (len(ports) > 2 and 3 * len(users) > 2 * len(trial.code)):
        return None
    return Idea(
        "port",
        f"take {trial.mention(users)} off {trial.port_names(ports)}",
        trial.cycles_if(trial.brief._replace(free_ports=frozenset(ports))),
        "port",
        users,
        AT_BEST,
    )


def relieve_front_end(trial: Trial) -> Idea | None:
    """The gain if instructions were fetched and decoded as fast as they can be renamed."""
    if not trial.model.is_tuned:
        return None
    return Idea(
        "front-end",
        "ease the front end",
        trial.cycles_without(Limit.FRONT_END),
        "front-end",
        qualifier=AT_BEST,
    )


def shorten(trial: Trial) -> Idea | None:
    """The gain if issue width were no limit. Fewer instructions ease the front end too."""
    if trial.cycles_without(~Limit.WIDTH) < _BINDING * trial.cycles:
        return None
    return Idea(
        "width",
        "issue fewer instructions",
        trial.cycles_without(Limit.WIDTH | Limit.FRONT_END),
        "width",
        qualifier=AT_BEST,
    )


def overlap(trial: Trial) -> Idea | None:
    """The gain if a waiting instruction never held up those that do not need it."""
    cycles = cycles_overlapped(trial)
    if trial.model.in_order and (overhead := loop_overhead(trial)) and cycles < trial.cycles:
        # The interleaved iterations share one count and branch, which in order is no small gain.
        unrolled = cycles_unrolled(trial, overhead, lifted=Limit.REGISTERS)
        members = (chain for chain in trial.chains if not {*chain.instructions} <= {*overhead})
        cycles = max([min(cycles, unrolled), *(chain.cycles for chain in members)])
    return Idea(
        "window",
        "overlap more iterations",
        cycles,
        "window",
        qualifier=AT_BEST,
    )
