"""Builds the C core, and installs clang_builtins/ as the package's include folder."""

import sys
from glob import glob

from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_ext import build_ext


class BuildCore(build_ext):
    """The core uses gcc's extensions and POSIX threads, so Windows needs MinGW-w64, not MSVC."""

    def finalize_options(self) -> None:
        super().finalize_options()
        if sys.platform == "win32":
            self.compiler = self.compiler or "mingw32"

    def get_libraries(self, ext: Extension) -> list[str]:
        # setuptools would name this very Python's DLL, which a wheel for all versions must not.
        return ["python3"] if sys.platform == "win32" else super().get_libraries(ext)


PLUGIN = glob("runtime/record/qemu/*.c")
SHARED = {
    "depends": sorted(glob("runtime/**/*.h", recursive=True)),
    "include_dirs": ["runtime"],
    "extra_compile_args": ["-std=c17", "-O2", "-g0", "-Wall", "-Wextra", "-fvisibility=hidden"],
    "py_limited_api": True,
}
core = Extension(
    "llvmplug.machine._core",
    sources=sorted({*glob("runtime/**/*.c", recursive=True)} - {*PLUGIN}),
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    libraries=["m"],
    extra_link_args=["-pthread"],
    **SHARED,
)
# QEMU loads this one, and Python never does.
plugin = Extension("llvmplug.trace._plugin", PLUGIN, extra_link_args=["-pthread"], **SHARED)
if sys.platform == "win32":
    core.define_macros.append(("MS_WIN64", "1"))  # Python 3.11's headers set it only for MSVC
    core.extra_link_args.append("-static")  # users have none of MinGW's DLLs

setup(
    packages=[
        *find_namespace_packages(include=["llvmplug*"], exclude=["*.__pycache__"]),
        "llvmplug.include",
    ],
    package_dir={"llvmplug.include": "clang_builtins"},
    package_data={"": ["*.h", "*.pyi", "py.typed", "data/**/*"]},
    ext_modules=[core, plugin] if sys.platform == "linux" else [core],
    cmdclass={"build_ext": BuildCore},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
