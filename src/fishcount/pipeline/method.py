"""What a worker is told about a job."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

ANALYSIS_VERSION = 1
"""Raise it when the same footage and settings would give other boxes, so that old and new never mix."""


@dataclass(frozen=True)
class Method:
    """How footage is analysed."""

    model: Path
    identifier: str
    weights: Path
    detector: str = "network"
    parameters: Mapping[str, Any] = field(default_factory=dict)


class Part(NamedTuple):
    """A chunk's place in a deployment."""

    chunk: Path
    video: int
    start_s: float
    """When its video starts on the deployment's clock."""
