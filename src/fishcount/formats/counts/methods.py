"""The paragraph for a paper's methods, as a text file, and what it cites."""

from pathlib import Path

from fishcount.formats.results import Results

SIANI = (
    "Cabrera-Gámez J., Castrillón-Santana M., Domínguez-Brito A., Hernández-Sosa D., Isern-González J. and "
    "Lorenzo-Navarro J. (2015). Exploring the use of local descriptors for fish recognition in LifeCLEF 2015. "
    "CEUR Workshop Proceedings 1391."
)


def citation(version: str) -> str:
    """As CITATION.cff has it."""
    return (
        "The fishcount developers (2027). fishcount: find, track, identify and count fish in fixed-camera "
        f"underwater video. Version {version}."
    )


def write(results: Results, path: Path) -> None:
    surveys = results.tables()
    texts = [one.methods if len(surveys) == 1 else f"{one.survey}\n\n{one.methods}" for one in surveys]
    path.write_text("\n\n".join(texts) + "\n", "utf-8")
