"""The predictions of `mca blocks`, as CSV or JSON."""

from collections.abc import Sequence

from llvmplug.analysis.block_list import BadRow
from llvmplug.terminal import printable

COLUMNS = ("hex", "cycles_per_iteration", "total_cycles", "error")

Outcome = tuple[float, int] | str


def render_csv(blocks: Sequence[bytes | BadRow], outcomes: Sequence[Outcome]) -> str:
    """A header, and a row for each block."""
    # A batch has far fewer distinct figures than rows, and formatting a float is slow.
    tails = {
        outcome: f",,,{_cell(outcome)}\n"
        if isinstance(outcome, str)
        else f",{round(outcome[0], 4)},{outcome[1]},\n"
        for outcome in set(outcomes)
    }
    rows = [
        (block.hex() if isinstance(block, bytes) else _cell(block.text)) + tails[outcome]
        for block, outcome in zip(blocks, outcomes, strict=True)
    ]
    return ",".join(COLUMNS) + "\n" + "".join(rows)


def json_rows(
    blocks: Sequence[bytes | BadRow], outcomes: Sequence[Outcome]
) -> list[dict[str, object]]:
    """The same rows, with None for an empty cell."""
    rows = []
    for block, outcome in zip(blocks, outcomes, strict=True):
        cells: list[object] = [block.hex() if isinstance(block, bytes) else block.text]
        if isinstance(outcome, str):
            cells += [None, None, outcome]
        else:
            cells += [round(outcome[0], 4), outcome[1], None]
        rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return rows


def _cell(text: str) -> str:
    text = printable(text)
    if text.startswith(("=", "+", "-", "@")):  # a spreadsheet would run it as a formula
        text = "'" + text
    if "," in text or '"' in text or ";" in text:
        text = '"' + text.replace('"', '""') + '"'
    return text
