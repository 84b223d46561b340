"""What `evaluate` returns. docs/scores.md defines each score; one that has nothing to measure is None."""

from typing import Literal, TypedDict

Intervals = dict[str, list[float] | None]
"""For some of the scores beside it: a 95% interval from resampling the deployments."""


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


class DeploymentBoxes(TypedDict):
    deployment: str
    labelled: int
    found: int
    matched: int
    f1: float | None
    labelled_max_n: int
    """Of all fish, as are the next two. Each is summed over the deployment's videos or stills."""
    found_max_n: int
    error: int


class AllFishBoxes(TypedDict):
    ap: float | None
    count_error: float | None
    count_bias: float | None
    intervals: Intervals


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
    all_fish: AllFishBoxes
    per_deployment: list[DeploymentBoxes]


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
    intervals: Intervals


class Agreement(Differences):
    share_nameable: float | None
    intervals: Intervals
    per_species: dict[str, SpeciesAgreement]


class DeploymentCounts(TypedDict):
    deployment: str
    manual: int
    """MaxN summed over all names, as is `fishcount`."""
    fishcount: int
    manual_at_once: int
    """The most fish that her counts show in one frame. There may have been more."""
    fishcount_at_once: int


class AllFishAgreement(TypedDict):
    manual: int
    fishcount: int
    ratio: float | None
    bias: float
    max_n_error: float
    correlation: float | None
    too_few: int
    too_many: int
    intervals: Intervals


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
    all_fish: AllFishAgreement
    per_deployment: list[DeploymentCounts]
    pairs: list[Pair]
    plot: str


class Passes(TypedDict):
    manual_forward: int
    manual_backward: int
    forward: int
    backward: int
    matched: int


class Passage(Passes):
    precision: float | None
    recall: float | None
    f1: float | None
    net_error: int
    same_species: float | None
    intervals: Intervals


class PassageScope(TypedDict):
    deployments: int
    without_crossings: int
    crossings_left_out: int


class PassageScores(TypedDict):
    """Against a person's own crossings."""

    kind: Literal["passage"]
    scope: PassageScope
    passage: Passage
    per_deployment: dict[str, Passes]


Scores = BoxScores | CountScores | PassageScores
