"""Find, track, identify and count fish per species in fixed-camera underwater video.

survey = fishcount.count("footage", "survey")
survey.counts
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fishcount.errors import FishcountError

if TYPE_CHECKING:
    from fishcount.demo.clip import demo
    from fishcount.evaluation import evaluate
    from fishcount.exporting import export
    from fishcount.model import Model
    from fishcount.review.server import review
    from fishcount.survey.counting import count, identify
    from fishcount.survey.survey import Survey
    from fishcount.training.train import train, tune

__all__ = [
    "FishcountError",
    "Model",
    "Survey",
    "count",
    "demo",
    "evaluate",
    "export",
    "identify",
    "review",
    "train",
    "tune",
]
_HOMES = {
    "Model": "model",
    "Survey": "survey.survey",
    "count": "survey.counting",
    "demo": "demo.clip",
    "evaluate": "evaluation",
    "export": "exporting",
    "identify": "survey.counting",
    "review": "review.server",
    "train": "training.train",
    "tune": "training.train",
}

# Python binds a subpackage's name on its first import only. Get that over with, so the name is left to the function.
for _name in ("demo", "identify", "review"):
    import_module(f"{__name__}.{_name}")
    del globals()[_name]


def __getattr__(name: str) -> Any:
    """Import on first use, which keeps `--help` and workers quick to start."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
