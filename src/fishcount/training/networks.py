"""The two networks and their losses."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from fishcount.detect.motion import PLANES, STRIDE
from fishcount.training.targets import Targets

EMBEDDING_SIZE = 256
COSINE_SCALE = 16.0
PLANE_SCALE = 1 / 40
_NECK = 64
_SKIPPED_BY_LABELLERS = 22 * 22


class Detector(nn.Module):
    """Motion planes (N, H, W, PLANES; 8 bits) to a fish logit and four box sides at each cell."""

    def __init__(self, backbone: str, pretrained: bool) -> None:
        super().__init__()
        net = _backbone(backbone, pretrained)
        stem = nn.Conv2d(PLANES, net.conv_stem.out_channels, 3, 2, 1, bias=False)
        with torch.no_grad():
            # A fish's difference from the background looks like a fish, so the same filters suit it.
            colour, grey = net.conv_stem.weight, net.conv_stem.weight.sum(1, keepdim=True)
            stem.weight.copy_(
                torch.cat([0.8 * colour, 0.5 * colour.roll(1, 0), 0.2 * grey.roll(2, 0), 0.2 * grey.roll(3, 0)], 1)
            )
        self.levels = nn.ModuleList([nn.Sequential(stem, net.bn1, *net.blocks[:2]), net.blocks[2], net.blocks[3]])
        self.laterals = nn.ModuleList(
            _unit(level["num_chs"], 1) for level in [*net.feature_info[2:4], {"num_chs": 128}]
        )
        self.blend = _unit(_NECK, 3)
        self.head = nn.Sequential(_unit(_NECK, 3), _unit(_NECK, 3))
        self.fish, self.sides = nn.Conv2d(_NECK, 1, 1), nn.Conv2d(_NECK, 4, 1)
        for layer, bias in ((self.fish, -4.0), (self.sides, 1.0)):
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.constant_(layer.bias, bias)  # type: ignore[arg-type]

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        return self.cells((planes.permute(0, 3, 1, 2).float() - 128) * PLANE_SCALE)

    def cells(self, features: Tensor) -> tuple[Tensor, Tensor]:
        levels = []
        for level, lateral in zip(self.levels, self.laterals, strict=True):
            features = level(features)
            levels.append(lateral(features))
        middle = self.blend(levels[1] + functional.interpolate(levels[2], scale_factor=2))
        features = self.head(levels[0] + functional.interpolate(middle, scale_factor=2))
        with torch.autocast(features.device.type, enabled=False):
            features = features.float()
            return self.fish(features)[:, 0], STRIDE * (self.sides(features).clamp(max=5).exp() - 1)


class Identifier(nn.Module):
    """Crops (N, H, W, RGB; 8 bits) to embeddings of length one, with a prototype for each class."""

    def __init__(self, backbone: str, pretrained: bool, prototypes: int) -> None:
        super().__init__()
        net = _backbone(backbone, pretrained)
        self.body = nn.Sequential(net.conv_stem, net.bn1, net.blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten())
        # The first layers' edges and colours suit any picture, and would take a third of the time to train.
        nn.Sequential(net.conv_stem, net.bn1, *net.blocks[:2]).requires_grad_(False)
        self.project = nn.Sequential(
            nn.Linear(net.num_features, EMBEDDING_SIZE, bias=False), nn.BatchNorm1d(EMBEDDING_SIZE)
        )
        self.prototypes = nn.Parameter(0.05 * torch.randn(prototypes, EMBEDDING_SIZE))

    def forward(self, crops: Tensor) -> Tensor:
        pixels = crops.permute(0, 3, 1, 2).float()
        # Stretch a murky crop, and take out most of the water's colour but not all of the fish's.
        sample = pixels[:, :, ::4, ::4]
        mean = sample.mean((2, 3), keepdim=True)
        contrast = (sample - mean).abs().mean((1, 2, 3), keepdim=True) + 4
        level = mean - (mean - 114) * contrast / 160
        return functional.normalize(self.project(self.body((pixels - level) * (0.8 / contrast))).float())


def detector_loss(net: Detector, planes: Tensor, *fields: Tensor) -> Tensor:
    """Quality focal loss on the scores and generalised IoU on the boxes."""
    wanted = Targets(*fields)  # type: ignore[arg-type]
    logits, sides = net(planes)
    size, true_size = sides[:, :2] + sides[:, 2:], wanted.sides[:, :2] + wanted.sides[:, 2:]
    inner, outer = torch.minimum(sides, wanted.sides), torch.maximum(sides, wanted.sides)  # type: ignore[arg-type]
    area, shared = size.clamp(min=0.1).prod(1), (inner[:, :2] + inner[:, 2:]).clamp(min=0).prod(1)
    union, hull = area + true_size.prod(1) - shared, (outer[:, :2] + outer[:, 2:]).prod(1)
    overlap = shared / union
    box_loss = (2 - overlap - union / hull) * wanted.box_weight
    quality = (overlap.detach() / 0.75).clamp(0.3, 1) * (wanted.fish_weight > 0)
    # Labellers skip small fish, which go unpunished. Large things that they skip are rare in patches, so weigh more.
    doubt = torch.where(area.detach() < _SKIPPED_BY_LABELLERS, 0.05, 1.6)
    weight = wanted.water_weight * torch.where(wanted.maybe_fish, doubt, 1.0) + wanted.fish_weight  # type: ignore[call-overload]
    missed = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    score_loss = missed * (logits.sigmoid() - quality).square() * weight
    return (2 * score_loss.sum() + box_loss.sum()) / (wanted.fish_weight.sum() + len(planes))


def identifier_loss(net: Identifier, crops: Tensor, allowed: Tensor) -> Tensor:
    """Cross-entropy where `allowed` marks the prototypes that would be right: a fish of no known species has many."""
    embeddings = net(crops)
    with torch.autocast(crops.device.type, enabled=False):
        log_shares = (COSINE_SCALE * embeddings @ functional.normalize(net.prototypes).T).log_softmax(1)
        return -(0.95 * log_shares.masked_fill(~allowed, -1e4).logsumexp(1).mean() + 0.05 * log_shares.mean())


class _Depthwise(nn.Conv2d):
    """Stays in 32 bits on a CPU, where the 16-bit gradient of a depthwise convolution is many times slower."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            if self.training and input.shape[-1] < self.kernel_size[-1]:
                # So is that of a map narrower than the kernel, unless it is padded beforehand.
                padded = functional.pad(input.float(), [int(self.padding[0])] * 4)
                return functional.conv2d(padded, self.weight, None, self.stride, groups=self.groups).to(input.dtype)
            return super().forward(input.float()).to(input.dtype)


def _backbone(name: str, pretrained: bool) -> Any:
    net = timm.create_model(name, pretrained=pretrained)
    for layer in net.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.__class__ = _Depthwise
    return net


def _unit(channels: int, kernel: int) -> nn.Module:
    convolution = nn.Conv2d(channels, _NECK, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(_NECK), nn.ReLU(inplace=True))
