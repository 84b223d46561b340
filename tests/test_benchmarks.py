"""The benchmarks reach into modules that may change, so a rename must not break one unnoticed."""

import ast
import importlib
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_all_that_a_benchmark_imports_from_fishcount_exists(script):
    imports = [node for node in ast.walk(ast.parse(script.read_text())) if isinstance(node, ast.ImportFrom)]
    for node in (node for node in imports if node.module.startswith("fishcount")):
        if ".networks" in node.module:
            pytest.importorskip("torch", reason="needs the train extra")
        module = importlib.import_module(node.module)
        for name in (alias.name for alias in node.names):
            assert hasattr(module, name) or importlib.util.find_spec(f"{node.module}.{name}"), name
