"""The package's public face."""

import inspect
import subprocess
import sys
from importlib.metadata import version

import pytest

import fishcount

FUNCTIONS = [name for name in fishcount.__all__ if name.islower() and not name.startswith("_")]


@pytest.mark.parametrize(
    "script",
    [
        "import fishcount.identify.descriptors as d; assert d.SIDE",
        "import fishcount.identify.descriptors; assert fishcount.identify.descriptors.SIDE",
        "import fishcount.review.app, fishcount.demo.clip; assert callable(fishcount.review)",
        "from fishcount import identify; from fishcount.identify import descriptors; assert callable(identify)",
        "import fishcount, sys; assert not {'numpy', 'polars', 'av'} & set(sys.modules)",
    ],
)
def test_imports_work_in_a_fresh_interpreter(script):
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == ""


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_documented(name):
    function = getattr(fishcount, name)
    assert set(inspect.signature(function).parameters) <= set(inspect.getdoc(function).splitlines())


def test_it_knows_its_version():
    assert fishcount.__version__ == version("fishcount")
