"""Results to JSON and back. Saved reports of every earlier release must keep loading."""

import dataclasses
import functools
import json

from llvmplug.analysis.results import SCHEMA, Report
from llvmplug.errors import McaError
from llvmplug.typed_json import load_typed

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
        report: Report = load_typed(Report, {**document, "regions": entries}, "report")
    except (ValueError, RecursionError, OverflowError) as error:
        raise McaError(f'{name} is not the output of "mca analyze --json": {error}') from None
    return report


def _as_object(result: object) -> dict[str, object]:
    kind: type = type(result)
    keys = _keys(kind)
    return {key: getattr(result, key) for key in keys} if keys[0] == "id" else vars(result)


@functools.cache
def _keys(kind: type) -> tuple[str, ...]:
    names = [field.name for field in dataclasses.fields(kind)]
    if "id" not in names:
        return tuple(names)
    return tuple(dict.fromkeys([*(key for key in _LEADING_KEYS if key in names), *names]))
