import cmath
import doctest
import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.feature import hog, local_binary_pattern, multiblock_lbp
from skimage.transform import integral_image
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fishcount.errors import FishcountError
from fishcount.identify import descriptors
from fishcount.identify.descriptors import DESCRIPTORS, Layout, describe, gradients, patterns
from fishcount.identify.descriptors.neighbourhood import Neighbourhood
from fishcount.identify.descriptors.transformer import LocalDescriptors

PATCH = np.array([[10, 20, 30], [40, 50, 60], [70, 80, 95]], np.uint8)
NOISE = np.random.default_rng(0).integers(0, 256, (24, 30), np.uint8)
OFFSETS = list(itertools.product((-1, 0, 1), repeat=2))
FREQUENCIES = [(0, 1 / 3), (1 / 3, 0), (1 / 3, 1 / 3), (-1 / 3, 1 / 3)]


def code(bits):
    return sum(int(bit) << place for place, bit in enumerate(bits))


def is_uniform(value):
    bits = f"{value:08b}"
    return sum(bits[place] != bits[place - 1] for place in range(8)) <= 2


def fourier(window):
    waves = [
        sum(window[y + 1][x + 1] * cmath.exp(-2j * math.pi * (v * y + u * x)) for y, x in OFFSETS)
        for v, u in FREQUENCIES
    ]
    return np.array([wave.real for wave in waves] + [wave.imag for wave in waves])


