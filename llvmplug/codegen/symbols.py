"""Symbol tables that are built on first lookup, and from then on kept true by the rewriter."""

from __future__ import annotations

from llvmplug.codegen.structure import Node, Scope
from llvmplug.timing import NULL_TIMING, TimingManager


class SymbolTableError(AssertionError):
    """A pass broke a table's contract: a fault in the pass, never in the user's input."""


class SymbolTable:
    """The symbols that one scope holds directly.

    Hand-written assembly may define a name twice, under `.if` and `.else`. The first one counts.
    """

    __slots__ = ("counters", "nodes", "repeated")

    def __init__(self, scope: Scope) -> None:
        self.nodes: dict[str, Node] = {}
        self.repeated: set[str] = set()
        self.counters: dict[str, int] = {}
        for node in scope:
            if node.symbol is not None and self.nodes.setdefault(node.symbol, node) is not node:
                self.repeated.add(node.symbol)


class SymbolTableCollection:
    """The tables of all scopes. `builds` counts how many have been built."""

    def __init__(self, timing: TimingManager = NULL_TIMING) -> None:
        self.builds = 0
        self._timing = timing
        self._tables: dict[Scope, SymbolTable] = {}

    def lookup(self, scope: Scope, name: str) -> Node | None:
        """The node that defines `name` in `scope` itself."""
        return self._table(scope).nodes.get(name)

    def resolve(self, scope: Scope, name: str) -> Node | None:
        """The node that defines `name` in `scope`, or else in the nearest scope around it."""
        found = self.lookup(scope, name)
        if found is None and scope.parent is not None:
            return self.resolve(scope.parent, name)
        return found

    def unique_name(self, scope: Scope, prefix: str) -> str:
        """`prefix` and a number: a name that `scope` lacks, and that no earlier call gave."""
        table = self._table(scope)
        number = table.counters.get(prefix, 0)
        while (name := f"{prefix}{number}") in table.nodes:
            number += 1
        table.counters[prefix] = number + 1
        return name

    def note_insertion(self, scope: Scope, node: Node) -> None:
        """For the rewriter, before it puts `node` in `scope`."""
        table = self._tables.get(scope)
        if table is None or node.symbol is None:
            return
        if table.nodes.setdefault(node.symbol, node) is not node:
            raise SymbolTableError(f"{node.symbol} is already defined")

    def note_erasure(self, scope: Scope, node: Node) -> None:
        """For the rewriter, before it takes `node` from `scope`."""
        table = self._tables.get(scope)
        if table is not None and node.symbol is not None:
            if node.symbol in table.repeated:
                del self._tables[scope]
            else:
                del table.nodes[node.symbol]
        if isinstance(node, Scope):
            for inner in (node, *node.walk()):
                if isinstance(inner, Scope):
                    self._tables.pop(inner, None)

    def verify(self, scope: Scope) -> None:
        """Rebuild the tables of `scope` and all within it, to catch edits made directly."""
        for inner in (scope, *scope.walk()):
            if isinstance(inner, Scope) and inner in self._tables:
                kept, fresh = self._tables[inner].nodes, SymbolTable(inner).nodes
                if kept != fresh:
                    stale = sorted({name for name, _ in kept.items() ^ fresh.items()})
                    raise SymbolTableError(f"the symbol table is wrong about {', '.join(stale)}")

    def _table(self, scope: Scope) -> SymbolTable:
        table = self._tables.get(scope)
        if table is None:
            with self._timing.scope("(A) SymbolTable"):
                table = self._tables[scope] = SymbolTable(scope)
            self.builds += 1
        return table
