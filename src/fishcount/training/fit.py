"""The training loop of both networks. It resumes from its last checkpoint."""

import copy
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from fishcount.geometry import Array

Net = TypeVar("Net", bound=nn.Module)
_CHECKPOINT_S = 60
_WARM_UP, _COOL_DOWN = 0.01, 0.4
log = logging.getLogger(__name__)


def fit(
    net: Net,
    batch: Callable[[np.random.Generator], Sequence[Array]],
    loss_of: Callable[..., Tensor],
    *,
    steps: int,
    learning_rate: float,
    checkpoint: Path,
    seed: int,
) -> Net:
    """Train, and return the running average of the weights. Each step's batch depends on the seed and step alone."""
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    torch.set_flush_denormal(True)
    net = net.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    average = copy.deepcopy(net).requires_grad_(False)
    groups = [
        {"params": [p for p in net.parameters() if (p.ndim > 1) == decays], "weight_decay": 0.03 * decays}
        for decays in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    parts = {"net": net, "average": average, "optimiser": optimiser}
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])  # type: ignore[attr-defined]
        first = saved["step"]
    in_16_bits = (
        torch.cuda.is_bf16_supported()
        if device.type == "cuda"
        else device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    )
    saved_at, losses = time.monotonic(), []
    for step in range(first, steps):
        for group in optimiser.param_groups:
            group["lr"] = learning_rate * min(1, (step + 1) / (_WARM_UP * steps), (steps - step) / (_COOL_DOWN * steps))
        tensors = [torch.from_numpy(array).to(device) for array in batch(np.random.default_rng([seed, step]))]
        with torch.autocast(device.type, torch.bfloat16, enabled=in_16_bits):
            loss = loss_of(net, *tensors)
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 5.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if step % 8 == 0 or step == steps - 1:
            _blend(average, net, max(0.01, 40 / (step + 40)))
        if time.monotonic() - saved_at > _CHECKPOINT_S or step == steps - 1:
            state = {name: part.state_dict() for name, part in parts.items()}  # type: ignore[attr-defined]
            torch.save(state | {"step": step + 1}, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            log.info("%s: step %d of %d, loss %.3f", checkpoint.stem, step + 1, steps, np.mean(losses))
            saved_at, losses = time.monotonic(), []
    return average.cpu().eval()


def _blend(average: nn.Module, net: nn.Module, share: float) -> None:
    for mine, theirs in zip(average.state_dict().values(), net.state_dict().values(), strict=True):
        if mine.is_floating_point():
            mine.lerp_(theirs, share)
