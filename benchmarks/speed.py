"""fishcount beside its peers, as whole commands with start-up included. Run it on an idle machine.

python benchmarks/speed.py [--only PART ...]

`reef` and `fishway` need Ultralytics once, to export YOLO26n: pip install ultralytics onnx
"""

import argparse
import shutil
from pathlib import Path

import inputs
from common import Cost, cost_of, parser_for, show

import fishcount

PEERS = Path(__file__).with_name("peers.py")
YOLO_FRAMES = 2000


def count(given: argparse.Namespace, *arguments: object) -> tuple[Cost, fishcount.Survey]:
    """Into a new survey, so that nothing is left from an earlier run."""
    shutil.rmtree(output := given.work / "timed", ignore_errors=True)
    return cost_of("count", *arguments, "-o", output), fishcount.Survey(output)


def peer(*arguments: object) -> float:
    return cost_of(PEERS, *arguments, module=None).seconds


def against_yolo(given: argparse.Namespace, title: str, videos: Path, height: int, width: int) -> None:
    if not (network := given.work / f"yolo26n-{height}x{width}.onnx").exists():
        peer("export", network, height, width)
    cost, survey = count(given, videos, "--rate", "all")
    ours, theirs = survey.videos["frames"].sum() / cost.seconds, YOLO_FRAMES / peer("yolo", network, YOLO_FRAMES)
    show(title, f"{ours:.0f} frames a second, {cost.megabytes:.0f} MB")
    show("YOLO26n's bare network", f"{theirs:.0f} frames a second")
    show("Times YOLO26n's speed", ours / theirs)


def reef(given: argparse.Namespace) -> None:
    against_yolo(given, "LifeCLEF dev videos", given.data / "lifeclef2015" / "test_set" / "videos", 256, 320)


def fishway(given: argparse.Namespace) -> None:
    against_yolo(given, "Fishway clips", given.data / "fishway", 416, 640)


def against_decoding(given: argparse.Namespace, title: str, video: Path) -> None:
    (cost, survey), decoding = count(given, video), peer("decode", video)
    seconds = survey.videos["duration_s"].item()
    title = f"{seconds:.0f} s of {title} at {video.stat().st_size * 8e-6 / seconds:.0f} Mbit/s"
    show(title, f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB; decoding alone {decoding:.1f} s")
    show("Times the speed of decoding", decoding / cost.seconds)


def hd(given: argparse.Namespace) -> None:
    against_decoding(given, "1080p30 H.264", inputs.repeated(inputs.hd_clip(given.data, given.work), 12))


def quiet(given: argparse.Namespace) -> None:
    against_decoding(given, "1080p30 with fish in a tenth", inputs.quiet_video(given.data, given.work))


def uhd(given: argparse.Namespace) -> None:
    against_decoding(given, "4K HEVC", inputs.uhd_clip(given.data, given.work))


def start_up(given: argparse.Namespace) -> None:
    show("Seconds for --help, best of five", min(cost_of("--help").seconds for _ in range(5)))
    small = min((given.data / "lifeclef2015" / "test_set" / "videos").iterdir())
    for title, clip in (("12 s, 320 x 240 reef", small), ("10 s, 1080p", inputs.hd_clip(given.data, given.work))):
        show(f"Seconds for a {title} clip, best of three", min(count(given, clip)[0].seconds for _ in range(3)))
        show("Seconds to decode it, best of three", min(peer("decode", clip) for _ in range(3)))


def school(given: argparse.Namespace) -> None:
    cost, survey = count(given, inputs.school(given.work))
    show("20 s of 200 fish at 720p", f"{cost.seconds:.1f} s, MaxN {survey.deployments['all_fish_max_n'].item()}")


def tiny_clips(given: argparse.Namespace) -> None:
    folder = inputs.tiny_clips(given.work, 2000)
    cost, survey = count(given, folder)
    show("2,000 clips of half a second", f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
    show("Seconds to run that finished survey again", cost_of("count", folder, "-o", survey.path).seconds)


PARTS = {part.__name__: part for part in (reef, fishway, hd, quiet, uhd, start_up, school, tiny_clips)}

if __name__ == "__main__":
    arguments = parser_for(__doc__, PARTS).parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for chosen in arguments.only:
        PARTS[chosen](arguments)
