"""A detector's AP before tracking, from a training checkpoint, to draw its learning curve. Needs the train extra.

Every labelled still is scored, and a spread of each video's frames. On the reef, whose labellers skipped fish, only
recall means anything.
"""

from pathlib import Path

import numpy as np
import torch
from common import parser_for

from fishcount.detect.motion import Light, Moment, moment_of_still, motion_planes, thumbnail
from fishcount.detect.network import in_whole_strides
from fishcount.detect.settings import NetworkSettings
from fishcount.detect.votes import LevelAnswer, cell_votes, merge_boxes
from fishcount.evaluation.all_fish import are_hits, average_precision
from fishcount.geometry import resize
from fishcount.training.data.footage import load_footage
from fishcount.training.data.sources import gather
from fishcount.training.networks.detector import DetectorNetwork, DetectorShape
from fishcount.training.recipe import Source
from fishcount.video.scene import spread

PARTS = {name: f"{name}/dev" for name in ("ozfish", "kelp", "deepfish", "noaa")} | {"reef": "lifeclef2015/test_set"}
FRAMES_A_VIDEO = 10
SHAPES = {
    "strong": DetectorShape.strong("tf_efficientnetv2_b0.in1k"),
    "fast": DetectorShape.fast("mobilenetv4_conv_small.e2400_r224_in1k"),
}


def moments(footage):
    """Each scored moment with its labelled boxes."""
    if not footage.backgrounds:
        pictures = [footage.frames[0], *footage.neighbours[:6]]
        yield moment_of_still(pictures, list(map(thumbnail, pictures))), footage.boxes
        return
    count = len(footage.frames)
    gap = 1 if footage.frames.shape[2] > 700 else 4
    frames = np.unique(footage.box_frames) if footage.only_clear_fish else np.arange(count)
    for frame in spread(frames, FRAMES_A_VIDEO):
        before, after = footage.frames[np.clip([frame - gap, frame + gap], 0, count - 1)]
        boxes = footage.boxes[footage.box_frames == frame]
        yield Moment(footage.frames[frame], footage.backgrounds[0], before, after), boxes


def detect(net, moment, zoom):
    size = np.array(moment.frame.shape[1::-1])
    shown = in_whole_strides(size * zoom)
    moment = Moment(*(resize(picture, *shown) for picture in moment))
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
        levels = net(torch.from_numpy(motion_planes(moment, Light.of(moment.thumbnails())))[None])
    votes = [
        cell_votes(LevelAnswer(fish[0].sigmoid().numpy(), sides[0].numpy()), shown[0], 0.05, NetworkSettings())
        for fish, sides, _ in levels
    ]
    return merge_boxes(np.vstack(votes), 0.05, NetworkSettings()) * (*np.tile(size / shown, 2), 1)


def score(net, clips, zoom=1):
    scores, hits, labelled = [], [], 0
    for moment, boxes in (pair for footage in clips for pair in moments(footage)):
        found = detect(net, moment, zoom)
        scores.append(found[:, 4])
        hits.append(are_hits(found, boxes))
        labelled += len(boxes)
    order = np.argsort(-np.concatenate(scores))
    scores, hits = np.concatenate(scores)[order], np.concatenate(hits)[order]
    right, given = hits.cumsum(), np.arange(1, len(hits) + 1)
    f1 = 2 * right / (given + labelled)
    recall = hits[scores > 0.35].sum() / labelled
    best = f"best F1 {f1.max():.3f} at {scores[f1.argmax()]:.2f}"
    return f"AP {average_precision(hits, labelled):.3f}, {best}, recall at 0.35 {recall:.3f}"


if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS)
    parser.add_argument("checkpoints", type=Path, nargs="+")
    parser.add_argument("--detector", choices=SHAPES, default="strong")
    parser.add_argument("--zoom", type=float, default=1, help="how much larger the network sees each picture")
    options = parser.parse_args()
    torch.set_num_threads(1)
    net = DetectorNetwork(SHAPES[options.detector], False).to(memory_format=torch.channels_last).eval()
    for part in options.only:
        clips = load_footage(gather(Source(options.data / PARTS[part])).clips, options.work / "frames")
        for path in options.checkpoints:
            saved = torch.load(path, weights_only=True)
            own = f"nets.{options.detector}."
            net.load_state_dict({key.removeprefix(own): value for key, value in saved["average"].items() if own in key})
            print(f"{path.name}, step {saved['step']}, {part}: {score(net, clips, options.zoom)}", flush=True)
