"""Training both detectors on the same pictures, with the strong one teaching the fast one.

The fast one learns to give the strong one's features (as in PKD; Cao et al. 2022), and takes its word on whatever the
labels leave open: the fish that labellers skipped, and the frames that they never looked at.
"""

from collections.abc import Collection, Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fishcount.detect.settings import NetworkSettings
from fishcount.detect.votes import merge_boxes
from fishcount.geometry import iou
from fishcount.training.networks.detector import DetectorNetwork, Level, Pyramid, features_of
from fishcount.training.networks.detector_loss import Cells, cells_of, clarity_loss, finding_loss

STRONG, FAST = "strong", "fast"
_SURELY_FISH, _SURELY_WATER = 0.42, 0.1
"""The strong detector's scores above and below which it is believed."""
_SAME_FISH = 0.3
_IMITATED_STRIDES, _IMITATION_WEIGHT = (8, 16, 32), 2.0


class Detectors(nn.Module):
    """Those that are not `learning` stay as they are, and may still teach."""

    def __init__(self, nets: Mapping[str, DetectorNetwork], learning: Collection[str]) -> None:
        super().__init__()
        self.nets, self.learning = nn.ModuleDict(nets), set(learning)
        for name in nets.keys() - self.learning:
            nets[name].requires_grad_(False)
        self.widen = nn.ModuleDict()
        if STRONG in nets and FAST in self.learning:
            widths = nets[FAST].shape.width, nets[STRONG].shape.width
            self.widen.update({str(stride): nn.Conv2d(*widths, 1, bias=False) for stride in _IMITATED_STRIDES})

    def train(self, mode: bool = True) -> Detectors:
        super().train(mode)
        for name in self.nets.keys() - self.learning:
            self.nets[name].eval()
        return self

    def forward(self, planes: Tensor) -> tuple[dict[str, list[Level]], Tensor]:
        """What each detector says, and how far the fast one's features are from the strong one's."""
        features, pyramids, levels = features_of(planes), {}, {}
        for name, net in self.nets.items():
            assert isinstance(net, DetectorNetwork)
            pyramids[name] = net.pyramid(features)
            levels[name] = net.levels(pyramids[name])
        return levels, self._unlikeness(pyramids) if self.widen else features.new_zeros(())

    def _unlikeness(self, pyramids: Mapping[str, Pyramid]) -> Tensor:
        def standardised(features: Tensor) -> Tensor:
            return functional.batch_norm(features.float(), None, None, training=True)

        pairs = ((widen(pyramids[FAST][int(key)]), pyramids[STRONG][int(key)]) for key, widen in self.widen.items())
        errors = [functional.mse_loss(standardised(own), standardised(wanted.detach())) for own, wanted in pairs]
        return torch.stack(errors).mean()


def detectors_loss(detectors: Detectors, planes: Tensor, boxes: Tensor, is_water: Tensor, is_rated: Tensor) -> Tensor:
    """The arguments are the fields of a `Batch`."""
    levels, unlikeness = detectors(planes)
    with torch.autocast(planes.device.type, enabled=False):
        cells = {name: cells_of(own, planes.shape[2]) for name, own in levels.items()}
        loss = _IMITATION_WEIGHT * unlikeness
        for name in sorted(detectors.learning):
            known = boxes, is_water
            if name == FAST and STRONG in cells:
                seems_water = _seems_water(levels[STRONG], is_water.shape[1:])
                known = completed_boxes(cells[STRONG], boxes, is_water), is_water | seems_water
            loss = loss + finding_loss(cells[name], *known) + clarity_loss(cells[name], boxes, is_rated)
        return loss


@torch.no_grad()
def completed_boxes(teacher: Cells, boxes: Tensor, is_water: Tensor) -> Tensor:
    """The labelled boxes, and the teacher's sure ones wherever a fish may have been left without a label."""
    scores = teacher.fish.sigmoid()
    pictures, voters = (~teacher.looking_at(is_water) & (scores > _SURELY_FISH)).nonzero().T
    votes = torch.column_stack([pictures, _sized(teacher.corners[pictures, voters]), scores[pictures, voters]])
    all_votes, labelled = votes.cpu().numpy(), torch.column_stack([boxes[:, 0], _sized(boxes[:, 1:])]).cpu().numpy()
    added = [np.empty((0, 5))]
    for picture in np.unique(all_votes[:, 0]):
        found = merge_boxes(all_votes[all_votes[:, 0] == picture, 1:], _SURELY_FISH, NetworkSettings())[:, :4]
        new = found[iou(found, labelled[labelled[:, 0] == picture, 1:]).max(axis=1, initial=0) < _SAME_FISH]
        added.append(np.column_stack([np.full(len(new), picture), new[:, :2], new[:, :2] + new[:, 2:]]))
    return torch.cat([boxes, boxes.new_tensor(np.vstack(added))])


@torch.no_grad()
def _seems_water(teacher: list[Level], size: torch.Size) -> Tensor:
    """A map of where no cell nearby, of any level, sees a fish."""
    nearby = (functional.max_pool2d(level.fish[:, None], 3, 1, 1) for level in teacher)
    return torch.cat([functional.interpolate(logits, size) for logits in nearby], 1).amax(1).sigmoid() < _SURELY_WATER


def _sized(corners: Tensor) -> Tensor:
    return torch.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
