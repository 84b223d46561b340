"""Stills as footage: each is a video of one frame, and those that show one scene are each other's background."""

import io
import zlib
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from fishcount.errors import VideoError
from fishcount.geometry import Array, Picture
from fishcount.storage import key_of
from fishcount.video.clocks import time_in_tag
from fishcount.video.timeline import Timeline, check_frame_size

NEARBY = 8
"""How many stills before and after one are looked at for its scene."""
_SAME_SCENE = 0.3
"""The correlation of two fingerprints. Other places rarely reach 0.2, even with the same bait arm in view."""


def still_timeline(path: Path) -> Timeline:
    """Reads the picture's header and checksum, and does not decode it."""
    try:
        content = path.read_bytes()
        with Image.open(io.BytesIO(content)) as picture:
            (width, height), tags = picture.size, picture.getexif()
            taken = tags.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal) or tags.get(
                ExifTags.Base.DateTime
            )
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise VideoError(f"{path}: {getattr(error, 'strerror', None) or 'not a readable picture'}") from error
    check_frame_size(path, width, height)
    if tags.get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
        width, height = height, width
    checksum, times, first, time = zlib.crc32(content), np.zeros(1), np.zeros(1, int), time_in_tag(str(taken))
    return Timeline(
        path,
        width,
        height,
        quarter_turns=0,
        times=times,
        stamps=first,
        keyframes=first,
        is_reordered=np.zeros(1, bool),
        digest=key_of(checksum, zlib.crc32(times.tobytes()), width, height, 0),
        stamps_name_frames=True,
        seekable=True,
        stated_duration_s=0.0,
        openings=[checksum],
        taken=time.isoformat() if time else "",
    )


def scene_fingerprint(picture: Picture) -> Array:
    """A vector of length one that holds the picture's coarse edges, and neither its light nor its colour."""
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (64, 36), interpolation=cv2.INTER_AREA)
    level = np.log(grey.astype(np.float32) + 8)
    # The top and bottom rows are left out, as a burned-in clock makes any two pictures alike.
    edges = (level - cv2.GaussianBlur(level, (0, 0), 2))[2:-3].ravel()
    # Capping the edges keeps one large fish from outweighing the scene.
    edges = np.tanh(edges / (np.abs(edges).mean() + 1e-3))
    edges = edges - edges.mean()
    return edges / (np.linalg.norm(edges) + 1e-6)


def scene_neighbours(fingerprints: Array, still: int) -> list[int]:
    """The nearby stills that show the same scene as this one, nearest first. `fingerprints` are in order of time."""
    nearby = range(max(still - NEARBY, 0), min(still + NEARBY + 1, len(fingerprints)))
    alike = [other for other in nearby if other != still and fingerprints[other] @ fingerprints[still] > _SAME_SCENE]
    return sorted(alike, key=lambda other: abs(other - still))
