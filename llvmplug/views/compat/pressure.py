"""The resource pressure view."""

import functools
from collections.abc import Iterable, Sequence

from llvmplug.analysis.compat.figures import Pressure
from llvmplug.machine.model import CpuModel
from llvmplug.views.compat.columns import rounded, row

_WIDTH = 7


def _labels(model: CpuModel) -> list[str]:
    numbers = {r: n for n, r in enumerate(dict.fromkeys(port.resource for port in model.ports))}
    return [
        f"[{numbers[port.resource]}.{port.unit}]"
        if model.resources[port.resource].units > 1
        else f"[{numbers[port.resource]}]"
        for port in model.ports
    ]


def _spread(cells: Iterable[str]) -> str:
    return row(*[(_WIDTH * index, cell) for index, cell in enumerate((*cells, ""))])


@functools.lru_cache(maxsize=4096)
def _shares(cycles: tuple[float, ...]) -> str:
    return _spread(rounded(share, 2) if share >= 0.005 else " - " for share in cycles)


@functools.cache
def _legend(model: CpuModel) -> tuple[tuple[str, ...], str]:
    """The list of ports, and the heading of their columns."""
    labels = _labels(model)
    lines = ["", "", "Resources:"]
    for label, port in zip(labels, model.ports, strict=True):
        lines.append(row((0, label), (6, f"- {model.resources[port.resource].name}")))
    return tuple(lines), _spread(labels)


def pressure_view(model: CpuModel, pressure: Pressure, texts: Sequence[str]) -> list[str]:
    """The lines of the view."""
    legend, heading = _legend(model)
    lines = [*legend]
    lines += ["", "", "Resource pressure per iteration:", heading, _shares(tuple(pressure.total))]
    lines += ["", "Resource pressure by instruction:", f"{heading}Instructions:"]
    for cycles, text in zip(pressure.by_instruction, texts, strict=True):
        lines.append(_shares(tuple(cycles)) + text)
    return lines
