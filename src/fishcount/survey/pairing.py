"""Which of a survey's deployments each of a lab's is."""

from collections import Counter, defaultdict
from collections.abc import Collection

from fishcount.errors import FormatError
from fishcount.formats.counts.manual import ManualCounts
from fishcount.formats.names import name_key
from fishcount.paths import path_parts
from fishcount.pipeline.records import Record
from fishcount.survey.survey import Survey


def homes_of(survey: Survey, manual: ManualCounts) -> dict[str, Record]:
    """The survey's deployment for each of the lab's: that of the same name, or else the one with all its files."""
    by_key, by_file = defaultdict(list), defaultdict(set)
    for record in survey.records.values():
        by_key[name_key(record.name)].append(record.name)
        for video in record.videos:
            by_file[_file_key(video.path)].add(record.name)
    homes = {}
    for name in manual.deployments:
        if len(alike := [name] if name in survey.records else by_key[name_key(name)]) == 1:
            homes[name] = alike[0]
    for twice in _repeated(homes.values()):
        spelt = " and ".join(repr(name) for name, home in homes.items() if home == twice)
        raise FormatError(f"{manual.source}: {spelt} are one deployment; spell it one way")
    guesses = {}
    for name in manual.deployments:
        if name not in homes and (files := manual.files.get(name)):
            holders = set.intersection(*(by_file[_file_key(file)] for file in files))
            if len(holders) == 1:
                guesses[name] = holders.pop()
    # Cameras reuse their file names, so a deployment that two could be is neither.
    doubtful = _repeated([*homes.values(), *guesses.values()])
    homes |= {name: home for name, home in guesses.items() if home not in doubtful}
    if not homes:
        theirs, mine = next(iter(manual.deployments), None), next(iter(survey.records))
        advice = "name the survey's alike with a deployments table"
        raise FormatError(f"{manual.source}: its deployments ({theirs!r}) are not the survey's ({mine!r}); {advice}")
    return {name: survey.records[home] for name, home in homes.items()}


def _repeated(names: Collection[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]


def _file_key(path: str) -> str:
    return name_key((path_parts(path) or [""])[-1].rsplit(".", 1)[0])
