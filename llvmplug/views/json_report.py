"""Results to JSON and back. Saved reports of every earlier release must keep loading."""

import dataclasses
import functools
import json
import math
import types
import typing
from collections.abc import Mapping
from typing import Any

from llvmplug.analysis.results import SCHEMA, Report
from llvmplug.errors import McaError

# Subclasses append their fields, but a reader wants to see first what an entry is about.
_LEADING_KEYS = ("id", "name", "function", "cpu", "section", "member")


def render_json(value: object) -> str:
    """`value` and any dataclasses in it as JSON. It is ASCII, so no name acts on a terminal."""
    text = json.dumps(value, allow_nan=False, check_circular=False, default=_as_object)
    return text + "\n"


def parse_report(text: str, name: str) -> Report:
    """The saved output of `mca analyze --json` or `mca scan --json`. Unknown keys are skipped."""
    try:
        document = json.loads(text)
        if not isinstance(document, dict) or "schema" not in document:
            raise ValueError('it has no "schema"')
        if document["schema"] != SCHEMA:
            raise McaError(
                f"{name} has schema {document['schema']}, and this release reads schema {SCHEMA}. "
                "Upgrade llvmplug."
            )
        entries = document.get("regions", document.get("loops"))
        report: Report = _load(Report, {**document, "regions": entries}, "report")
    except (ValueError, RecursionError, OverflowError) as error:
        raise McaError(f'{name} is not the output of "mca analyze --json": {error}') from None
    return report


def _as_object(result: object) -> dict[str, object]:
    kind: type = type(result)
    return {key: getattr(result, key) for key in _keys(kind)}


@functools.cache
def _keys(kind: type) -> tuple[str, ...]:
    names = [field.name for field in dataclasses.fields(kind)]
    if "id" not in names:
        return tuple(names)
    return tuple(dict.fromkeys([*(key for key in _LEADING_KEYS if key in names), *names]))


@functools.cache
def _field_types(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def _load(kind: Any, value: Any, where: str) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else _load(arguments[0], value, where)
    if origin is tuple and isinstance(value, list):
        return tuple(_load(arguments[0], item, where) for item in value)
    if origin is Mapping and isinstance(value, dict):
        return {key: _load(arguments[1], item, where) for key, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        fields = {
            key: _load(field_type, value[key], key)
            for key, field_type in _field_types(kind).items()
            if key in value
        }
        try:
            return kind(**fields)
        except TypeError:
            raise ValueError(f'an entry of "{where}" lacks a key') from None
    if kind is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if kind is not float and type(value) is kind:
        return value
    raise ValueError(f'"{where}" is missing or of the wrong type')
