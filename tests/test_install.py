"""The package, installed away from the checkout, counts a real video with the model inside it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fishcount
from fishcount.model import DEFAULT_MODEL

ROOT = Path(__file__).parents[1]


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *map(str, arguments), "--quiet", "--no-deps"], check=True)


def wheel(folder):
    pip("wheel", ROOT, "--wheel-dir", folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("needs git and a clone")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_counts_without_torch(data, tmp_path, source):
    site = tmp_path / "site"
    pip("install", source(tmp_path), "--target", site)
    (site / "torch.py").write_text("raise ModuleNotFoundError('torch')")
    video = min((data / "lifeclef2015" / "test_set" / "videos").iterdir())
    script = "import fishcount, sys; print(fishcount.__file__); fishcount.count(sys.argv[1], 'out')"
    alone = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    assert subprocess.check_output([sys.executable, "-c", script, video], **alone).startswith(str(site))
    survey = fishcount.Survey(tmp_path / "out")
    assert fishcount.evaluate(survey, data / "lifeclef2015" / "test_set")["detection"]["recall"] > 0.6


def test_the_default_model_is_small_and_has_a_card():
    assert sum(path.stat().st_size for path in DEFAULT_MODEL.iterdir()) <= 40e6
    card, species = (DEFAULT_MODEL / "README.md").read_text(), fishcount.Model.load().species
    assert len(species) == 15
    assert all(name in card for name in species)
