"""What a detector is taught.

Each labelled fish is given to the few cells that already see it best, as in RTMDet (Lyu et al. 2022), which sorts
out crowds better than a fixed rule. Their scores learn how well their boxes fit; other cells learn that they are water.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from fishcount.training.data.patches import MAP_STRIDE
from fishcount.training.networks.detector import Level

_MOST_CELLS = 10
"""For one fish. It gets about as many cells as have a good box for it."""
_BOX_WEIGHT, _CLARITY_WEIGHT = 2.0, 0.15
_USUAL_CELLS = 10
"""A floor under the number of cells that a picture's loss is shared among, for pictures with few fish."""
_SMALLEST_REACH = 3.0
"""Pixels from its centre within which even a speck has cells."""
_REACH, _LEVELS = 4, 4
"""A fish's cells lie within this many cells of its centre, on any of at most this many levels."""


class Cells(NamedTuple):
    """The cells of all levels in one row, for a batch of N pictures."""

    centres: Tensor
    """(cells, 2)"""
    strides: Tensor
    """(cells,)"""
    corners: Tensor
    """(N, cells, 4): left, top, right and bottom of each cell's box."""
    fish: Tensor
    clarity: Tensor

    def looking_at(self, maps: Tensor) -> Tensor:
        """(N, cells): what one of a batch's maps holds at each cell's centre."""
        columns, rows = (self.centres / MAP_STRIDE).long().T
        return maps[:, rows, columns]


def finding_loss(cells: Cells, boxes: Tensor, is_water: Tensor) -> Tensor:
    """`boxes` and `is_water` are as in a `Batch`."""
    weight, quality = cells.looking_at(is_water).float(), torch.zeros_like(cells.fish)
    pictures, chosen, fish = _assign(cells, boxes)
    overlap, generalised = _overlaps(cells.corners[pictures, chosen], fish)
    quality[pictures, chosen], weight[pictures, chosen] = overlap.detach(), torch.ones_like(overlap)
    box_loss = ((1 - generalised) * overlap.detach().clamp(min=0.2)).sum()
    score_loss = _cross_entropy(cells.fish, quality) * (cells.fish.sigmoid() - quality).square() * weight
    return (score_loss.sum() + _BOX_WEIGHT * box_loss) / (quality.sum() + _USUAL_CELLS * len(is_water))


def clarity_loss(cells: Cells, boxes: Tensor, is_rated: Tensor) -> Tensor:
    """Clarity is whether the labellers boxed a fish, given that the cell sees one."""
    pictures, asked = (cells.looking_at(is_rated) & (cells.fish > -2)).nonzero().T
    overlaps = _overlaps(cells.corners[pictures, asked, None].detach(), boxes[:, 1:])[0]
    is_labelled = ((overlaps > 0.45) & (pictures[:, None] == boxes[:, 0])).any(1)
    loss = _cross_entropy(cells.clarity[pictures, asked], is_labelled.float())
    loss = loss * cells.fish[pictures, asked].sigmoid().detach()
    return _CLARITY_WEIGHT * loss.sum() / (_USUAL_CELLS * len(is_rated))


def cells_of(levels: Sequence[Level], width: int) -> Cells:
    """`width` is that of the pictures."""
    centres, cell_strides = [], []
    for level in levels:
        stride = width // level.fish.shape[2]
        ys, xs = (torch.arange(side, device=level.fish.device) for side in level.fish.shape[1:])
        centres.append((torch.cartesian_prod(ys, xs).flip(1) + 0.5) * stride)
        cell_strides.append(torch.full_like(centres[-1][:, 0], stride))
    middle = torch.cat(centres)
    sides = torch.cat([level.sides.flatten(2) for level in levels], 2).transpose(1, 2)
    return Cells(
        middle,
        torch.cat(cell_strides),
        torch.cat([middle - sides[..., :2], middle + sides[..., 2:]], 2),
        torch.cat([level.fish.flatten(1) for level in levels], 1),
        torch.cat([level.clarity.flatten(1) for level in levels], 1),
    )


@torch.no_grad()
def _assign(cells: Cells, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The picture and the cell of each cell that is to find a fish, and the corners of that fish."""
    pictures, fish = boxes[:, :1].long(), boxes[:, None, 1:]
    near, offsets, is_on_fish = _cells_near(cells, boxes[:, 1:])
    overlap = _overlaps(cells.corners[pictures, near], fish)[0] * is_on_fish
    logits = cells.fish[pictures, near]
    score_cost = _cross_entropy(logits, overlap) * (logits.sigmoid() - overlap).square()
    cost = score_cost - 3 * (overlap + 1e-7).log() + 10 ** (offsets.norm(dim=2) - 3)
    cost, best = cost.masked_fill(~is_on_fish, torch.inf).topk(_MOST_CELLS, largest=False)
    wanted = overlap.topk(_MOST_CELLS).values.sum(1, keepdim=True).round().clamp(min=1)
    cost = cost.masked_fill(torch.arange(_MOST_CELLS, device=cost.device) >= wanted, torch.inf)
    # A cell that two fish want goes to the one that it sees better.
    chosen = near.gather(1, best)
    places = pictures * len(cells.centres) + chosen
    cheapest = cost.new_full((cells.fish.numel(),), torch.inf).scatter_reduce(0, places.ravel(), cost.ravel(), "amin")
    rows, ranks = (cost.isfinite() & (cost == cheapest[places])).nonzero().T
    return pictures[rows, 0], chosen[rows, ranks], fish[rows, 0]


def _cells_near(cells: Cells, fish: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each fish: the cells nearest its centre, how many cells across and down they lie, and which are on it."""
    middle = (fish[:, :2] + fish[:, 2:]) / 2
    across, down = ((cells.centres[:, axis] - middle[:, axis, None]).abs() for axis in (0, 1))
    most = min(_LEVELS * (2 * _REACH) ** 2, len(cells.centres))
    near = (across.maximum(down) / cells.strides).topk(most, largest=False, sorted=False).indices
    pixels = (cells.centres[near] - middle[:, None]).abs()
    offsets = pixels / cells.strides[near, None]
    half_size = ((fish[:, 2:] - fish[:, :2]) / 2).maximum((cells.strides[0] / 2 + 0.1).clamp(min=_SMALLEST_REACH))
    return near, offsets, ((offsets < _REACH) & (pixels < half_size[:, None])).all(2)


def _overlaps(found: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of boxes given by their corners. The two arrays broadcast against each other."""

    def area(near: Tensor, far: Tensor) -> Tensor:
        size = (far - near).clamp(min=0)
        return size[..., 0] * size[..., 1]

    low, high = torch.minimum(found, true), torch.maximum(found, true)
    shared, hull = area(high[..., :2], low[..., 2:]), area(low[..., :2], high[..., 2:])
    union = area(found[..., :2], found[..., 2:]) + area(true[..., :2], true[..., 2:]) - shared
    return shared / union, shared / union - 1 + union / hull


def _cross_entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
