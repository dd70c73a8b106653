"""Keeping names and source text from acting on the user's terminal."""


def printable(text: str, keep: str = "") -> str:
    """`text` with each control or invisible character, but those in `keep`, as an escape."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in keep else _escape(char) for char in text)


def _escape(char: str) -> str:
    if "\udc80" <= char <= "\udcff":  # how Python keeps a byte of a name that is not UTF-8
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode()
