"""The manual's examples run as written, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from filming import CLOWN, HUMBUG, crossing, shoot

from fishcount.cli import run
from fishcount.drawing import draw_fish
from fishcount.pictures import encode_jpeg

ROOT = Path(__file__).parents[1]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """The folders that the examples speak of."""
    clips = ["reef/monday.mp4", "weir/001.mp4", "weir/002.mp4"]
    clips += [f"baited/drop-{drop}/{side}/GX010001.MP4" for drop in (1, 2) for side in ("left", "right")]
    for seed, clip in enumerate(clips):
        shoot(tmp_path / clip, [crossing(end=2)], 2, seed=seed)
    (tmp_path / "stills").mkdir()
    for number in range(3):
        (tmp_path / "stills" / f"{number}.jpg").write_bytes(encode_jpeg(np.full((120, 160, 3), 90 + number, np.uint8)))
    for species in (HUMBUG, CLOWN):
        (folder := tmp_path / "crops" / species).mkdir(parents=True)
        for beat in range(4):
            (folder / f"{beat}.jpg").write_bytes(
                encode_jpeg(np.ascontiguousarray(draw_fish(species, 60, beat)[..., :3]))
            )
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["tutorials", "api", "teaching", "surveys"])
def test_examples_run(desk, page):
    blocks = re.findall(r"```(\w+) ?(.*)\n([^`]*)```", (ROOT / "docs" / f"{page}.md").read_text())
    assert blocks
    for language, name, text in blocks:
        if language == "csv":
            Path(name).write_text(text)
        elif language == "python":
            exec(text, {})
        else:
            for line in text.splitlines():
                # The drops here are far shorter than their hour, which makes them partial.
                assert run(shlex.split(line)[1:]) == ("--deployments" in line), line


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
