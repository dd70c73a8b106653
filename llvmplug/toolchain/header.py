"""Where mca.h lives."""

import os


def include_dir() -> str:
    """The folder that holds mca.h: package data once installed, clang_builtins/ in a checkout."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    installed = os.path.join(package, "include")
    if os.path.isdir(installed):
        return installed
    return os.path.join(os.path.dirname(package), "clang_builtins")


def wrapper_header(macro: str) -> list[str]:
    """The compiler options that bring in the part of mca_wrapper.h that `macro` selects."""
    return [f"-D{macro}", "-include", os.path.join(include_dir(), "mca_wrapper.h")]
