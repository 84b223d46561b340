"""What `evaluate` returns. docs/formats.md defines each score; one that has nothing to measure is None."""

from typing import Literal, TypedDict


class BoxScope(TypedDict):
    videos: int
    videos_left_out: int
    videos_without_fish: int
    labelled_boxes_left_out: int
    boxes_were_given: bool


class Detection(TypedDict):
    labelled: int
    found: int
    matched: int
    precision: float | None
    recall: float | None
    f1_all_frames: float | None
    f1_labelled_frames: float | None
    reef_f1: float | None
    recall_per_label: dict[str, float]


class Naming(TypedDict):
    boxes: int
    accuracy: float | None
    mean_recall: float | None
    named: float | None
    right_among_named: float | None
    other_taxa_named: float | None
    recall: dict[str, float]
    confusion: dict[str, dict[str, int]]
    """For each label, the boxes of each likely species."""


class SpeciesCounting(TypedDict):
    labelled: int
    found: int
    matched: int
    precision: float | None
    recall: float | None
    f1: float | None
    ncs: float | None
    max_n_error: float | None


class Counting(TypedDict):
    ncs_weighted: float | None
    ncs_mean: float | None
    max_n_error: float | None
    per_species: dict[str, SpeciesCounting]


class BoxScores(TypedDict):
    """Against labelled boxes."""

    kind: Literal["boxes"]
    scope: BoxScope
    detection: Detection
    naming: Naming
    counting: Counting


class CountScope(TypedDict):
    deployments: int
    in_the_labs_periods: int
    partial: list[str]
    not_analysed: list[str]
    only_in_the_counts: list[str]
    only_in_the_survey: list[str]


class Differences(TypedDict):
    pairs: int
    manual: int
    fishcount: int
    bias: float | None
    max_n_error: float | None
    exact: float | None
    missed: int
    extra: int


class SpeciesAgreement(Differences):
    can_be_named: bool


class Agreement(Differences):
    share_nameable: float | None
    per_species: dict[str, SpeciesAgreement]


class Pair(TypedDict):
    deployment: str
    species: str
    manual: int
    fishcount: int


class CountScores(TypedDict):
    """Against a lab's own MaxN."""

    kind: Literal["counts"]
    scope: CountScope
    agreement: Agreement
    pairs: list[Pair]
    plot: str
