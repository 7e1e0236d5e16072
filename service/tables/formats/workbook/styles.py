"""What calamine doesn't tell of a sheet: formats that pad with zeros, and OpenDocument's merged cells."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

Span = tuple[tuple[int, int], tuple[int, int]]
"""The row and column, from 0, of the first and the last cell."""

_PADDING = re.compile(r'(?:\[[^\]]*\])*0(?:[-\\" ]*0){2,}(?:;.*)?')
_ODS_SIGNS = re.compile(rb'number-rows-spanned="(?!1")|min-integer-digits="(?![012]")')
_MOST_COLUMNS = 16_384


@dataclass
class Styles:
    padded: set[int] = field(default_factory=set)
    """The columns, from 0, that have a number in a format such as `00000`."""
    merged: list[Span] = field(default_factory=list)


def read_styles(archive: zipfile.ZipFile, sheet: str) -> Styles:
    parts = {posixpath.basename(name).lower(): name for name in archive.namelist()}
    if "content.xml" in parts:
        return _read_ods(archive, sheet)
    if {"styles.xml", "workbook.xml", "workbook.xml.rels"} <= parts.keys():
        return Styles(_padded_in_xlsx(archive, parts, sheet))
    return Styles()


def scan(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A part in pieces that overlap, so that each tag is whole in one of them."""
    edge = b""
    with archive.open(name) as part:
        while chunk := part.read(2**20):
            yield edge + chunk
            edge = chunk[-200:]


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _padded_in_xlsx(archive: zipfile.ZipFile, parts: dict[str, str], sheet: str) -> set[int]:
    def find(part: str, tag: str) -> Iterator[dict[str, str]]:
        return (_attributes(found) for found in _elements(archive, parts[part], {tag}))

    formats = {f["numFmtId"] for f in find("styles.xml", "numFmt") if _PADDING.fullmatch(f["formatCode"])}
    if not formats:
        return set()
    cell_styles = (style for found in _elements(archive, parts["styles.xml"], {"cellXfs"}) for style in found)
    styles = {b"%d" % index for index, style in enumerate(cell_styles) if style.get("numFmtId") in formats}
    link = next(found["id"] for found in find("workbook.xml", "sheet") if found["name"] == sheet)
    target = next(f["Target"] for f in find("workbook.xml.rels", "Relationship") if f["Id"] == link)
    cell = re.compile(rb'\br="([A-Z]{1,3})\d+" s="(\d+)"(?: t="n")?>')
    chunks = scan(archive, parts[posixpath.basename(target).lower()])
    found = {pair for chunk in chunks for pair in cell.findall(chunk)}
    return {column_number(letters) - 1 for letters, style in found if style in styles}


def _read_ods(archive: zipfile.ZipFile, sheet: str) -> Styles:
    styles, formats, padded = Styles(), set[str](), set[str | None]()
    parts = [name for name in ("styles.xml", "content.xml") if name in archive.namelist()]
    if not any(_ODS_SIGNS.search(chunk) for part in parts for chunk in scan(archive, part)):
        return styles
    tags = {"number-style", "style", "table-column", "table-row", "table"}
    row, defaults = 0, list[str | None]()
    for element in (element for part in parts for element in _elements(archive, part, tags)):
        own = _attributes(element)
        match _local(element.tag):
            case "number-style":
                if any(int(_attributes(child).get("min-integer-digits", 0)) > 2 for child in element):
                    formats.add(own["name"])
            case "style" if own.get("data-style-name") in formats:
                padded.add(own["name"])
            case "table-column":
                repeats = min(int(own.get("number-columns-repeated", 1)), _MOST_COLUMNS - len(defaults))
                defaults += [own.get("default-cell-style-name")] * repeats
            case "table-row":
                _read_ods_row(element, row, defaults, padded, styles)
                row += int(own.get("number-rows-repeated", 1))
            case "table":
                if own.get("name") == sheet:
                    break
                styles, row, defaults = Styles(), 0, []
    return styles


def _read_ods_row(
    cells: Element, row: int, defaults: list[str | None], padded: set[str | None], styles: Styles
) -> None:
    column = 0
    for cell in map(_attributes, cells):
        style = cell.get("style-name") or (defaults[column] if column < len(defaults) else None)
        if style in padded and cell.get("value-type") == "float":
            styles.padded.add(column)
        if (height := int(cell.get("number-rows-spanned", 1))) > 1:
            width = int(cell.get("number-columns-spanned", 1))
            styles.merged.append(((row, column), (row + height - 1, column + width - 1)))
        column += int(cell.get("number-columns-repeated", 1))


def _elements(archive: zipfile.ZipFile, name: str, tags: set[str]) -> Iterator[Element]:
    with archive.open(name) as part:
        for _, element in ElementTree.iterparse(part):
            if _local(element.tag) in tags:
                yield element
                element.clear()


def _attributes(element: Element) -> dict[str, str]:
    return {_local(name): value for name, value in element.items()}


def _local(name: str) -> str:
    return name.rpartition("}")[2]
