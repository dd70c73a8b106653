"""The document round every page: its style, its script, and a policy that allows nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from llvmplug.views.html.markup import Content, Markup, join, tag


def _asset(name: str) -> Markup:
    return Markup((Path(__file__).parent / "data" / name).read_text(encoding="utf-8"))


def document(
    command: str, subject: str, facts: Sequence[str], warnings: Sequence[str], *body: Content
) -> str:
    """A whole page on `subject`, which loads nothing and runs no script but its own."""
    script = _asset("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        Markup('<meta charset="utf-8">'),
        Markup('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        tag("title", f"mca {command} {subject}".strip()),
        tag("style", _asset("page.css")),
    )
    header = tag(
        "header",
        tag("h1", tag("span.command", f"mca {command}"), " ", subject),
        tag("span.muted", " · ".join(facts)),
        tag("button", "Light / dark", id="theme", type="button"),
    )
    notices = tag("ul.warnings", (tag("li", each) for each in warnings)) if warnings else None
    page = tag("body", header, tag("main", notices, *body), tag("script", script))
    return str(join(Markup("<!doctype html>\n"), tag("html", head, page, lang="en"), "\n"))
