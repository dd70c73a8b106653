"""The tree and list displays of a timing report, in text and JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

SCHEMA = 1
_RULE = "===" + "-" * 73 + "==="
_VISIBLE_DIFFERENCE = 0.5e-4
"""Totals closer than this print alike, so they do not earn a column for user time."""


class Row(NamedTuple):
    """One timer's seconds. Over several threads `wall` is the longest and `user` the sum."""

    name: str
    wall: float
    user: float
    calls: int
    children: list[Row]


def as_text(total: Row, display: str) -> str:
    with_user = abs(total.user - total.wall) >= _VISIBLE_DIFFERENCE
    lines = [
        _RULE,
        " " * 25 + "... Execution time report ...",
        _RULE,
        f"  Total Execution Time: {total.wall:.4f} seconds",
        "",
        "  ----User Time----" * with_user + "  ----Wall Time----  ----Name----",
    ]
    for depth, row in _walk([*_rows(total, display), total._replace(children=[])]):
        user = _cell(row.user, total.user) if with_user else ""
        name = "".join(c if c.isprintable() else repr(c)[1:-1] for c in row.name)
        lines.append(f"{user}{_cell(row.wall, total.wall)}  {'  ' * depth}{name}")
    return "\n".join(lines) + "\n"


def as_json(total: Row, display: str) -> str:
    def entry(row: Row) -> dict[str, object]:
        return {**row._asdict(), "children": [entry(child) for child in row.children]}

    report = {
        "schema": SCHEMA,
        "display": display,
        "total": {"wall": total.wall, "user": total.user},
        "timers": [entry(row) for row in _rows(total, display)],
    }
    return json.dumps(report, indent=1) + "\n"


def _rows(total: Row, display: str) -> list[Row]:
    rest = Row(
        "Rest",
        max(0.0, total.wall - sum(row.wall for row in total.children)),
        max(0.0, total.user - sum(row.user for row in total.children)),
        0,
        [],
    )
    if display == "tree":
        return [*total.children, rest]
    if display == "list":
        return [*sorted(_sum_by_name(total.children), key=lambda row: -row.wall), rest]
    raise ValueError(f'the display is "tree" or "list", not {display!r}')


def _sum_by_name(rows: list[Row]) -> list[Row]:
    """A row inside another of its name is already part of that one's time."""
    sums: dict[str, Row] = {}
    path: list[str] = []
    for depth, row in _walk(rows):
        del path[depth:]
        if row.name not in path:
            _, wall, user, calls, _ = sums.get(row.name) or Row("", 0.0, 0.0, 0, [])
            sums[row.name] = Row(row.name, wall + row.wall, user + row.user, calls + row.calls, [])
        path.append(row.name)
    return list(sums.values())


def _walk(rows: list[Row]) -> Iterator[tuple[int, Row]]:
    pending = [(0, row) for row in reversed(rows)]
    while pending:
        depth, row = pending.pop()
        yield depth, row
        pending += [(depth + 1, child) for child in reversed(row.children)]


def _cell(seconds: float, whole: float) -> str:
    return f"  {seconds:8.4f} ({100 * seconds / whole if whole else 0:5.1f}%)"
