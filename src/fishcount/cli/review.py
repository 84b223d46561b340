"""The command that opens the review page."""

from pathlib import Path

import fishcount


def review(survey: Path, /, *, port: int = 0, browser: bool = True) -> None:
    """Check and correct a survey on a local page.

    Parameters
    ----------
    survey
        The survey's folder.
    port
        The port on this machine; 0 takes any free one.
    browser
        Open the page in the usual browser.
    """
    fishcount.review(survey, port=port, browser=browser)
