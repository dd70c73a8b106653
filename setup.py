"""Builds the C core, and installs clang_builtins/ as the package's include folder."""

from glob import glob

from setuptools import Extension, find_namespace_packages, setup

core = Extension(
    "llvmplug.machine._core",
    sources=sorted(glob("runtime/**/*.c", recursive=True)),
    depends=sorted(glob("runtime/**/*.h", recursive=True)),
    include_dirs=["runtime"],
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    extra_compile_args=["-std=c17", "-O2", "-g0", "-Wall", "-Wextra", "-fvisibility=hidden"],
    extra_link_args=["-pthread"],
    py_limited_api=True,
)

setup(
    packages=[
        *find_namespace_packages(include=["llvmplug*"], exclude=["*.__pycache__"]),
        "llvmplug.include",
    ],
    package_dir={"llvmplug.include": "clang_builtins"},
    package_data={"": ["*.h", "*.pyi", "py.typed", "data/**/*"]},
    ext_modules=[core],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
