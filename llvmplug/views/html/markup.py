"""Building HTML in which every string is text unless it was made here."""

from collections.abc import Iterable
from html import escape

from llvmplug.terminal import printable


class Markup(str):
    """HTML that is safe as it stands."""


Content = str | int | None | Iterable["Content"]


def join(*content: Content) -> Markup:
    """Markup as it is, text escaped, None as nothing, and collections flattened."""
    parts: list[str] = []
    for item in content:
        if isinstance(item, Markup):
            parts.append(item)
        elif isinstance(item, str | int):
            parts.append(escape(printable(str(item), keep="\n")))
        elif item is not None:
            parts.append(join(*item))
    return Markup("".join(parts))


def tag(name: str, /, *content: Content, **attributes: str | float | None) -> Markup:
    """An element. `name` may end in classes, as in "td.number". In keys, "_" stands for "-"."""
    name, *classes = name.split(".")
    attributes["class"] = " ".join(filter(None, classes)) or None
    written = "".join(
        f' {key.replace("_", "-")}="{join(value if isinstance(value, str) else f"{value:.8g}")}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{join(*content)}</{name}>")


def sentence(text: str) -> Markup:
    """A finding's words, with what it puts between backticks as code."""
    parts = text.split("`")
    return join(tag("code", part) if odd % 2 else part for odd, part in enumerate(parts))


def table(kind: str, headings: Iterable[Content], rows: Iterable[Content]) -> Markup:
    """A table of ready-made heading cells and rows, which scrolls if it is too wide."""
    head = tag("thead", tag("tr", headings))
    return tag("div.scroll", tag(f"table.{kind}", head, tag("tbody", rows)))
