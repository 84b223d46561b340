"""What the detectors are taught."""

import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")
pytest.importorskip("timm", reason="needs the train extra")

from fishcount.training.networks.detector import Level  # noqa: E402
from fishcount.training.networks.detector_loss import cells_of, clarity_loss, finding_loss  # noqa: E402
from fishcount.training.networks.distillation import completed_boxes  # noqa: E402
from fishcount.training.networks.echo import Echo  # noqa: E402

LABELLED, SKIPPED = (1, 16, 16, 48, 32), (1, 72, 40, 120, 56)
"""The second picture's number, and a fish's left, top, right and bottom."""


def seeing(*fish):
    """The cells of two pictures, of which those on these fish see them exactly. Also gives the level itself."""
    level = Level(torch.full((2, 8, 16), -8.0), torch.full((2, 4, 8, 16), 4.0), torch.zeros(2, 8, 16))
    ys, xs = torch.meshgrid(8 * torch.arange(8) + 4, 8 * torch.arange(16) + 4, indexing="ij")
    for picture, left, top, right, bottom in fish:
        sides = torch.stack([xs - left, ys - top, right - xs, bottom - ys]).float()
        is_on = (sides > 0).all(0)
        level.fish[picture, is_on], level.sides[picture][:, is_on] = 3, sides[:, is_on]
    return cells_of([Level(*(part.requires_grad_() for part in level))], 128), level


def water_but_for_the_skipped_fish():
    is_water = torch.ones(2, 16, 32, dtype=torch.bool)
    is_water[1, 10:14, 18:30] = False
    return is_water


def test_a_skipped_fish_is_never_taught_as_water_but_as_unclear():
    (cells, level), boxes = seeing(LABELLED, SKIPPED), torch.tensor([LABELLED]).float()
    is_rated = torch.ones(2, 16, 32, dtype=torch.bool)
    (finding_loss(cells, boxes, water_but_for_the_skipped_fish()) + clarity_loss(cells, boxes, is_rated)).backward()
    assert not level.fish.grad[1, 5:7, 9:15].any()
    assert (level.clarity.grad[1, 5:7, 9:15] > 0).all()
    assert (level.clarity.grad[1, 2:4, 2:6] < 0).all()


def test_a_fish_is_taught_in_its_own_picture_only():
    cells, is_water = seeing(LABELLED)[0], torch.ones(2, 16, 32, dtype=torch.bool)
    right, wrong = (torch.tensor([[picture, *LABELLED[1:]]]).float() for picture in (1, 0))
    assert finding_loss(cells, right, is_water) < 0.01 < 0.5 < finding_loss(cells, wrong, is_water)


def test_the_teacher_adds_the_fish_that_the_labellers_skipped():
    completed = completed_boxes(
        seeing(LABELLED, SKIPPED)[0], torch.tensor([LABELLED]).float(), water_but_for_the_skipped_fish()
    )
    assert completed.round().tolist() == [list(LABELLED), list(SKIPPED)]


def test_an_echo_keeps_its_boxes_on_its_fish():
    planes, echo = torch.zeros(2, 64, 128, 8, dtype=torch.uint8), Echo()
    planes[1, 16:32, 16:48] = 255
    batch = planes, torch.tensor([LABELLED]).float(), water_but_for_the_skipped_fish(), torch.zeros(2, 16, 32)
    planes, boxes, is_water, _ = next(both for _ in range(100) if len((both := echo.joined(batch))[0]) == 4)
    assert boxes.tolist() == [list(LABELLED), [3, 80, 16, 112, 32]]
    assert planes[3, 16:32, 80:112].all()
    assert not is_water[3, 10:14, 2:14].any()
