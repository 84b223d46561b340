"""XML, read and written as a stream of elements, so that a million boxes are never in memory as a tree."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from lxml import etree

from fishcount.errors import FormatError
from fishcount.formats.text import read_text

type Element = etree._Element


def root_of(text: str) -> str | None:
    """The name of the outermost element, if the text starts as XML does."""
    parser = etree.XMLPullParser(["start"], recover=True, resolve_entities=False, encoding="utf-8")
    parser.feed(text.lstrip().encode() if text.lstrip().startswith("<") else b"")
    return next((name_of(element) for _, element in parser.read_events()), None)


def name_of(element: Element) -> str:
    """Without its namespace."""
    return element.tag.rpartition("}")[2]


def xml_elements(path: Path) -> Iterator[tuple[str, Element]]:
    """Each element with its name, as it closes. Its text, attributes and parents are there; its children are gone."""
    content = io.BytesIO(read_text(path).lstrip().encode())
    try:
        for _, element in etree.iterparse(content, encoding="utf-8", resolve_entities=False, remove_comments=True):
            yield name_of(element), element
            element.clear()
            if (earlier := element.getprevious()) is not None and (parent := element.getparent()) is not None:
                parent.remove(earlier)
    except etree.XMLSyntaxError as error:
        (line, column), cause = error.position, re.sub(r",? (line \d+, column \d+|use XML_\w+ option)", "", error.msg)
        raise FormatError(f"{path}: line {line}: malformed XML at column {column} ({cause.strip()})") from error


def write_xml(path: Path, root: str, attributes: Mapping[str, str], children: Iterable[Element]) -> None:
    with path.open("wb") as file, etree.xmlfile(file, encoding="utf-8") as document:
        document.write_declaration()
        with document.element(root, attributes):
            document.write("\n")
            for child in children:
                document.write(child, pretty_print=True)


def xml_text(root: Element) -> str:
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True).decode()


def printable(text: str) -> str:
    """XML has no way to hold control characters."""
    return re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", text)
