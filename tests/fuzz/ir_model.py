"""Fuzzes the IR model and the passes over it, with text that LLVM would mostly never print.

pip install atheris
python -m tests.fuzz.ir_model -max_total_time=600
"""

import os
import sys

import atheris

with atheris.instrument_imports(include=["llvmplug"]):
    from llvmplug.codegen import culprit
    from llvmplug.codegen.ir import model, pipelines
    from llvmplug.errors import McaError

from tests.fuzz.lines import spliced, words_and_lines

PIECES = [
    *words_and_lines("*.ll"),
    "  %x = getelementptr [2 x i8], ptr @a, i32 0, i32 1\n",
    "  %x = bitcast ptr %x to ptr\n",
    "  call void @llvm.mca.region.start(ptr %x)\n",
    "}\ndefine void @h() {\n",
]


def fuzz(data):
    body = spliced(atheris.FuzzedDataProvider(data), PIECES)
    text = model.ascii_only(
        f'@a = private constant [2 x i8] c"a\\00"\ndefine void @f() {{\n{body}\n}}\n'
    )
    try:
        culprit.function_at_ir_line(text, 4)
        assert str(model.parse(text)) == text
        pipelines.fence_markers(*pipelines.number_markers(text))
        pipelines.erase_markers(text)
    except McaError:
        return
    except Exception:
        print(repr(text), file=sys.stderr)
        raise


if __name__ == "__main__":
    os.environ["MCA_VERIFY"] = "1"
    atheris.Setup(sys.argv, fuzz)
    atheris.Fuzz()
