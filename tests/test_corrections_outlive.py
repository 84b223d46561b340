"""Corrections, undo, recounts, regrouping, growing files and kills in any order, on real counts of drawn footage.

Each fish has a lane of its own, so a box's height in the picture says which fish it is.
"""

import shutil
from contextlib import suppress

import polars as pl
from filming import CLOWN, HUMBUG, crossing, shoot
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

import fishcount
from fishcount.corrections.log import append_action
from fishcount.corrections.make import marks_for
from fishcount.corrections.marks import Action, standing
from fishcount.species import NOT_FISH

LANES = {30: HUMBUG, 80: CLOWN, 125: HUMBUG}
VIDEOS = ("GX010001.MP4", "GX020001.MP4", "other.mp4")
NAMES = ("Gadus morhua", "Molva molva", NOT_FISH)


def test_every_correction_is_in_force_on_its_own_fish_or_is_reported(tmp_path, tmp_path_factory, workers):
    for seed, name in enumerate(VIDEOS):
        cast = [crossing(species, 0.2, 2.8, y, leftwards=y == 80) for y, species in LANES.items()]
        # Three empty seconds keep one video's fish from being joined to the next's.
        shoot(
            tmp_path / name,
            cast,
            6,
            seed=seed // 2,
            container_options={"movflags": "faststart"},
            options={"crf": str(20 + seed)},
        )
    footage = {name: (tmp_path / name).read_bytes() for name in VIDEOS}
    in_force = []

    class Season(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder = tmp_path_factory.mktemp("season")
            self.drive, self.output = self.folder / "drive", self.folder / "survey"
            self.drive.mkdir()
            (self.drive / VIDEOS[0]).write_bytes(footage[VIDEOS[0]][: len(footage[VIDEOS[0]]) // 3])
            (self.drive / VIDEOS[2]).write_bytes(footage[VIDEOS[2]])
            fishcount.count(self.drive, self.output)
            self.log, self.said = [], {}
            """For each action: its video and lane, the name, and the frames that she saw the fish in."""

        def boxes(self):
            tables = [table.with_columns(pl.col("track") - 1 - first) for first, table in self.numbered_tables()]
            lane = ((pl.col("y") + pl.col("h") / 2) // 53).clip(0, 2)
            return pl.concat(tables).with_columns(pl.col("video").str.split("/").list.last(), lane=lane)

        def numbered_tables(self):
            first = 0
            for tracks, table in fishcount.Survey(self.output).box_tables(everything=True):
                yield first, table
                first += len(tracks.species)

        def record(self, action):
            append_action(self.output, action)
            self.log.append(action)

        @rule(place=st.floats(0, 0.999), name=st.sampled_from(NAMES))
        def correct(self, place, name):
            boxes = self.boxes()
            box = boxes.row(int(place * len(boxes)), named=True)
            self.record(Action(marks_for(fishcount.Survey(self.output).tracks(box["deployment"]), box["track"], name)))
            frames = boxes.filter(deployment=box["deployment"], track=box["track"])["frame"]
            self.said[self.log[-1].id] = box["video"], box["lane"], name, set(frames)

        @precondition(lambda self: self.log)
        @rule(place=st.integers(0, 99))
        def undo(self, place):
            self.record(Action(undoes=self.log[place % len(self.log)].id))

        @rule(name=st.sampled_from(VIDEOS[:2]))
        def finish_copying(self, name):
            if self.drive.exists():
                (self.drive / name).write_bytes(footage[name])
                self.recount({}, None)

        @rule()
        def plug_or_unplug(self):
            away = self.folder / "away"
            away.rename(self.drive) if away.exists() else self.drive.rename(away)

        @rule(
            change=st.sampled_from(
                [
                    {"rate": 5},
                    {"rate": 3},
                    {"rate": "all"},
                    {"by_folder": True},
                    {"by_folder": False},
                    {"parameters": {"pixels": 25_000}},
                ]
            ),
            killed_after=st.sampled_from([None, None, 0, 1]),
        )
        def recount(self, change, killed_after):
            workers.done, workers.killed_after = [], killed_after
            try:
                with suppress(KeyboardInterrupt):
                    fishcount.count(output=self.output, **change)
            except fishcount.FishcountError as error:
                assert "out of reach" in str(error)

        @invariant()
        def corrections_hold(self):
            reported = {one.id.split("/")[0] for one in fishcount.Survey(self.output).unplaced}
            said = [(action.id, *self.said[action.id]) for action in standing(self.log)]
            for (video, lane), boxes in self.boxes().group_by("video", "lane"):
                own = [(key, name, frames) for key, *fish, name, frames in said if fish == [video, lane]]
                for frame, species, checked in boxes.select("frame", "species", "checked").iter_rows():
                    assert not checked or species in [name for _, name, _ in own], "a mark touches another fish"
                    if own and frame in own[-1][2] and own[-1][0] not in reported:
                        assert (species, checked) == (own[-1][1], True), "a mark is neither in force nor reported"
                        in_force.append(own[-1][0])
                assert boxes["frame"].is_unique().all(), "a fish is counted twice"

        def teardown(self):
            shutil.rmtree(self.folder)

    run_state_machine_as_test(Season, settings=settings(max_examples=12, stateful_step_count=14))
    assert len(set(in_force)) > 10
