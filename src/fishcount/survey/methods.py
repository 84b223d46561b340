"""A paragraph for a paper, from what a survey really did. It says nothing that the survey does not record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from fishcount.corrections.deployments import watched
from fishcount.corrections.labelled import LABELS
from fishcount.counts.tally import Progress
from fishcount.formats.counts.methods import SIANI, citation
from fishcount.formats.names import is_still
from fishcount.pipeline.records import Record
from fishcount.survey.survey import Survey


def methods_text(survey: Survey) -> str:
    """The paragraph, and under it what to cite."""
    counted = [record for record in survey.records.values() if record.analysis]
    sentences = [*_software(survey, counted), *_footage(survey, counted), *_measures(counted), *_review(survey)]
    is_siani = survey.model.method == "siani" or survey.settings.detector != "network"
    return " ".join(sentences) + "\n\n" + "\n".join([citation(survey.manifest.fishcount), *[SIANI] * is_siani])


def _software(survey: Survey, counted: Sequence[Record]) -> Iterator[str]:
    settings, model = survey.settings, survey.model
    yield f"Fish were counted with fishcount {survey.manifest.fishcount} (The fishcount developers 2027)."
    if settings.labels:
        yield "Their boxes were given, and not found by the software."
    else:
        kind = "a neural network" if settings.detector == "network" else f"the {settings.detector} background detector"
        changed = ", ".join(f"{name} = {value}" for name, value in settings.parameters.items())
        yield f"They were found by {kind}, {f'with {changed}' if changed else 'at its default settings'}."
    how = "texture descriptors (Cabrera-Gámez et al. 2015)" if model.method == "siani" else "a neural network"
    taught = ", after being taught from checked fish of this survey" if settings.is_taught else ""
    yield f"Species were named by {how} (model {settings.model}) that knew {len(model.species)} species{taught}."
    yield "Fish that were given no name were counted as unidentified."
    if older := sum(record.model not in (None, settings.model) for record in counted):
        yield f"An earlier model named the fish of {_number(older, 'deployment')}."


def _footage(survey: Survey, counted: Sequence[Record]) -> Iterator[str]:
    files = [video for record in counted for video in record.videos if video.status != "failed"]
    videos = [video for video in files if not is_still(video.path)]
    parts = [
        _number(size, kind) for size, kind in ((len(videos), "video"), (len(files) - len(videos), "still")) if size
    ]
    yield f"The footage was {' and '.join(parts) or 'unreadable'} from {_number(len(counted), 'deployment')}."
    rates = {None if one.looks_like_lapse else survey.settings.rate_for(one.width * one.height) for one in videos}
    if rates:
        each = ["every frame" if rate is None else f"{rate:g} frames a second" for rate in sorted(rates, key=str)]
        yield f"Analysis covered {' or '.join(each)}{', depending on the video' * (len(each) > 1)}."
    if filmed := [record for record in counted if not is_still(record.videos[0].path)]:
        windows = Counter(_window_kind(record, survey.settings.settle) for record in filmed)
        kinds = [kind + f" ({_number(n, 'deployment')})" * (len(windows) > 1) for kind, n in windows.most_common()]
        seconds = [survey.tallies[record.name].analysed_s for record in filmed]
        spread = f" (from {_time(min(seconds))} to {_time(max(seconds))})" * (
            _time(min(seconds)) != _time(max(seconds))
        )
        each_one = f", a median of {_time(median(seconds))} for each deployment{spread}" * (len(seconds) > 1)
        yield f"The sampling window was {' or '.join(kinds)}."
        yield f"Without dark and damaged footage, {_time(sum(seconds))} counted{each_one}."
    statuses = Counter(record.status for record in survey.records.values())
    if statuses["partial"]:
        yield f"Only part of the intended footage could be counted in {_number(statuses['partial'], 'deployment')}."
    if statuses["failed"]:
        yield f"A further {_number(statuses['failed'], 'deployment')} could not be analysed."


def _window_kind(record: Record, settle: bool) -> str:
    sampling = record.sampling
    if sampling.start_s is not None or sampling.end_s is not None:
        return "set by hand"
    length = "" if sampling.length_s is None else f"the first {_time(sampling.length_s)} of "
    return length + ("the time for which the camera was at rest" if settle else "the whole recording")


def _measures(counted: Sequence[Record]) -> Iterator[str]:
    def where(deployments: int) -> str:
        return f" in {_number(deployments, 'deployment')}" * (deployments < len(counted))

    samplings = [record.sampling for record in counted]
    steps = sorted({one.snapshot_s or 0 for one in samplings})
    frames = " or ".join(f"one frame every {_time(step)}" if step else "all analysed frames" for step in steps)
    yield "MaxN was the most fish of a species in one frame of a deployment."
    if frames:
        yield f"MeanCount was their mean number over {frames}."
    if any(record.clear_only for record in counted):
        yield "A fish counted only in the frames where the software rated it clear enough for a person to name."
    if lines := sum(record.shows_passage for record in counted):
        yield f"Passage was counted{where(lines)} as the crossings of a line by tracked fish, in each direction."
    if ignoring := sum(bool(one.ignore) for one in samplings):
        yield f"Parts of the picture were ignored{where(ignoring)}."
    if listing := sum(bool(one.species) for one in samplings):
        yield f"The software's names were limited to a list of species{where(listing)}."


def _review(survey: Survey) -> Iterator[str]:
    progress, audit, actions = Progress.of(survey.tallies.values()), survey.audit, survey.corrections.actions
    if not actions:
        yield "No result was checked by a person."
        return
    if any(LABELS in action.notes for action in actions):
        yield "Labels that were made in other software were taken in as corrections."
    if progress.max_ns:
        yield f"A person confirmed the frame of {_share(progress.max_ns_checked, progress.max_ns)} MaxN values."
    if progress.crossings:
        yield f"A person confirmed {_share(progress.crossings_checked, progress.crossings)} crossings."
    if whole := len(watched(survey.records.values(), actions)):
        yield f"A person watched the whole of {_number(whole, 'deployment')}."
    if audit.fish:
        yield (
            f"In an audit of {_number(audit.frames, 'random frame')}, the software had missed {audit.missed} of "
            f"{audit.fish} fish ({audit.missed / audit.fish:.0%}; 95% interval {audit.low:.0%} to {audit.high:.0%})."
        )
    else:
        yield "The share of fish that the software missed was not estimated."
    if survey.unplaced:
        yield f"{_number(len(survey.unplaced), 'correction')} could not be applied."


def _number(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _share(part: int, whole: int) -> str:
    """Rounded down, so that only all is 100%."""
    return f"{part:,} ({100 * part // whole}%) of the {whole:,}"


def _time(seconds: float) -> str:
    unit, name = (3600, "h") if seconds >= 3 * 3600 else (60, "min") if seconds >= 120 else (1, "s")
    return f"{round(seconds / unit, 1):,g} {name}"
