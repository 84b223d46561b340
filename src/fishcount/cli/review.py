"""The command that opens the review page."""

from pathlib import Path

import fishcount


def review(survey: Path, /) -> None:
    """Check and correct a survey on a local page.

    Parameters
    ----------
    survey
        The survey's folder.
    """
    fishcount.review(survey)
