"""Where mca.h lives."""

import os


def include_dir() -> str:
    """The folder that holds mca.h: package data once installed, clang_builtins/ in a checkout."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    installed = os.path.join(package, "include")
    if os.path.isdir(installed):
        return installed
    return os.path.join(os.path.dirname(package), "clang_builtins")


def offer_header(environment: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """`environment`, changed so that a compiler finds mca.h.

    An option would be recorded by -frecord-command-line, and refused for some inputs.
    """
    folders = [environment.get(b"CPATH", b""), os.fsencode(include_dir())]
    return environment | {b"CPATH": b":".join(filter(None, folders))}


def wrapper_header(macro: str) -> list[str]:
    """The compiler options that bring in the part of mca_wrapper.h that `macro` selects."""
    return [f"-D{macro}", "-include", os.path.join(include_dir(), "mca_wrapper.h")]
