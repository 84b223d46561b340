"""Find, track, identify and count fish per species in fixed-camera underwater video.

survey = fishcount.count("footage", "survey")
survey.counts
"""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from fishcount.api import correct, count, evaluate, export, train, tune
from fishcount.errors import FishcountError

if TYPE_CHECKING:
    from fishcount.api import identify
    from fishcount.demo.clip import demo
    from fishcount.model import Model
    from fishcount.review.server import review
    from fishcount.survey.survey import Survey

    __version__: str

__all__ = [
    "FishcountError",
    "Model",
    "Survey",
    "__version__",
    "correct",
    "count",
    "demo",
    "evaluate",
    "export",
    "identify",
    "review",
    "train",
    "tune",
]
_CLASSES = {"Model": "model", "Survey": "survey.survey"}
_FUNCTIONS = {"demo": "demo.clip", "identify": "api", "review": "review.server"}
"""Where each function is that shares its name with a subpackage."""


class _CallablePackage(ModuleType):
    """A subpackage that is also the function of its name, so that `fishcount.identify` can be both."""

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        name = self.__name__.rpartition(".")[2]
        return getattr(import_module(f"{__name__}.{_FUNCTIONS[name]}"), name)

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        return self.__wrapped__.__doc__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.__wrapped__(*arguments, **options)


for _name in _FUNCTIONS:
    import_module(f"{__name__}.{_name}").__class__ = _CallablePackage


def __getattr__(name: str) -> Any:
    """Import on first use, which keeps `--help` and workers quick to start."""
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_CLASSES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
