"""Pictures: reading, writing and pasting them."""

from pathlib import Path

import cv2
import numpy as np

from fishcount.errors import FormatError
from fishcount.geometry import Array, Picture

PICTURE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def read_picture(path: Path) -> Picture:
    # cv2.imread cannot open paths outside the code page on Windows.
    picture = decode_picture(path.read_bytes())
    if picture is None:
        raise FormatError(f"{path}: not a readable picture")
    return picture


def decode_picture(encoded: bytes) -> Picture | None:
    return cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR_RGB) if encoded else None


def encode_jpeg(picture: Picture, quality: int = 85) -> bytes:
    blue_first = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def overlay(picture: Picture, sprite: Array, left: int, top: int) -> None:
    """Blend an RGBA sprite into the picture; it may hang over the edge."""
    target = picture[max(top, 0) : max(top + sprite.shape[0], 0), max(left, 0) : max(left + sprite.shape[1], 0)]
    if target.size:
        shown = sprite[max(-top, 0) :, max(-left, 0) :][: target.shape[0], : target.shape[1]]
        alpha = shown[..., 3].astype(np.float32) / 255
        target[:] = cv2.blendLinear(np.ascontiguousarray(shown[..., :3]), target, alpha, 1 - alpha)
