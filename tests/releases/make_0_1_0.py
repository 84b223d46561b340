"""Makes the folder `0.1.0` beside this file: the surveys and model that release 0.1.0 made of drawn footage.

Run it with commit 161858f installed, and give it a new folder to work in, whose path the surveys will remember.
"""

import os
import shutil
import sys
from pathlib import Path

from fastapi.testclient import TestClient

import fishcount
from fishcount.demo.clip import Swimmer, film
from fishcount.review.app import make_app
from fishcount.video.encode import write_video

HUMBUG, CLOWN = "Dascyllus aruanus", "Amphiprion clarkii"
CLIPS = ["footage/reef/GX010001.MP4", "footage/reef/GX020001.MP4", "footage/bay/clip.mp4"]


def shoot(path, seed):
    lanes = [(HUMBUG, 30), (CLOWN, 80), (HUMBUG, 130)]
    cast = [Swimmer(species, 44, [(0.2, -22, y), (2.8, 278, y)]) for species, y in lanes]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    # Lossless, so that any encoder gives the test the same pictures.
    write_video(Path(path), film(cast, 3 + seed / 10, 10, (256, 160), seed // 2), 10, quality=0)


class Page:
    def __init__(self, survey):
        self.client = TestClient(make_app(Path(survey)), base_url="http://127.0.0.1")
        self.edition = {"edition": self.client.get("/api/survey").json()["edition"]}

    def post(self, path, **body):
        self.client.post(f"/api/{path}", params=self.edition, json=body).raise_for_status()

    def name(self, site, at, lane, species, basis="frame"):
        shown = self.client.get("/api/check", params=self.edition | {"site": site, "at": at}).json()["fish"]
        fish = sorted(shown, key=lambda one: one["box"][1])[lane]
        self.post("name", fish=[fish | {"species": species}], at=at, basis=basis)


def main(work):
    home = Path(__file__).resolve().with_name("0.1.0")
    work.mkdir()
    os.chdir(work)
    for seed, path in enumerate(CLIPS):
        shoot(path, seed)
    Path("drops.csv").write_text("deployment,start_s,end_s,habitat\nreef,0.5,6,coral\nbay,,,sand\n")
    options = {"deployments": "drops.csv", "line": [0.5, 0, 0.5, 1]}
    fishcount.count("footage", "reviewed", rate=5, **options)
    Page("reviewed").name(0, 7, 0, "Zebra fish")
    fishcount.count("footage", "reviewed", **options)
    page = Page("reviewed")
    page.name(0, 15, 1, "Sébaste", "crop")
    page.name(0, 15, 2, "not a fish", "duplicate")
    page.name(1, 15, 0, "Zebra fish")
    page.name(1, 15, 1, "Undone")
    page.post("undo")
    page.post("add", site=1, at=15, box=[112, 68, 44, 26], species="Gadus morhua")
    page.post("audit", site=1, at=15)
    page.post("teach")
    fishcount.count("footage", "plain", by_folder=True, rate=5)
    for survey in ("reviewed", "plain"):
        fishcount.Survey(survey).write_tables()
        fishcount.Survey(survey).boxes.write_csv(f"{survey}-boxes.csv")
    # The networks are kept once. The test puts them back beside each model.json, and draws the footage again.
    shutil.copytree(work, home, ignore=shutil.ignore_patterns(".*", "*.onnx", "report.html", "footage"))
    shutil.copytree("reviewed/taught-model", home / "networks", ignore=shutil.ignore_patterns("*.npz", "*.json"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
