import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.fitted.report import Feature
from service.serving.cells import plain_numbers, to_cells
from service.tables import convert_cell
from service.tables.errors import InvalidCellError

NUMBERS = st.floats() | st.integers() | st.just(10**400)
VALUES = NUMBERS | st.none() | st.booleans() | st.sampled_from(["1", "NA", "abc", ""])


def check_agrees_with_convert_cell(values, feature):
    faults = []
    cells = plain_numbers(values) if feature.type == "number" else None
    cells = to_cells(values, feature, convert_cell, faults) if cells is None else cells
    refused = {fault.row for fault in faults}
    for row, value in enumerate(values):
        try:
            cell = convert_cell(value, feature.type)
        except InvalidCellError:
            assert row in refused
        else:
            assert (row in refused) == (isinstance(cell, list) and len(cell) != feature.size)
            if row not in refused:
                np.testing.assert_array_equal(cells[row], np.nan if cell is None else cell)


@given(st.lists(NUMBERS, max_size=4) | st.lists(VALUES, max_size=4))
def test_the_quick_way_for_numbers_agrees_with_the_reader(values):
    check_agrees_with_convert_cell(values, Feature(name="x", type="number"))


@given(
    st.lists(st.lists(NUMBERS, min_size=2, max_size=2) | st.lists(VALUES, max_size=3) | VALUES, max_size=3)
)
def test_the_quick_way_for_vectors_agrees_with_the_reader(values):
    check_agrees_with_convert_cell(values, Feature(name="v", type="vector", size=2))
