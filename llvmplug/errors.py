"""The root of the project's exceptions."""


class McaError(Exception):
    """Bad input or usage. The message says what is wrong, where, and what to do."""


class LimitError(McaError):
    """The input is past one of the stated limits."""
