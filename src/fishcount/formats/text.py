"""Text and XML files, within limits of size and nesting."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from charset_normalizer import from_bytes
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from fishcount.errors import FormatError

MAX_FILE_BYTES = 1 << 30
MAX_DEPTH = 32


def check_size(path: Path) -> None:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise FormatError(f"{path}: {size / 2**30:.1f} GiB is over the limit of 1 GiB a file; split it by video")


def read_text(path: Path) -> str:
    check_size(path)
    text = from_bytes(path.read_bytes(), threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise FormatError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252")
    return str(text)


def xml_elements(path: Path, *tags: str) -> Iterator[Element]:
    """Stream the elements with these tags, each complete. One is emptied once the next is asked for."""
    check_size(path)
    depth = 0
    try:
        for event, element in iterparse(path, events=("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise FormatError(f"{path}: <{element.tag}> is nested over the limit of {MAX_DEPTH} levels")
            if event == "end" and element.tag in tags:
                yield element
                element.clear()
    except (ParseError, ValueError, LookupError, DefusedXmlException) as error:
        raise FormatError(f"{path}: malformed XML ({error})") from error


def number_in(element: Element, name: str, path: Path, place: str) -> float:
    """An attribute that must be a number."""
    try:
        return float(element.attrib[name])
    except (KeyError, ValueError):
        found = repr(element.get(name)) if name in element.attrib else "nothing"
        raise FormatError(f"{path}: {place}: <{element.tag}> needs a number for {name}, and has {found}") from None
