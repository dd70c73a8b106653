"""The rules that keep the source easy to find one's way in. `lint-imports` checks the layers."""

import ast
import graphlib
import re
from collections import Counter, defaultdict
from functools import cache

import pytest

from llvmplug.machine.architecture import ARCHITECTURES
from tests.tools import ROOT

MOST_FILES = 22  # "about twenty": what one can take in at a glance
ARCHITECTURE_NAMES = {"x86_64", "aarch64", "riscv64", *ARCHITECTURES}


def files(folder, pattern):
    return sorted(path for path in (ROOT / folder).rglob(pattern) if path.is_file())


def shown(path):
    return str(path.relative_to(ROOT))


@cache
def modules():
    """The path and syntax tree of each module of the package and the scripts, by its name."""
    found = {}
    for folder, base in (("llvmplug", ROOT), ("scripts", ROOT / "scripts")):
        for path in files(folder, "*.py"):
            name = ".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__")
            found[name] = path, ast.parse(path.read_bytes())
    return found


def imported(statement):
    """The modules that an import statement names."""
    if isinstance(statement, ast.Import):
        return {alias.name for alias in statement.names}
    if isinstance(statement, ast.ImportFrom):
        members = (f"{statement.module}.{alias.name}" for alias in statement.names)
        return {member if member in modules() else statement.module for member in members}
    return set()


def imports_in(nodes):
    return {name for node in nodes for name in imported(node)}


def assert_no_circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        pytest.fail("a circle: " + " > ".join(reversed(error.args[1])))


def test_no_python_files_import_each_other_in_a_circle():
    """Imports inside functions, and those made only for type checking, count too."""
    assert_no_circle({name: imports_in(ast.walk(tree)) for name, (_, tree) in modules().items()})


def test_no_c_files_include_each_other_in_a_circle():
    """A source and its header count as one file."""
    graph = defaultdict(set)
    for path in files("runtime", "*.[ch]"):
        for name in re.findall(r'^#\s*include "(.+)"', path.read_text(), re.MULTILINE):
            beside = (path.parent / name).resolve()
            header = beside if beside.exists() else ROOT / "runtime" / name
            if header.with_suffix("") != path.with_suffix(""):
                graph[shown(path.with_suffix(""))].add(shown(header.with_suffix("")))
    assert_no_circle(graph)


def test_no_folder_of_code_holds_many_files():
    sizes = Counter(
        shown(path.parent)
        for folder in ("llvmplug", "runtime", "scripts", "tests")
        for path in files(folder, "*")
        if path.suffix in (".py", ".c", ".h", ".cpp", "")
        and path.name != "__init__.py"
        and {"data", "shared"}.isdisjoint(path.relative_to(ROOT).parts)  # which are generated
    )
    assert {folder: size for folder, size in sizes.items() if size > MOST_FILES} == {}


def test_a_class_name_has_one_meaning():
    """A name that starts with an underscore is private to its file, and may recur."""
    homes = defaultdict(list)
    for name, (_, tree) in modules().items():
        for node in tree.body if name.startswith("llvmplug") else ():
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(name)
    assert {name: places for name, places in homes.items() if len(places) > 1} == {}


def names_an_architecture(node):
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return any(map(names_an_architecture, node.elts))
    spelling = getattr(node, "value", None) if isinstance(node, ast.Constant) else None
    spelling = spelling or getattr(node, "id", None) or getattr(node, "attr", None)
    return isinstance(spelling, str) and spelling.lower() in ARCHITECTURE_NAMES


def compared(node):
    """The values that a piece of syntax tests something against."""
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    if isinstance(node, ast.MatchValue):
        return [node.value]
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("startswith", "endswith"):
        return node.args
    return []


def test_shared_code_never_compares_the_name_of_an_architecture():
    found = [
        f"{shown(path)}:{node.lineno}"
        for name, (path, tree) in modules().items()
        if name.startswith(("llvmplug", "tables"))
        and ARCHITECTURE_NAMES.isdisjoint(name.split("."))
        for node in ast.walk(tree)
        if any(map(names_an_architecture, compared(node)))
    ]
    assert found == []


@cache
def loaded_with(name):
    """The modules that importing this one loads."""
    direct = imports_in(modules()[name][1].body) if name in modules() else set()
    return {name}.union(*map(loaded_with, direct))


def test_an_import_inside_a_function_spares_loading_something():
    """Start-up time is the one reason for such an import. `scripts/bench everyday` measures it."""
    needless = {
        f"{shown(path)}:{node.lineno}"
        for name, (path, tree) in modules().items()
        if name.startswith("llvmplug")
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        for node in ast.walk(function)
        if imported(node) and imported(node) <= loaded_with(name)
    }
    assert sorted(needless) == []
