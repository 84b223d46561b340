"""report.html"""

import base64
import re
from dataclasses import replace

import numpy as np
import pytest
from filming import CLOWN, HUMBUG, Planted, encode, plant_survey

from fishcount import Survey
from fishcount.corrections.log import append_action
from fishcount.corrections.make import confirming_marks, marks_for
from fishcount.corrections.marks import Action
from fishcount.pictures import decode_picture
from fishcount.pipeline.records import Video
from fishcount.report import stills
from fishcount.report.files import write_results
from fishcount.video.deployments import SamplingSettings

FISH = [
    Planted(HUMBUG, dict.fromkeys(range(4, 12), (10, 20, 30, 15))),
    Planted(HUMBUG, dict.fromkeys(range(8, 12), (50, 22, 28, 14))),
    Planted(CLOWN, dict.fromkeys(range(16, 18), (5, 5, 20, 20))),
]


@pytest.fixture
def clip(tmp_path):
    """Each frame's brightness is ten times its number."""
    return encode(tmp_path / "reef.mp4", ((n / 10, np.full((64, 96, 3), 10 * n, np.uint8)) for n in range(20)))


@pytest.fixture
def survey(tmp_path, clip):
    return plant_survey(tmp_path / "survey", {"reef": FISH}, {"reef": [clip]})


def page_of(survey):
    write_results(Survey(survey.path))
    return (survey.path / "report.html").read_text("utf-8")


def pictures_in(page):
    return [decode_picture(base64.b64decode(code)) for code in re.findall(r'base64,([^"]+)', page)]


def frames_in(page):
    return [round(picture.mean() / 10) for picture in pictures_in(page)]


def rename(survey, track, species):
    append_action(survey.path, Action(marks_for(survey.tracks("reef"), track, species)))


def test_each_max_n_has_its_frame_its_boxes_and_its_time_course(survey):
    page = page_of(survey)
    assert frames_in(page) == [16, 8]
    assert 'd="M10 20h30v15h-30zM50 22h28v14h-28z"' in page
    assert 'd="M0 0h2v-1h2v-1h2v2z"' in page
    assert survey.model.path.name in page


def test_it_needs_nothing_outside_itself(survey):
    page = page_of(survey)
    links = re.findall(r'(?:src|href)="?([^ >"]+)', page)
    assert {link for link in links if not link.startswith("data:")} == {"#f0-0", "#f0-1"}
    assert "<script" not in page and "url(" not in page


def test_a_correction_moves_the_frame_and_is_marked_as_checked(survey):
    rename(survey, 1, "<b>x</b>")
    append_action(survey.path, Action(confirming_marks(Survey(survey.path).tracks("reef"), 1, 10)))
    page = page_of(survey)
    assert frames_in(page) == [10, 16, 4]
    assert "&lt;b&gt;x&lt;/b&gt;</i> <b>MaxN 1 ✓" in page and "<b>x</b>" not in page


def test_pictures_outlive_the_footage_and_one_that_is_lacking_is_owned_up_to(survey, clip):
    clip.unlink()
    rename(survey, 1, "Gadus morhua")
    page = page_of(survey)
    assert frames_in(page) == [16, 8]
    assert "boxes alone: 1." in page


def test_a_failure_is_named_and_never_reads_as_no_fish(survey):
    video = Video("/footage/<i>.mp4", "failed", "the file is empty")
    failed = replace(survey.records["reef"], name="lost", videos=[video], analysis=None)
    page = page_of(Survey.save(survey.path, survey.settings, [failed], ["A <note>"]))
    assert "not counted" in page and "<td>0" not in page.partition("What failed")[0]
    assert all(text in page for text in ("/footage/&lt;i&gt;.mp4", "the file is empty", "A &lt;note&gt;"))


def test_passage_and_the_design_are_shown(tmp_path):
    swimmer = Planted(HUMBUG, {frame: (5 * frame, 20, 30, 15) for frame in range(40)})
    page = page_of(
        plant_survey(tmp_path, {"weir": [swimmer]}, samplings={"weir": SamplingSettings(line=[100, 0, 100, 160])})
    )
    assert "passage 1 forward, 0 backward" in page and "[100.0, 0.0, 100.0, 160.0]" in page


def test_with_too_many_pictures_they_shrink_and_every_species_keeps_its_best(tmp_path, clip, survey, monkeypatch):
    monkeypatch.setattr(stills, "MOST_STILLS", 2)
    monkeypatch.setattr(stills, "_SIZES", ((1, 96 * 64), (2, 48 * 32)))
    deployments = {"bay": FISH[:1], "cove": FISH[:1], "reef": FISH}
    page = page_of(plant_survey(survey.path, deployments, {name: [clip] for name in deployments}))
    assert (frames_in(page), {picture.shape for picture in pictures_in(page)}) == ([16, 8], {(32, 48, 3)})
    monkeypatch.setattr(stills, "MOST_BYTES", 0)
    rename(survey, 0, HUMBUG)
    assert "boxes alone: 4." in page_of(survey)
