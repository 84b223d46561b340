"""XML, read as a stream of tags within limits of size and nesting, and written as lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat
from xml.sax import saxutils

import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.sheet import LINE, Sheet
from fishcount.formats.text import read_text

MAX_DEPTH = 32
DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
TEXT = "#text"
"""The key of an element's own text among its attributes. It is whole once the next tag has been met."""
_PIECE, _MAX_PIECES_A_TAG = 1 << 20, 16

Tag = tuple[str, dict[str, str], int]
"""An element's name, attributes and line."""


def root_of(text: str) -> str | None:
    """The name of the outermost element, if the text starts as XML does."""
    root = text.lstrip().startswith("<") and re.search(r"<(?:\w+:)?(\w+)", re.sub(r"(?s)<!--.*?-->", "", text))
    return root[1] if root else None


def xml_tags(path: Path) -> Iterator[Tag]:
    """Every element, in the order in which they open."""
    text, parser = read_text(path), expat.ParserCreate()
    met: list[Tag] = []
    around: list[dict[str, str]] = []

    def refuse(cause: str) -> NoReturn:
        raise FormatError(f"{path}: line {parser.CurrentLineNumber}: {cause}")

    def open_element(name: str, attributes: dict[str, str]) -> None:
        around.append(attributes)
        met.append((name.rpartition(":")[2], attributes, parser.CurrentLineNumber))
        if len(around) > MAX_DEPTH:
            refuse(f"<{name}> is nested over the limit of {MAX_DEPTH} levels")

    def add_text(piece: str) -> None:
        if not piece.isspace():
            around[-1][TEXT] = around[-1].get(TEXT, "")[:1000] + piece

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = open_element, lambda _: around.pop()
    parser.CharacterDataHandler = add_text
    parser.EntityDeclHandler = lambda name, *_: refuse(f"declares the entity {name}, and labels may have none")
    without_tag = 0
    for start in range(0, len(text) + 1, _PIECE):
        try:
            parser.Parse(text[start : start + _PIECE], start + _PIECE > len(text))
        except expat.ExpatError as error:
            cause = f"malformed XML at column {error.offset + 1} ({expat.ErrorString(error.code)})"
            raise FormatError(f"{path}: line {error.lineno}: {cause}") from error
        if (without_tag := 0 if met else without_tag + 1) > _MAX_PIECES_A_TAG:
            refuse(f"a tag or text is over the limit of {_MAX_PIECES_A_TAG} MiB")
        yield from met
        met.clear()


def sheet_of(path: Path, columns: Sequence[str], rows: Iterable[tuple]) -> Sheet:
    """Rows of a line number and texts, as a sheet that can check them and name the line."""
    schema, rows = pl.Schema({LINE: pl.Int64} | dict.fromkeys(columns, pl.String)), iter(rows)
    batches = iter(lambda: list(islice(rows, 50_000)), [])
    cells = pl.concat([schema.to_frame(), *(pl.DataFrame(batch, schema, orient="row") for batch in batches)])
    return Sheet(path, cells.with_columns(pl.col(columns).str.strip_chars().replace("", None)).rechunk())


def escape(text: str) -> str:
    """Safe in an element or a quoted attribute. XML has no way to hold control characters."""
    return saxutils.escape(re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", text), {'"': "&quot;"})


def escaped(texts: pl.Series) -> pl.Series:
    return texts.replace({text: escape(text) for text in texts.unique()})


def write_xml(path: Path, opening: str, lines: pl.Series, closing: str) -> None:
    with path.open("wb") as file:
        file.write(f"{DECLARATION}{opening}\n".encode())
        lines.to_frame().write_csv(file, include_header=False, quote_style="never")
        file.write(f"{closing}\n".encode())
