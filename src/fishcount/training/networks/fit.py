"""The training loop of every network. It resumes from its last checkpoint."""

import copy
import logging
import math
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import loky
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from fishcount.geometry import Array

BatchMaker = Callable[[np.random.Generator], Sequence[Array]]
_CHECKPOINT_S = 60
_WARM_UP, _COOL_DOWN = 0.1, 0.4
"""Shares of the steps over which the learning rate rises from nothing, and falls to nothing."""
_LONGEST_WARM_UP = 200
log = logging.getLogger(__name__)


@contextmanager
def _tiny_numbers_as_zero() -> Iterator[None]:
    """A CPU is many times slower on them. The setting holds for the whole thread, so the caller gets it back."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_tiny_numbers_as_zero()
def fit[Net: nn.Module](
    net: Net,
    batch: BatchMaker,
    loss_of: Callable[..., Tensor],
    *,
    steps: int,
    learning_rate: float,
    paces: Mapping[str, float],
    checkpoint: Path,
    seed: int,
    seconds: float = math.inf,
) -> tuple[Net, int]:
    """Train, and return the running average of the weights and the number of steps taken.

    Each step's batch depends on the seed and step alone. Parameters whose names start with a key of `paces` learn at
    that share of the rate. The schedule fits the `steps` or the `seconds`, whichever end first.
    """
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    net = net.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    average = copy.deepcopy(net).requires_grad_(False)
    optimiser = torch.optim.AdamW(_parameter_groups(net, paces), betas=(0.9, 0.99), fused=True)
    parts = {"net": net, "average": average, "optimiser": optimiser}
    first, spent_s = 0, 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])  # type: ignore[attr-defined]
        first, spent_s = saved["step"], saved.get("spent_s", 0.0)
    in_16_bits = (
        torch.cuda.is_bf16_supported()
        if device.type == "cuda"
        else device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    )
    saved_at, started, losses = time.monotonic(), time.monotonic() - spent_s, []
    step = first - 1
    for step, tensors in enumerate(_batches(batch, seed, range(first, steps), device), first):
        done = min(max(step / steps, (time.monotonic() - started) / seconds), 1)
        is_last = step == steps - 1 or done == 1
        pace = min(1, max((done + 1 / steps) / _WARM_UP, (step + 1) / _LONGEST_WARM_UP), (1 - done) / _COOL_DOWN)
        for group in optimiser.param_groups:
            group["lr"] = learning_rate * pace * group["pace"]
        with torch.autocast(device.type, torch.bfloat16, enabled=in_16_bits):
            loss = loss_of(net, *tensors)
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 5.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.detach())
        if step % 8 == 0 or is_last:
            _blend(average, net, max(0.01, 40 / (step + 40)))
        if time.monotonic() - saved_at > _CHECKPOINT_S or is_last:
            state = {name: part.state_dict() for name, part in parts.items()}  # type: ignore[attr-defined]
            state |= {"step": step + 1, "spent_s": time.monotonic() - started}
            torch.save(state, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            mean_loss = torch.stack(losses).mean().item()
            log.info("%s: step %d, %.0f%% done, loss %.3f", checkpoint.stem, step + 1, 100 * done, mean_loss)
            saved_at, losses = time.monotonic(), []
        if is_last:
            break
    return average.cpu().eval(), step + 1


def _parameter_groups(net: nn.Module, paces: Mapping[str, float]) -> list[dict[str, Any]]:
    """Biases and scales do not decay."""
    groups = defaultdict(list)
    for name, parameter in net.named_parameters():
        pace = next((pace for start, pace in paces.items() if name.startswith(start)), 1)
        groups[0.05 * (parameter.ndim > 1), pace].append(parameter)
    return [{"params": group, "weight_decay": decay, "pace": pace} for (decay, pace), group in groups.items()]


@dataclass(frozen=True)
class _Steps(Dataset):
    batch: BatchMaker
    seed: int

    def __getitem__(self, step: int) -> list[Array]:
        return list(self.batch(np.random.default_rng([self.seed, step])))


def _batches(batch: BatchMaker, seed: int, steps: range, device: torch.device) -> Iterator[list[Tensor]]:
    """A GPU would wait for its examples, so the idle cores make them, where they can share the footage by forking."""
    workers = loky.cpu_count() - 1 if device.type != "cpu" and sys.platform == "linux" else 0
    # OpenCV's own threads would fight the workers for the cores, and do not survive a fork.
    cv2.setNumThreads(0)
    forked: dict[str, Any] = {"multiprocessing_context": "fork", "pin_memory": True, "worker_init_fn": _give_way}
    loader = DataLoader(_Steps(batch, seed), None, sampler=steps, num_workers=workers, **forked if workers else {})
    for tensors in loader:
        yield [tensor.to(device, non_blocking=bool(workers)) for tensor in tensors]


def _give_way(_worker: int) -> None:
    """The process that drives the GPU must never wait for a core."""
    os.nice(10)


def _blend(average: nn.Module, net: nn.Module, share: float) -> None:
    for mine, theirs in zip(average.state_dict().values(), net.state_dict().values(), strict=True):
        if mine.is_floating_point():
            mine.lerp_(theirs, share)
