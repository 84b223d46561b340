"""The detector network: a backbone, a feature pyramid, and a small head on some of the pyramid's levels."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fishcount.detect.motion import PLANES
from fishcount.training.networks.backbones import backbone_stages

PLANE_SCALE = 1 / 40
_STAGE_STRIDES = (4, 8, 16, 32)
_CLARITY = 5
"""Its place among a head's answers."""
Pyramid = dict[int, Tensor]
"""The features at each stride."""


@dataclass(frozen=True)
class DetectorShape:
    """The defaults are those of release 0.1.0's detector, which did not store its shape."""

    backbone: str
    width: int = 64
    """Channels of the pyramid. The level of stride 4 has half as many, since it has so many cells."""
    finest: int = 8
    coarsest: int = 8
    """The strides of the first and last level that give boxes. Fine ones find specks, coarse ones see a large fish."""

    @classmethod
    def fast(cls, backbone: str) -> DetectorShape:
        return cls(backbone, width=64, finest=8, coarsest=32)

    @classmethod
    def strong(cls, backbone: str) -> DetectorShape:
        return cls(backbone, width=96, finest=4, coarsest=32)

    @property
    def strides(self) -> list[int]:
        return [stride for stride in _STAGE_STRIDES if self.finest <= stride <= self.coarsest]


class Level(NamedTuple):
    """What the cells of one level say."""

    fish: Tensor
    """(N, H, W) logits of how well the cell's box fits a fish."""
    sides: Tensor
    """(N, 4, H, W) pixels from the cell's centre to the left, top, right and bottom of its box."""
    clarity: Tensor
    """(N, H, W) logits of whether that fish is clear enough for a person to name."""


class DetectorNetwork(nn.Module):
    """Motion planes (N, H, W, PLANES; 8 bits) to a `Level` for each of its strides, finest first."""

    def __init__(self, shape: DetectorShape, pretrained: bool) -> None:
        super().__init__()
        self.shape = shape
        self.stages = nn.ModuleList(backbone_stages(shape.backbone, pretrained))
        self.laterals, self.blends, self.heads = nn.ModuleDict(), nn.ModuleDict(), nn.ModuleDict()
        for stride, channels in zip(_STAGE_STRIDES, self._stage_channels(), strict=True):
            width = shape.width // 2 if stride == 4 else shape.width
            if stride >= shape.finest:
                self.laterals[str(stride)] = _unit(channels, width, 1)
            if shape.finest <= stride < 32:
                self.blends[str(stride)] = _unit(width, width, 3)
            if stride in shape.strides:
                self.heads[str(stride)] = _BoxHead(width, stride)
        # Wide steps let the coarsest cells see both ends of a fish that fills the picture.
        reaches = (1, 2, 3) if shape.coarsest == 32 else ()
        self.context = nn.ModuleList(_unit(shape.width, shape.width, 3, reach) for reach in reaches)
        self.narrow = _unit(shape.width, shape.width // 2, 1) if shape.finest == 4 else nn.Identity()

    def forward(self, planes: Tensor) -> list[Level]:
        return self.levels(self.pyramid(features_of(planes)))

    def pyramid(self, features: Tensor) -> Pyramid:
        pyramid = {}
        for stride, stage in zip(_STAGE_STRIDES, self.stages, strict=True):
            features = stage(features)
            if stride >= self.shape.finest:
                pyramid[stride] = self.laterals[str(stride)](features)
        for unit in self.context:
            pyramid[32] = pyramid[32] + unit(pyramid[32])
        for stride in (16, 8, 4):
            if stride in pyramid:
                above = self.narrow(pyramid[8]) if stride == 4 else pyramid[2 * stride]
                enlarged = functional.interpolate(above, scale_factor=2)
                pyramid[stride] = self.blends[str(stride)](pyramid[stride] + enlarged)
        return pyramid

    def levels(self, pyramid: Pyramid) -> list[Level]:
        return [self.heads[str(stride)](pyramid[stride]) for stride in self.shape.strides]

    @property
    def has_learned_clarity(self) -> bool:
        return any(head.answer.weight[_CLARITY].any() for head in self.modules() if isinstance(head, _BoxHead))

    @torch.no_grad()
    def _stage_channels(self) -> list[int]:
        features, channels = torch.zeros(1, PLANES, 64, 64), []
        for stage in self.stages.eval():
            features = stage(features)
            channels.append(features.shape[1])
        self.stages.train()
        return channels


def with_coarse_levels(net: DetectorNetwork) -> DetectorNetwork:
    """A fast detector with all its levels. That of release 0.1.0 had only the finest, and keeps what it learned."""
    if net.shape == (shape := DetectorShape.fast(net.shape.backbone)):
        return net
    grown = DetectorNetwork(shape, pretrained=False)
    for layer in grown.context.modules():
        if isinstance(layer, nn.BatchNorm2d):
            # The new layers add to the old ones' features, so they start quietly.
            nn.init.constant_(layer.weight, 0.05)
    grown.load_state_dict(net.state_dict(), strict=False)
    return grown


def features_of(planes: Tensor) -> Tensor:
    return (planes.permute(0, 3, 1, 2).float() - 128) * PLANE_SCALE


class _BoxHead(nn.Module):
    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.unit = _unit(width, width, 3)
        self.answer = nn.Conv2d(width, 6, 1)
        nn.init.normal_(self.answer.weight, std=0.01)
        nn.init.zeros_(self.answer.weight[_CLARITY])
        # At first hardly any cell sees a fish, and each box is a few cells wide.
        self.answer.bias = nn.Parameter(torch.tensor([-4.5, 1, 1, 1, 1, 0]))

    def forward(self, features: Tensor) -> Level:
        features = self.unit(features)
        with torch.autocast(features.device.type, enabled=False):
            answer = self.answer(features.float())
            return Level(answer[:, 0], self.stride * (answer[:, 1:5].clamp(max=5).exp() - 1), answer[:, _CLARITY])


def _unit(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=dilation * (kernel // 2), dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
