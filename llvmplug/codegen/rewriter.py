"""The only way in which passes edit a model. Each edit updates the symbol tables already built."""

from collections.abc import Callable

from llvmplug.codegen.structure import Node, Scope
from llvmplug.codegen.symbols import SymbolTableCollection, SymbolTableError


class Rewriter:
    def __init__(self, symbols: SymbolTableCollection) -> None:
        self._symbols = symbols

    def insert_before(self, anchor: Node, node: Node) -> None:
        self._insert(_scope_of(anchor), anchor.previous, node)

    def insert_after(self, anchor: Node, node: Node) -> None:
        self._insert(_scope_of(anchor), anchor, node)

    def append(self, scope: Scope, node: Node) -> None:
        self._insert(scope, scope.last, node)

    def erase(self, node: Node) -> None:
        scope = _scope_of(node)
        self._symbols.note_erasure(scope, node)
        scope.unlink(node)

    def replace(self, old: Node, new: Node) -> None:
        """One step, so `new` may define the name that `old` did."""
        scope, after = _scope_of(old), old.previous
        self.erase(old)
        self._insert(scope, after, new)

    def get_or_declare(self, scope: Scope, name: str, declare: Callable[[], Node]) -> Node:
        """The definition of `name` in `scope`. If there is none, `declare` makes it."""
        node = self._symbols.lookup(scope, name)
        if node is None:
            node = declare()
            self.append(scope, node)
        return node

    def _insert(self, scope: Scope, after: Node | None, node: Node) -> None:
        self._symbols.note_insertion(scope, node)
        scope.link(node, after)


def _scope_of(node: Node) -> Scope:
    if node.parent is None:
        raise SymbolTableError("the node is in no scope")
    return node.parent
