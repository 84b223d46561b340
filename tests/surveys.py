"""A small corrected survey for the tests of exports and of evaluation."""

from fractions import Fraction

import numpy as np
from filming import CLOWN, HUMBUG, Planted, encode, plant_survey

from fishcount.corrections.log import append_action
from fishcount.corrections.make import marks_for
from fishcount.corrections.marks import Action
from fishcount.survey.survey import Survey

NTSC = Fraction(30000, 1001)
ODD_NAME = '=1+1, "<b>é&</b>"'


def blank_video(path, frames, rate=NTSC, size=(96, 64)):
    """Each frame is five levels of grey lighter than the last. `frames` may skip some, for an uneven rate."""
    shades = (np.full((size[1], size[0], 3), 5 * place % 256, np.uint8) for place in range(len(frames)))
    return encode(path, zip((frame / rate for frame in frames), shades, strict=True), rate)


def named_survey(folder, deployments, **how):
    """As `plant_survey`, but any name will do: a person gave each track its own, whatever the model says."""
    unnamed = {name: [fish._replace(species=HUMBUG) for fish in school] for name, school in deployments.items()}
    survey = plant_survey(folder, unnamed, **how)
    for name, school in deployments.items():
        corrected = survey.tracks(name)
        marks = [mark for track, fish in enumerate(school) for mark in marks_for(corrected, track, fish.species)]
        append_action(survey.path, Action(marks))
    return Survey(folder)


def school(species, fish, frame=0):
    return [Planted(species, {frame: (10 * place, 10, 8, 8)}) for place in range(fish)]


def chaptered_survey(folder):
    """Every third frame of NTSC video: two chapters, a namesake in another folder, and a video without fish."""
    videos = {
        "A": [blank_video(folder / "in/a" / name, range(40)) for name in ("GX010007.MP4", "GX020007.MP4")],
        "B": [blank_video(folder / "in/b #é/GX010007.MP4", range(31))],
        "C": [blank_video(folder / "in/empty.mkv", range(12))],
    }
    deployments = {
        "A": [
            Planted(HUMBUG, {0: (0, 0, 20, 10), 3: (6, 3, 20, 10), 39: (76, 54, 20, 10)}),
            Planted(CLOWN, {3: (50.25, 30.5, 30, 20)}),
            Planted("not a fish", {3: (30, 40, 9, 9)}),
            Planted(ODD_NAME, {0: (40, 20, 16, 16), 36: (44, 20, 16, 16)}, video=1),
        ],
        "B": [Planted("unidentified", {30: (1, 2, 30, 40)})],
        "C": [],
    }
    return named_survey(folder / "reef", deployments, videos=videos, every=3)
