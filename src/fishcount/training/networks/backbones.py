"""Pretrained networks from timm, cut into the stages that a detector reads."""

from itertools import pairwise
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from fishcount.detect.motion import PLANES


def load_backbone(name: str, pretrained: bool) -> Any:
    # Networks ported from TensorFlow pad by the picture's size, which is slow and exports badly.
    padding: dict[str, Any] = {"pad_type": ""} if name.startswith("tf_") else {}
    net = timm.create_model(name, pretrained=pretrained, **padding)
    for layer in net.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.__class__ = _Depthwise
    return net


def backbone_stages(name: str, pretrained: bool) -> list[nn.Module]:
    """A ResNet, MobileNet or EfficientNet as four stages that take motion planes to strides 4, 8, 16 and 32."""
    net: Any = load_backbone(name, pretrained)
    if hasattr(net, "layer1"):
        first = nn.Sequential(_widened(net.conv1), net.bn1, net.act1, net.maxpool, net.layer1)
        return [first, net.layer2, net.layer3, net.layer4]
    # The last block of each stride ends a stage. A MobileNet's very last only widens the features for its classifier.
    ends = [level["stage"] for level in net.feature_info if level["reduction"] in (4, 8, 16)]
    ends.append(len(net.blocks) - isinstance(net, timm.models.MobileNetV3))
    first = nn.Sequential(_widened(net.conv_stem), net.bn1, *net.blocks[: ends[0]])
    return [first, *(nn.Sequential(*net.blocks[start:stop]) for start, stop in pairwise(ends))]


def _widened(stem: Any) -> nn.Module:
    """The first layer, for all the planes. A fish's difference from the background looks like a fish."""
    wide = nn.Conv2d(PLANES, stem.out_channels, stem.kernel_size, stem.stride, stem.kernel_size[0] // 2, bias=False)
    with torch.no_grad():
        colour, grey = stem.weight, stem.weight.sum(1, keepdim=True)
        filters = [0.8 * colour, 0.5 * colour.roll(1, 0), 0.2 * grey.roll(2, 0), 0.2 * grey.roll(3, 0)]
        wide.weight.copy_(torch.cat(filters, 1))
    return wide


class _Depthwise(nn.Conv2d):
    """Stays in 32 bits on a CPU, where the 16-bit gradient of a depthwise convolution is many times slower."""

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu:
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            if self.training and input.shape[-1] < self.kernel_size[-1]:
                # So is that of a map narrower than the kernel, unless it is padded beforehand.
                padded = functional.pad(input.float(), [int(self.padding[0])] * 4)
                return functional.conv2d(padded, self.weight, None, self.stride, groups=self.groups).to(input.dtype)
            return super().forward(input.float()).to(input.dtype)
