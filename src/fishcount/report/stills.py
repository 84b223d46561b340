"""The picture of each MaxN's frame: decoded once, kept in the survey, and as large as a mailable file allows."""

import base64
import time
from collections import Counter, defaultdict
from contextlib import suppress

import cv2
import numpy as np

from fishcount.errors import FishcountError
from fishcount.geometry import Picture, resize, size_within
from fishcount.pictures import decode_picture
from fishcount.pipeline.records import Record
from fishcount.storage import load_arrays, save_arrays
from fishcount.survey.survey import Survey

MOST_STILLS, MOST_BYTES = 4000, 7_000_000
_SIZES = ((300, 640 * 360), (800, 400 * 225), (2000, 256 * 144), (MOST_STILLS, 192 * 108))
"""Up to this many stills, each has this many pixels."""
_REFRESH_S = 5.0
"""A recount may spend this long on MaxNs that have moved. The rest wait for the next."""

Place = tuple[str, str, int]
"""A deployment, a video's path and a frame."""


def stills_of(survey: Survey) -> dict[Place, str]:
    """WebP pictures in base 64. A frame that is left out, or whose footage is gone, has none."""
    places = _by_importance(survey)[:MOST_STILLS]
    pixels = next(pixels for most, pixels in _SIZES if len(places) <= most)
    wanted = defaultdict(list)
    for place in places:
        wanted[place[0]].append(place)
    album = _StillCache(survey, pixels)
    found = {place: still for name, own in wanted.items() for place, still in album.stills(name, own).items()}
    stills, size = {}, 0
    for place in filter(found.__contains__, places):
        if (size := size + len(found[place])) <= MOST_BYTES:
            stills[place] = base64.b64encode(found[place]).decode()
    return stills


def _by_importance(survey: Survey) -> list[Place]:
    """Species take turns, each with its highest MaxN first, so that a rare one is never crowded out."""
    rows = [
        (-row["max_n"], species, (name, row["max_n_video"], row["max_n_frame"]))
        for name, tally in survey.tallies.items()
        for species, row in tally.counts.items()
        if row["max_n"]
    ]
    turns, ranked = Counter[str](), []
    for _, species, place in sorted(rows):
        turns[species] += 1
        ranked.append((turns[species], place))
    return list(dict.fromkeys(place for _, place in sorted(ranked)))


class _StillCache:
    def __init__(self, survey: Survey, pixels: int) -> None:
        self._survey, self._pixels, self._refresh_left_s = survey, pixels, _REFRESH_S

    def stills(self, deployment: str, places: list[Place]) -> dict[Place, bytes]:
        record = self._survey.records[deployment]
        path, kept = self._survey.store.path_of("stills", str(record.analysis)), {}
        with suppress(FishcountError):
            kept = load_arrays(path)
        is_new, kept_pixels = not kept, kept.pop("pixels", self._pixels)
        digests = {video.path: video.digest for video in record.videos}
        keys = {place: f"{digests[place[1]]}-{place[2]}" for place in places}
        stills = {place: kept[key].tobytes() for place, key in keys.items() if key in kept}
        if is_too_large := kept_pixels > self._pixels:
            pictures = {place: decode_picture(still) for place, still in stills.items()}
            stills = {place: self._encoded(picture) for place, picture in pictures.items() if picture is not None}
        decoded, started = {}, time.monotonic()
        if is_new or self._refresh_left_s > 0:
            decoded = self._decoded(record, [place for place in places if place not in stills])
        if not is_new:
            self._refresh_left_s -= time.monotonic() - started
        stills |= decoded
        if decoded or is_too_large:
            arrays = {keys[place]: np.frombuffer(still, np.uint8) for place, still in stills.items()}
            save_arrays(path, pixels=self._pixels, **arrays)
        return stills

    def _decoded(self, record: Record, places: list[Place]) -> dict[Place, bytes]:
        stills = {}
        for video in record.videos:
            frames = [frame for _, path, frame in places if path == video.path]
            if frames and self._survey.locate(video):
                # Most recounts need no decoder, and it is slow to load.
                from fishcount.survey.footage import pictures_of, timeline_of

                with suppress(FishcountError):
                    for frame, picture in pictures_of(timeline_of(self._survey, video), np.array(frames), self._pixels):
                        stills[record.name, video.path, frame] = self._encoded(picture)
        return stills

    def _encoded(self, picture: Picture) -> bytes:
        picture = resize(picture, *size_within(picture.shape[1], picture.shape[0], self._pixels))
        quality = 70 if self._pixels == _SIZES[0][1] else 45
        return cv2.imencode(".webp", picture[..., ::-1], [cv2.IMWRITE_WEBP_QUALITY, quality])[1].tobytes()