def slow_votes(name, window):
    """One pixel's (bin, weight) pairs, straight from the definitions."""
    (nw, north, ne), (west, centre, east), (sw, south, se) = window
    steps = [level - centre for level in (east, ne, north, nw, west, sw, south, se)]
    angle = round(math.degrees(math.atan2(south - north, east - west)), 6)
    binary = code(step >= 0 for step in steps)
    match name:
        case "lbp":
            return [(binary, 1)]
        case "lbpu2":
            return [(sum(map(is_uniform, range(binary))) if is_uniform(binary) else 58, 1)]
        case "ltp":
            return [(code(step >= 5 for step in steps), 1), (256 + code(step <= -5 for step in steps), 1)]
        case "lgp":
            return [(code(abs(step) >= sum(map(abs, steps)) / 8 for step in steps), 1)]
        case "lpq":
            return [(code(patterns.lpq_rotation() @ fourier(window) > 0.01), 1)]
        case "wld":
            level = int((math.atan(sum(steps) / max(centre, 1)) / math.pi + 0.5) * 120)
            return [(int(angle % 360 // 45) * 120 + level, 1)]
        case "losib":
            return list(enumerate(map(abs, steps)))
        case "hog":
            return [(int(angle % 180 // 20), math.hypot(south - north, east - west))]


def slow_describe(image, name, columns, rows):
    cells = []
    height, width = image.shape
    for row, column in itertools.product(range(rows), range(columns)):
        ys = range(max(row * height // rows, 1), min((row + 1) * height // rows, height - 1))
        xs = range(max(column * width // columns, 1), min((column + 1) * width // columns, width - 1))
        cell = np.zeros(DESCRIPTORS[name].bins)
        for y, x in itertools.product(ys, xs):
            for place, weight in slow_votes(name, image[y - 1 : y + 2, x - 1 : x + 2].tolist()):
                cell[place] += weight
        cells.append(cell / (np.linalg.norm(cell) or 1 if name == "hog" else len(ys) * len(xs)))
    return np.concatenate(cells)


def test_the_worked_example():
    around = Neighbourhood.of(PATCH)
    assert patterns.lbp(around).bins.item() == 225
    assert patterns.ltp(around, tolerance=15).bins.ravel().tolist() == [224, 256 + 14]
    assert patterns.lgp(around).bins.item() == 204
    assert describe(PATCH, "losib", side=None).tolist() == [10, 20, 30, 40, 10, 20, 30, 45]
    assert gradients.excitation(around).item() == pytest.approx(0.0996687, abs=1e-7)


@pytest.mark.parametrize("name", DESCRIPTORS)
@given(
    # The listed levels make ties, black centres and the largest differences common.
    image=arrays(
        np.uint8,
        st.tuples(st.integers(8, 11), st.integers(8, 11)),
        elements=st.sampled_from([0, 5, 10, 255]) | st.integers(0, 255),
    ),
    columns=st.integers(1, 4),
    rows=st.integers(1, 4),
)
def test_each_descriptor_equals_its_definition(name, image, columns, rows):
    vector = describe(image, f"{name}:{columns}x{rows}", side=None)
    np.testing.assert_allclose(vector, slow_describe(image, name, columns, rows), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_noise_equals_the_definition(name):
    np.testing.assert_allclose(describe(NOISE, f"{name}:3x2", side=None), slow_describe(NOISE, name, 3, 2), atol=1e-4)


def test_lbp_equals_scikit_images_square_ring():
    sums, codes = integral_image(NOISE.astype(np.float32)), patterns.lbp(Neighbourhood.of(NOISE)).bins
    for (y, x), ours in np.ndenumerate(codes):
        # Theirs runs clockwise from the north-west as the highest bit: ours turned by half a ring.
        assert multiblock_lbp(sums, y, x, 1, 1) == (int(ours) << 4 | int(ours) >> 4) & 255


def test_lbp_agrees_with_circular_sampling_along_the_axes():
    theirs = local_binary_pattern(NOISE, 8, 1)[1:-1, 1:-1].astype(int)
    assert np.array_equal(patterns.lbp(Neighbourhood.of(NOISE)).bins & 0b01010101, theirs & 0b01010101)


def test_lbpu2_groups_codes_as_scikit_image_does():
    image = np.random.default_rng(1).integers(0, 256, (200, 200), np.uint8)
    codes, theirs = (local_binary_pattern(image, 8, 1, how).astype(int).ravel() for how in ("default", "nri_uniform"))
    ours = patterns.uniform_bins()[codes]
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs)) == 59


@pytest.mark.parametrize("cells", [1, 2, 3, 4])
def test_hog_equals_scikit_images(cells):
    # A flat rim, because scikit-image lets the outermost pixels vote with half a gradient.
    image = np.pad(np.random.default_rng(cells).integers(0, 256, (44, 44), np.uint8), 2)
    theirs = hog(image, pixels_per_cell=(48 // cells,) * 2, cells_per_block=(1, 1), block_norm="L2")
    np.testing.assert_allclose(describe(image, f"hog:{cells}x{cells}", side=None), theirs, atol=1e-5)


def test_lpq_rotation_decorrelates_and_does_not_depend_on_the_solver(monkeypatch):
    filters = np.array([fourier(window) for window in np.eye(9).reshape(9, 3, 3)]).T
    correlation = 0.9 ** np.array([[math.dist(one, other) for one in OFFSETS] for other in OFFSETS])
    rotation = patterns.lpq_rotation()
    covariance = rotation @ filters @ correlation @ filters.T @ rotation.T
    np.testing.assert_allclose(covariance, np.diag(np.diag(covariance)), atol=1e-4)
    svd, rounding = np.linalg.svd, np.random.default_rng(0).normal(0, 1e-15, (8, 8))
    monkeypatch.setattr(np.linalg, "svd", lambda matrix: (found := svd(matrix + rounding))._replace(Vh=-found.Vh))
    np.testing.assert_allclose(patterns.lpq_rotation.__wrapped__(), rotation, atol=1e-6)


def test_a_batch_of_any_sizes_equals_its_images_one_by_one():
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, (*rng.integers(1, 150, 2), 3), np.uint8) for _ in range(30)] + [NOISE]
    names = [f"{name}:2x3" for name in DESCRIPTORS]
    batch = describe(images, *names)
    assert batch.shape == (31, sum(Layout.parse(name).length for name in names))
    assert np.array_equal(batch, [np.hstack([describe(image, name) for name in names]) for image in images])
    assert describe([], "hog:2x2").shape == (0, 36)


def test_a_scikit_learn_search_picks_the_descriptor_that_tells_bars_from_stripes():
    rng = np.random.default_rng(0)
    bars = (rng.integers(0, 60, (12, 32, 32)) + 150 * (np.arange(32) // 4 % 2)).astype(np.uint8)
    images, labels = np.vstack([bars, bars[:, :, ::-1]]), np.repeat(["dark first", "light first"], 12)
    # Over the whole image the two have the same edges; only a grid sees where the dark bars are.
    choices = {"localdescriptors__descriptors": ["hog:1x1", ("lbpu2:8x1", "hog:1x1")]}
    search = GridSearchCV(make_pipeline(LocalDescriptors(side=None), SVC()), choices, cv=3).fit(images, labels)
    assert search.best_score_ == 1
    assert search.best_index_ == 1


@pytest.mark.parametrize(
    ("images", "name", "complaint"),
    [
        (NOISE, "sift:2x2", "there are hog, lbp"),
        (NOISE, "hog:0x2", "like hog:3x3"),
        (NOISE, "hog:16x1", "too small"),
        (NOISE / 255, "hog", "8-bit"),
        (np.zeros((2, 8, 8, 4), np.uint8), "hog", "grey or RGB"),
        ([NOISE, PATCH], "hog", "different sizes"),
    ],
)
def test_a_wrong_call_says_why(images, name, complaint):
    with pytest.raises(FishcountError, match=complaint):
        describe(images, name, side=None)


def test_the_modules_example_runs():
    results = doctest.testmod(descriptors)
    assert results.attempted and not results.failed


def test_the_manuals_examples_run():
    page = (Path(__file__).parents[1] / "docs" / "descriptors.md").read_text("utf-8")
    examples = re.findall(r"```python\n([^`]*)```", page)
    assert examples
    for example in examples:
        exec(example, {})
