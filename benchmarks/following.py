"""How well an added fish is followed: from labelled boxes, both ways, with every later box scored against the labels.

A followed box is on a fish if it overlaps a labelled one by 0.3, as the labels have no tracks.
"""

import numpy as np
from common import parser_for, show

from fishcount.geometry import iou
from fishcount.track.follow import FollowSettings, follow
from fishcount.training.data.footage import load_footage
from fishcount.training.data.sources import gather
from fishcount.training.recipe import Source
from fishcount.video.scene import spread

RATES = {"deepfish": 25, "noaa": 5}
STARTS_A_CLIP, LONGEST_S, ON_A_FISH = 8, 10, 0.3


def score(clips, rate, settings):
    """The mean seconds for which a fish is followed, and the share of those that are on a fish."""
    starts, hits = 0, []
    for footage in clips:
        for row in spread(np.arange(len(footage.boxes)), STARTS_A_CLIP):
            first, starts = int(footage.box_frames[row]), starts + 1
            for frames in (range(first + 1, len(footage.frames)), range(first - 1, -1, -1)):
                later = ((1 / rate, footage.frames[frame]) for frame in frames[: LONGEST_S * rate])
                path = follow(footage.frames[first], footage.boxes[row], later, footage.backgrounds[0], settings)
                for frame, box in zip(frames, path, strict=False):
                    hits.append(iou(box[None], footage.boxes[footage.box_frames == frame]).max(initial=0) >= ON_A_FISH)
    return len(hits) / rate / starts, float(np.mean(hits))


if __name__ == "__main__":
    options = parser_for(__doc__, RATES).parse_args()
    for part in options.only:
        clips = load_footage(gather(Source(options.data / part / "dev")).clips, options.work / "frames")
        seconds, share = score(clips, RATES[part], FollowSettings())
        show(f"{part}: seconds followed", seconds)
        show(f"{part}: share on a fish", share)
