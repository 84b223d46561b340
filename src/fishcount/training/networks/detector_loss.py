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
_BOX_WEIGHT, _CLARITY_WEIGHT = 2.0, 0.05
_USUAL_CELLS = 10
"""A floor under the number of cells that a picture's loss is shared among, for pictures with few fish."""
_SMALLEST_REACH = 3.0
"""Pixels from its centre within which even a speck has cells."""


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
    box_loss = cells.corners.new_zeros(())
    for picture in range(len(is_water)):
        if len(fish := boxes[boxes[:, 0] == picture, 1:]):
            chosen, owners = _assign(cells, picture, fish)
            overlap, generalised = _overlaps(cells.corners[picture, chosen], fish[owners])
            quality[picture, chosen], weight[picture, chosen] = overlap.detach(), 1
            box_loss = box_loss + ((1 - generalised) * overlap.detach().clamp(min=0.2)).sum()
    score_loss = _cross_entropy(cells.fish, quality) * (cells.fish.sigmoid() - quality).square() * weight
    return (score_loss.sum() + _BOX_WEIGHT * box_loss) / (quality.sum() + _USUAL_CELLS * len(is_water))


def clarity_loss(cells: Cells, boxes: Tensor, is_rated: Tensor) -> Tensor:
    """Clarity is whether the labellers boxed a fish, given that the cell sees one."""
    is_asked, is_labelled = cells.looking_at(is_rated) & (cells.fish > -2), torch.zeros_like(cells.fish)
    for picture in range(len(is_rated)):
        if len(fish := boxes[boxes[:, 0] == picture, 1:]):
            asked = is_asked[picture].nonzero()[:, 0]
            best = _overlaps(cells.corners[picture, asked, None].detach(), fish)[0].amax(1)
            is_labelled[picture, asked] = (best > 0.45).float()
    loss = _cross_entropy(cells.clarity, is_labelled) * is_asked * cells.fish.sigmoid().detach()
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
def _assign(cells: Cells, picture: int, fish: Tensor) -> tuple[Tensor, Tensor]:
    """The cells that are to find a fish, and the row of `fish` for each."""
    middle = (fish[:, :2] + fish[:, 2:]) / 2
    reach = ((fish[:, 2:] - fish[:, :2]) / 2).clamp(min=max(_SMALLEST_REACH, float(cells.strides[0]) / 2 + 0.1))
    # A cell must lie on the fish, and within a few cells of its centre.
    across, down = ((cells.centres[:, axis] - middle[:, axis, None]).abs() for axis in (0, 1))
    near = 4 * cells.strides
    owners, candidates = ((across < near.minimum(reach[:, :1])) & (down < near.minimum(reach[:, 1:]))).nonzero().T
    overlap = _overlaps(cells.corners[picture, candidates], fish[owners])[0]
    logits = cells.fish[picture, candidates]
    distance = torch.hypot(across[owners, candidates], down[owners, candidates]) / cells.strides[candidates]
    score_cost = _cross_entropy(logits, overlap) * (logits.sigmoid() - overlap).square()
    used, columns = candidates.unique(return_inverse=True)
    cost = fish.new_full((len(fish), len(used)), torch.inf)
    cost[owners, columns] = score_cost - 3 * (overlap + 1e-7).log() + 10 ** (distance - 3)
    overlaps = torch.zeros_like(cost).index_put_((owners, columns), overlap)
    most = min(_MOST_CELLS, len(used))
    wanted = overlaps.topk(most).values.sum(1, keepdim=True).round().clamp(min=1).long()
    dearest = cost.topk(most, largest=False).values.gather(1, wanted - 1)
    # A cell that two fish want goes to the one that it sees better.
    cheapest, owner = cost.masked_fill(cost > dearest, torch.inf).min(0)
    return used[cheapest.isfinite()], owner[cheapest.isfinite()]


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
