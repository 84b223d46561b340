"""Finding fish in frames. A new detector is one module and one entry in DETECTORS."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from importlib import import_module
from typing import Any, Protocol, get_args, get_type_hints

from fishcount.errors import FishcountError
from fishcount.geometry import Detections, Picture
from fishcount.video.decode import Frame

DETECTORS = {
    "network": "network.Network",
    "fast": "fast.Fast",
    "backproj": "backproj.BackProj",
    "gmm": "gmm.Gmm",
}
"""Each is imported only when it is used."""
_NOT_PARAMETERS = ("weights", "strong_weights", "settings")


class Detector(Protocol):
    """A frozen dataclass whose fields are its parameters."""

    def detect(self, frames: Iterable[Frame], scene: Sequence[Picture]) -> Iterator[tuple[Frame, Detections]]:
        """Yield each frame with its detections, in pixels of `frame.picture`.

        `frames` is an unbroken stretch of about a minute at most, and may be read only once. `scene` holds about a
        dozen pictures of the same size from the minutes around it, for a model of the background.
        """
        ...

    def detect_still(self, picture: Picture, neighbours: Sequence[Picture]) -> Detections:
        """The detections of a picture that is far from others in time. `neighbours` show its scene, nearest first."""
        ...


def make_detector(name: str, parameters: Mapping[str, Any], **fixed: Any) -> Detector:
    """Build a detector from its name and parameters, whose values may be text as typed on a command line.

    `fixed` are fields that users cannot set, such as the model's `weights`, for the detectors that have them.
    """
    if name not in DETECTORS:
        raise FishcountError(f"no detector is called {name!r}; there are {', '.join(DETECTORS)}")
    module, class_name = DETECTORS[name].split(".")
    kind = getattr(import_module(f"{__name__}.{module}"), class_name)
    types = {field.name: get_type_hints(kind)[field.name] for field in fields(kind)}
    values: dict[str, Any] = {key: value for key, value in ({"weights": None} | fixed).items() if key in types}
    types = {key: field for key, field in types.items() if key not in _NOT_PARAMETERS}
    for key, value in parameters.items():
        if key not in types:
            raise FishcountError(f"the {name} detector has no parameter {key!r}; it has {', '.join(types)}")
        choices = get_args(types[key])
        try:
            values[key] = choices[choices.index(value)] if choices else types[key](value)
        except ValueError:
            expected = " or ".join(choices) or {int: "a whole number"}.get(types[key], "a number")
            raise FishcountError(f"the {name} detector's {key} must be {expected}, not {value!r}") from None
    return kind(**values)
