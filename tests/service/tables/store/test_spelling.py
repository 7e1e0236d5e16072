"""A stored table gives back its cells as they were sent."""

import numpy as np
import pytest

from models.errors import UnusableColumnError
from service.tables import TableView

ODD = [
    "+5",
    ".5",
    "-.5",
    "5.",
    "00.5",
    "1e-7",
    "1E2",
    "0.0000001",
    "0.00001",
    "-0",
    "-0.00",
    "7 ",
    "NA",
    "",
    "-99",
]


def sent_cells(table, index):
    return table.as_sent([index], 0, table.rows).columns[0].fill_null("").to_list()


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("seed", range(4))
def test_every_cell_comes_back_from_the_quick_way_through_a_large_file(store, small_blocks, seed, end):
    random, count = np.random.default_rng(seed), 900
    numbers = random.normal(size=count) * 10.0 ** random.integers(-3, 6, count)
    columns = [
        [f"{number:.2f}" for number in numbers],
        random.choice(["a, b", "NA", "c ", "North", ""], count).tolist(),
        [repr(number) for number in numbers.tolist()],
        random.choice(["TRUE", "false"], count).tolist(),
        random.choice(["1 Mar 2024", "2024-03-02", "-"], count).tolist(),
        [f"{number:.0f}" for number in numbers],
    ]
    for column in (columns[0], columns[2], columns[5]):
        for row, cell in zip(random.choice(range(100, count), len(ODD), replace=False), ODD, strict=True):
            column[row] = cell
    quoted = {"a, b", "1E2", "-0.00"} if seed % 2 else {"a, b"}
    lines = [
        ",".join(f'"{cell}"' if cell in quoted else cell for cell in row)
        for row in zip(*columns, strict=True)
    ]
    table = store(end.join(["a,b,c,d,e,f", *lines, ""]), missing_values=["NA", "-99"])
    assert [own.type for own in table.columns] == ["number", "text", "number", "boolean", "date", "number"]
    assert [sent_cells(table, index) for index in range(6)] == columns


def test_plain_numbers_are_not_kept_as_text(store, small_blocks):
    table = store("a,b\n" + "".join(f"{row / 10:.2f},{row}\n" for row in range(900)))
    assert [own.texts for own in table.spellings([0, 1], 0, table.rows).values()] == [None, None]
    assert sent_cells(table, 0)[510:512] == ["51.00", "51.10"]


def test_numbers_stored_with_no_spelling_are_refused_to_a_feature_that_needs_it(store):
    table = store("x\n1.1\n1.10\n")
    TableView(table, {"x": "text"}).require_spelling("x", ["1.1", "1.10"])
    table.sent = None  # As in a table from release 0.1.0.
    view = TableView(table, {"x": "text"})
    view.require_spelling("x", ["1.1", "2.50", "01", "beta"])
    with pytest.raises(UnusableColumnError, match="Upload the file again"):
        view.require_spelling("x", ["1.1", "1.10"])
