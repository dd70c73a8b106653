"""The dependency graph, in layers from top to bottom, with the critical chain lit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from llvmplug.analysis.results import Edge, Prediction
from llvmplug.analysis.wording import count
from llvmplug.views.html.markup import Markup, tag
from llvmplug.views.layout import shorten

MAX_NODES = 150
_WIDTH, _HEIGHT, _COLUMN, _LAYER, _MARGIN = 112, 24, 150, 58, 16

Point = tuple[float, float]


def _place(nodes: Sequence[int], edges: Sequence[Edge]) -> dict[int, Point]:
    """The centre of each node: below all that it needs, and in the free column nearest them."""
    producers = defaultdict(list)
    for edge in edges:
        if edge.distance == 0 and edge.producer < edge.consumer:
            producers[edge.consumer].append(edge.producer)
    cells: dict[int, tuple[int, int]] = {}
    taken: set[tuple[int, int]] = set()
    for node in nodes:
        above = [cells[producer] for producer in producers[node]]
        layer = max((layer + 1 for layer, _ in above), default=0)
        wanted = sum(column for _, column in above) / len(above) if above else 0
        free = [column for column in range(len(nodes)) if (layer, column) not in taken]
        cells[node] = (layer, min((abs(column - wanted), column) for column in free)[1])
        taken.add(cells[node])
    return {
        node: (_MARGIN + _WIDTH / 2 + column * _COLUMN, _MARGIN + _HEIGHT / 2 + layer * _LAYER)
        for node, (layer, column) in cells.items()
    }


def _edge(edge: Edge, centres: Mapping[int, Point]) -> Markup:
    (x1, y1), (x2, y2) = centres[edge.producer], centres[edge.consumer]
    if edge.distance == 0:
        top, bottom = y1 + _HEIGHT / 2, y2 - _HEIGHT / 2 - 6
        # An edge that skips layers bows out, so as not to run behind the nodes between.
        bow = -_WIDTH * 0.8 if y2 - y1 > _LAYER and x1 == x2 else 0
        path = f"M{x1} {top}C{x1 + bow} {top + 20} {x2 + bow} {bottom - 20} {x2} {bottom}"
        tip = f"M{x2 - 4} {bottom - 1}h8l-4 7z"
    else:
        # It leaves by the right side and comes back to it, bowing further the further it goes.
        start, end = x1 + _WIDTH / 2, x2 + _WIDTH / 2 + 6
        reach = 26 + min(abs(y1 - y2) / 8, 24)
        path = f"M{start} {y1 + 6}C{start + reach} {y1 + 22} {end + reach} {y2 - 22} {end} {y2 - 6}"
        tip = f"M{end + 1} {y2 - 11}v9l-7 -3z"
    story = f"{edge.register or 'memory'}: {count(edge.latency, 'cycle')}"
    if edge.distance:
        story += f", from {count(edge.distance, 'iteration')} before"
    look = "g.edge" + ".critical" * edge.critical + ".carried" * bool(edge.distance)
    return tag(look, tag("title", story), tag("path.line", d=path), tag("path.tip", d=tip))


def _node(prediction: Prediction, index: int, centre: Point) -> Markup:
    instruction = prediction.instructions[index]
    x, y = centre[0] - _WIDTH / 2, centre[1] - _HEIGHT / 2
    label = shorten(f"{index} {instruction.text.partition(' ')[0]}", 15)
    return tag(
        "g.node.critical" if instruction.critical else "g.node",
        tag("title", instruction.text),
        tag("rect", x=x, y=y, width=_WIDTH, height=_HEIGHT, rx=6),
        tag("text", label, x=centre[0], y=centre[1] + 4, text_anchor="middle"),
        data_index=index,
    )


def dependency_graph(prediction: Prediction) -> Markup | None:
    """The graph, or None if nothing depends on anything."""
    ranked = sorted(prediction.dependencies, key=lambda edge: not edge.critical)
    linked = list(dict.fromkeys(n for edge in ranked for n in (edge.producer, edge.consumer)))
    if not linked:
        return None
    nodes = set(linked[:MAX_NODES])
    edges = [edge for edge in reversed(ranked) if {edge.producer, edge.consumer} <= nodes]
    centres = _place(sorted(nodes), edges)
    drawing = tag(
        "svg",
        (_edge(edge, centres) for edge in edges),
        (_node(prediction, index, centre) for index, centre in centres.items()),
        width=max(x for x, _ in centres.values()) + _WIDTH / 2 + 50,
        height=max(y for _, y in centres.values()) + _HEIGHT / 2 + _MARGIN,
        role="img",
        aria_label="Dependency graph",
    )
    legend = [
        tag("span", tag("i.chain"), "critical"),
        tag("span", tag("i.dashes"), "from an earlier iteration"),
    ]
    if len(linked) > MAX_NODES:
        legend.append(tag("span", f"{MAX_NODES} of {len(linked):,} instructions"))
    heading = tag("h3", "Dependencies")
    return tag("section.graph", heading, tag("p.legend", legend), tag("div.scroll", drawing))
