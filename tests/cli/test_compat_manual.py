"""The commands on the manual's pages for mca-compat and the web page run."""

import pytest

from tests.test_manual import blocks, checkout  # noqa: F401
from tests.tools import product, run


@pytest.mark.parametrize(
    ("page", "shown"), [("mca-compat.md", "Timeline view"), ("html.md", "cycles")]
)
def test_each_command_runs(page, shown, checkout):  # noqa: F811
    assert shown in run("bash", "-ec", "".join(blocks(page, "sh")), **checkout).stdout


def test_the_marked_example_is_one_named_region():
    [text] = blocks("mca-compat.md", "asm")
    assert "[0] Code Region - sum" in run(product("mca-compat"), "-mcpu=skylake", input=text).stdout
