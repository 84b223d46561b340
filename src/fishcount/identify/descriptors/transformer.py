"""The descriptors as a step of a scikit-learn pipeline. It stands apart so that `describe` needs no scikit-learn."""

from collections.abc import Sequence

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from fishcount.geometry import Array
from fishcount.identify.descriptors import SIDE, describe


class LocalDescriptors(TransformerMixin, BaseEstimator):
    """Turn a batch of images into rows of joined descriptors, as `describe` does. It learns nothing."""

    def __init__(self, descriptors: str | Sequence[str] = "lbpu2:3x3", side: int | None = SIDE) -> None:
        self.descriptors = descriptors
        self.side = side

    def fit(self, images: Array | Sequence[Array], y: object = None) -> LocalDescriptors:
        return self

    def transform(self, images: Array | Sequence[Array]) -> Array:
        names = [self.descriptors] if isinstance(self.descriptors, str) else self.descriptors
        return describe(list(images), *names, side=self.side)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
