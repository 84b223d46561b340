"""The counts of planted tracks, worked out by hand."""

import numpy as np
import polars as pl
import pytest
from filming import CLOWN, HUMBUG, SIZE, Planted, crossing, encode, max_n, plant_survey, shoot
from hypothesis import given
from hypothesis import strategies as st

import fishcount
from fishcount.batch.pool import LocalPool
from fishcount.counts.abundance import abundance
from fishcount.counts.passage import crossings
from fishcount.demo.clip import Swimmer, film
from fishcount.pipeline.naming import name_tracks
from fishcount.video.deployments import SamplingSettings


def staying(species, first, stop, x=20):
    return Planted(species, dict.fromkeys(range(first, stop), (x, 20, 30, 20)))


FISH = [staying(HUMBUG, 10, 40), staying(HUMBUG, 30, 50, x=100), staying(CLOWN, 60, 70), staying("not a fish", 0, 100)]


def counts_of(tmp_path, fish=FISH, **sampling):
    survey = plant_survey(tmp_path, {"reef": fish, "sand": []}, samplings={"reef": SamplingSettings(**sampling)})
    rows = survey.counts.select("deployment", "species", "max_n", "max_n_time_s", "mean_count", "first_arrival_s")
    return {row[:2]: row[2:] for row in rows.iter_rows()}


def test_every_deployment_has_a_row_for_every_species(tmp_path):
    nothing = 0, None, 0, None
    assert counts_of(tmp_path) == {
        ("reef", HUMBUG): (2, 3, 0.5, 1),
        ("reef", CLOWN): (1, 6, 0.1, 6),
        ("reef", "unidentified"): nothing,
        ("sand", HUMBUG): nothing,
        ("sand", CLOWN): nothing,
        ("sand", "unidentified"): nothing,
    }


def test_the_max_n_of_all_fish_is_not_the_sum_over_species(tmp_path):
    assert max_n(plant_survey(tmp_path, {"reef": FISH})) == {"reef": 2}


def test_a_window_bounds_every_count(tmp_path):
    assert counts_of(tmp_path, start_s=4, end_s=8)["reef", HUMBUG] == (1, 4, 0.25, 0)
    assert counts_of(tmp_path, start_s=2, length_s=5)["reef", CLOWN] == (1, 6, 0.2, 4)


def test_mean_count_over_snapshots(tmp_path):
    assert counts_of(tmp_path, snapshot_s=3)["reef", HUMBUG] == (2, 3, (0 + 2 + 0 + 0) / 4, 1)


@pytest.mark.parametrize("bait_bag", [(90, 0, 60, 60), (0.35, 0, 0.3, 0.4)])
def test_an_ignored_area_in_pixels_or_shares(tmp_path, bait_bag):
    assert counts_of(tmp_path, ignore=[bait_bag])["reef", HUMBUG] == (1, 1, 0.3, 1)


def test_a_species_that_cannot_occur_is_not_given_another_name(tmp_path):
    counts = counts_of(tmp_path, species=["dascyllus ARUANUS"])
    assert (counts["reef", HUMBUG][0], counts["reef", "unidentified"][:2]) == (2, (1, 6))
    assert ("reef", CLOWN) not in counts


@given(st.lists(st.integers(0, 9), max_size=40))
def test_abundance_agrees_with_counting_frame_by_frame(frame_row):
    fish = [frame_row.count(frame) for frame in range(10)]
    found = abundance(np.array(frame_row, int), np.ones(10, bool))
    assert (found.max_n, found.mean_count) == (max(fish), pytest.approx(np.mean(fish)))
    assert found.max_n_frame_row == (fish.index(max(fish)) if frame_row else None)


def passes(xs, y=50):
    boxes = np.array([(x - 20, y - 10, 40, 20) for x in xs], float)
    return crossings(np.zeros(len(xs), int), boxes, (100, 0, 100, 100), most_margin=10)[1].tolist()


@given(st.lists(st.floats(91, 109), max_size=30))
def test_jitter_at_the_line_adds_nothing(jitter):
    assert (passes([50, *jitter, 150]), passes([150, *jitter, 50]), passes([50, *jitter, 50])) == ([1], [-1], [])


def test_passing_beyond_the_lines_end_is_no_crossing():
    assert passes([50, 150], y=140) == []


def test_passage_is_by_species_and_clock_hour(tmp_path):
    def swimming(species, first, xs):
        return Planted(species, {first + step: (x, 50, 30, 20) for step, x in enumerate(xs)})

    fish = [swimming(HUMBUG, 0, [20, 200]), swimming(HUMBUG, 60, [20, 200, 20, 200]), swimming(CLOWN, 70, [200, 20])]
    sampling = SamplingSettings(line=(0.5, 0, 0.5, 1), start_time="2024-06-01T13:59:55")
    plant_survey(tmp_path, {"weir": fish}, samplings={"weir": sampling})
    passage = pl.read_csv(tmp_path / "passage.csv").filter(pl.col("forward") + pl.col("backward") > 0)
    assert passage.select("species", pl.col("hour_start").str.slice(11, 2), "forward", "backward", "net").rows() == [
        (CLOWN, "14", 0, 1, -1),
        (HUMBUG, "13", 1, 0, 1),
        (HUMBUG, "14", 2, 1, 1),
    ]


def test_a_fish_hidden_for_a_second_at_the_line_is_one_fish(tmp_path):
    def behind_a_post(frames):
        for time_s, picture in frames:
            picture[:, 85:171] = (70, 80, 75)
            yield time_s, picture

    swimmer = Swimmer(HUMBUG, 40, [(0, -20, 60), (6, 276, 60)])
    clip = encode(tmp_path / "weir.mp4", behind_a_post(film([swimmer], 6, 10, SIZE)))
    survey = fishcount.count(clip, tmp_path / "out", line=(128, 0, 128, 160))
    assert survey.passage.select("forward", "backward").sum().row(0) == (1, 0)
    assert survey.boxes["track"].n_unique() == 1


def test_a_new_window_recounts_without_decoding_and_columns_carry_through(tmp_path, monkeypatch):
    shoot(tmp_path / "in/a.mp4", [crossing(end=3), crossing(start=0.5, end=2.5, y=105), crossing(start=4, end=7)], 7)
    table = tmp_path / "drops.csv"
    table.write_text("deployment,files,start_s,depth_m,Habitat\nD1,a.mp4,0,12.5,kelp\n")
    assert max_n(fishcount.count(tmp_path / "in", tmp_path / "out", deployments=table)) == {"D1": 2}
    table.write_text(table.read_text().replace(",0,", ",3.5,"))
    monkeypatch.delattr(LocalPool, "submit")
    survey = fishcount.count(tmp_path / "in", tmp_path / "out", deployments=table)
    assert survey.deployments.select("start_s", "all_fish_max_n", "depth_m", "Habitat").row(0) == (3.5, 1, 12.5, "kelp")


def test_a_fish_too_small_or_faint_to_name_is_counted_as_unidentified(tmp_path):
    survey = plant_survey(tmp_path, {"reef": [staying(HUMBUG, 0, 10, x) for x in (20, 80, 140)]})
    analysis = survey.tracks("reef").analysis
    analysis.tracks["size"][1], analysis.boxes["score"][20:] = 9, 0.45
    species, likely, _ = name_tracks(analysis, survey.model.head, (), may_reject=True)
    assert (species.tolist(), likely.tolist()) == ([HUMBUG, "unidentified", "unidentified"], [HUMBUG] * 3)
