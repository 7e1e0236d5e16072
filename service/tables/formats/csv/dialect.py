"""How a line of text is split into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from models.names import NameIndex
from service.tables.errors import QuoteError
from service.tables.formats.layout import Record
from service.tables.types.cells import is_gap, is_value

csv.field_size_limit(max(csv.field_size_limit(), 16 * 2**20))

_SEP_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)
_WIDE_GAP = re.compile(r"[ \t]{2,}|\t")
_SAMPLE_ROWS = 60
_NOTE_LINES = 5


@dataclass(frozen=True)
class Dialect:
    """With `wide`, the cells are lined up with two or more spaces and may hold single ones."""

    delimiter: str
    wide: bool = False

    def split(self, text: str, first_line: int, rest: list[str]) -> Iterator[Record]:
        """The records of `text`. The lines of a last record whose quote is still open go to `rest`."""
        lines = io.StringIO(text, newline="").readlines()
        delimiter = "\t" if self.wide else self.delimiter
        tidied = list(map(self._tidy, lines)) if self.delimiter == " " else lines
        # Only an open quote makes the reader take in the extra line.
        reader = csv.reader([*tidied, "\n"], delimiter=delimiter, skipinitialspace=True)
        start = 0
        while start < len(lines):
            try:
                cells = next(reader)
            except csv.Error:
                raise unclosed_quote(first_line + start) from None
            stop = reader.line_num
            if stop > len(lines):
                rest += lines[start:]
                return
            if stop - start > 1 and not _quotes_pair_up("".join(tidied[start:stop]), delimiter):
                raise unclosed_quote(first_line + start)
            yield Record(first_line + start, cells)
            start = stop

    def _tidy(self, line: str) -> str:
        line = line.strip()
        return (_WIDE_GAP.sub("\t", line) if self.wide else line.replace("\t", " ")) + "\n"


def unclosed_quote(line: int) -> QuoteError:
    remedy = 'Close the quote or remove it; inside a quoted cell, write a quote twice ("").'
    return QuoteError.at(line, f"A quote on line {line} opens a cell and does not close it.", remedy)


def _quotes_pair_up(record: str, delimiter: str) -> bool:
    """A stray quote swallows rows up to the next quote, which then stands in the middle of a cell."""
    gap = re.escape(delimiter)
    cell = rf'(?: *+"(?:[^"]++|"")*+" *?|(?! *")[^{gap}\r\n]*+)'
    return re.fullmatch(rf"{cell}(?:{gap}{cell})*+[\r\n]*", record) is not None


def declared_delimiter(head: str) -> str | None:
    """The delimiter of Excel's `sep=;` line."""
    found = _SEP_LINE.match(head)
    return found[1] if found and found[1].isascii() else None


def find_dialect(head: str, delimiter: str | None, expected: Collection[str]) -> Dialect:
    """The dialect that gives the most lines of `head` the same number of cells."""
    if delimiter not in (None, " "):
        return Dialect(str(delimiter))
    filled = list(filter(str.strip, io.StringIO(head, newline="")))
    lines = ([line for line in filled if not line.startswith("# ")] or filled)[:_SAMPLE_ROWS]
    spaced = [Dialect(" "), Dialect(" ", wide=True)]
    if delimiter:
        return max(spaced, key=lambda dialect: _score(dialect, lines))
    if _is_one_column([line.strip() for line in lines], expected):
        return Dialect("\t" if any("," in line for line in lines) else ",")
    # In a tie the comma yields, since it is also a decimal mark.
    marked = [Dialect(mark) for mark in "\t;|,"]
    best = max(marked + spaced, key=lambda dialect: _score(dialect, lines))
    if _score(best, lines):
        return best
    return next((dialect for dialect in marked if lines and dialect.delimiter in lines[0]), Dialect(","))


def _is_one_column(lines: list[str], expected: Collection[str]) -> bool:
    """Whether a lone name heads whole-line values, such as `1,5` or `1 Mar 2024`."""
    if not lines or any(mark in lines[0] for mark in ",;\t|"):
        return False
    if any(map(NameIndex([lines[0].strip('"')]).find, expected)):
        return True
    return len(lines) > 1 and "  " not in lines[0] and all(is_gap(x) or is_value(x) for x in lines[1:])


def _score(dialect: Dialect, lines: list[str]) -> float:
    """The share of rows that have the usual number of cells; 0 if that is one."""
    rows, text = [], "".join(lines)
    if not any(mark in text for mark in (" \t" if dialect.delimiter == " " else dialect.delimiter)):
        return 0
    try:
        for record in dialect.split(text, 1, []):
            rows.append(record.cells)
    except QuoteError:
        rows.append([])  # Under the wrong delimiter, good quotes look stray.
    counts = Counter(map(len, rows))
    width = max(counts, key=lambda width: (counts[width] - (width < 2) * _NOTE_LINES, width), default=0)
    if width < 2 or (counts[width] == 1 and counts[1] > 1):
        return 0
    alike = [row for row in rows if len(row) == width]
    if dialect.delimiter == " ":
        # Prose has spaces too, and so has a file that pads its commas.
        valued = any(is_value(cell) for cell in alike[-1])
        padded = any(cell[-1:] in (",", ";", "|") for cell in alike[-1])
        return (len(alike) - 0.5) / len(rows) if valued and not padded else 0
    # A header lacks the delimiter that ends each data row, or the cell above R's row names.
    return (len(alike) + (0.75 if width > 2 and counts[width - 1] == 1 else 0)) / len(rows)
