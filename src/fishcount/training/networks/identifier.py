"""The identifier network and its loss."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from fishcount.training.networks.backbones import load_backbone

EMBEDDING_SIZE = 256
COSINE_SCALE = 16.0


class IdentifierNetwork(nn.Module):
    """Crops (N, H, W, RGB; 8 bits) to embeddings of length one, with a prototype for each class."""

    def __init__(self, backbone: str, pretrained: bool, prototypes: int) -> None:
        super().__init__()
        net = load_backbone(backbone, pretrained)
        # A MobileNet widens its features in its last block, and an EfficientNet after it.
        widen = [net.conv_head, net.bn2] if isinstance(net, timm.models.EfficientNet) else []
        self.body = nn.Sequential(net.conv_stem, net.bn1, net.blocks, *widen, nn.AdaptiveAvgPool2d(1), nn.Flatten())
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


def identifier_loss(net: IdentifierNetwork, crops: Tensor, allowed: Tensor) -> Tensor:
    """Cross-entropy where `allowed` marks the prototypes that would be right: a fish of no known species has many."""
    embeddings = net(crops)
    with torch.autocast(crops.device.type, enabled=False):
        log_shares = (COSINE_SCALE * embeddings @ functional.normalize(net.prototypes).T).log_softmax(1)
        return -(0.95 * log_shares.masked_fill(~allowed, -1e4).logsumexp(1).mean() + 0.05 * log_shares.mean())
