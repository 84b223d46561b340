"""A tab of the review page without its browser, and fish to plant for it."""

import uuid

import numpy as np
from fastapi.testclient import TestClient
from filming import CLOWN, HUMBUG, Planted
from scipy.linalg import null_space

from fishcount import Model
from fishcount.review.app import make_app
from fishcount.species import UNIDENTIFIED

COD, LING = "Gadus morhua", "Molva molva"


class Tab:
    def __init__(self, path, name=None):
        self.client = TestClient(make_app(path), base_url="http://127.0.0.1:8000")
        self.query = {"edition": self.client.get("/api/survey").json()["edition"], "tab": name or uuid.uuid4().hex}

    def ask(self, path, **query):
        return self.client.get(f"/api/{path}", params=self.query | query)

    def get(self, path, **query):
        return self.ask(path, **query).raise_for_status().json()

    def send(self, path, headers=None, **body):
        return self.client.post(f"/api/{path}", params=self.query, json=body, headers=headers)

    def post(self, path, **body):
        return self.send(path, **body).raise_for_status().json()

    def name(self, fish, species, site=0, **more):
        return self.post("name", fish=[{"site": site, "fish": str(one), "species": species} for one in fish], **more)

    def shown(self, species, site=0, **where):
        """What the page sends to confirm the species' frame."""
        view = self.get("check", site=site, species=species, **where)
        fish = {one["fish"]: one["species"] for one in view["fish"] if species in (one["species"], one["guess"])}
        return {"site": site, "species": species, "frame_row": view["frame_row"], "fish": fish}

    def confirm(self, species, site=0, **where):
        return self.post("confirm", **self.shown(species, site, **where))

    def max_n(self, site=0):
        return {row["species"]: row["max_n"] for row in self.get("check", site=site)["counts"] if row["max_n"]}


def hover(species, first, last, x=20, embedding=None):
    return Planted(species, dict.fromkeys(range(first, last + 1), (x, 40, 30, 20)), 0, embedding)


def strangers(kind, number, seed=0):
    """Embeddings of a species that the model has never seen."""
    head = Model.load().head
    unknown = null_space(head.weights[np.not_equal(head.classes, UNIDENTIFIED)]).T
    look = np.random.default_rng(kind).normal(size=len(unknown))
    embeddings = (look + 0.3 * np.random.default_rng([kind, seed + 1]).normal(size=(number, len(look)))) @ unknown
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)


def shoal(kind, number, first, last, seed=0):
    return [hover(UNIDENTIFIED, first, last, 4 * n, one) for n, one in enumerate(strangers(kind, number, seed))]


REEF = [
    *(hover(HUMBUG, 10, 20, x) for x in (20, 60, 100)),
    *(hover(HUMBUG, 60, 70, x) for x in (20, 60)),
    hover(CLOWN, 15, 30, 150),
]
