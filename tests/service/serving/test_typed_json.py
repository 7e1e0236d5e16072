"""The typed decoder takes no body that the general one refuses, and gives the same rows."""

import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.errors import FitserveError
from service.api.bodies.json_body import decode
from service.serving.json_rows import JsonRows
from service.serving.served import Served
from tests.models.support import train

NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**25), 10**25)
ODD = st.sampled_from([None, True, "1", "NA", "b", [], {}, float("nan"), float("inf"), 10**400])
CELLS = st.one_of(*[NUMBERS] * 4, ODD)


@cache
def served(second, is_text):
    cells = ["a", "b", "1"] * 3 if is_text else [1, 5, 2] * 3
    return Served(None, train({"x": np.arange(9.0), second: cells, "y": np.arange(9.0) ** 2}).model)


def bodies(second):
    named = st.fixed_dictionaries({"x": CELLS, second: CELLS}, optional={"X": CELLS, "id": CELLS})
    arrays = st.lists(CELLS, min_size=2, max_size=2)
    any_row = named | st.lists(CELLS, max_size=3) | st.dictionaries(st.sampled_from(["X", second]), CELLS)
    columns = st.sampled_from([["x", second], [second, "x"], ["x", "x"], None])
    return st.one_of(
        st.fixed_dictionaries({"rows": st.lists(named, max_size=3)}),
        st.fixed_dictionaries({"rows": st.lists(arrays, max_size=3), "columns": columns}),
        st.fixed_dictionaries(
            {"rows": st.lists(any_row, max_size=3)}, optional={"columns": columns, "x": CELLS}
        ),
    )


def outcome(read):
    try:
        rows = read()
    except FitserveError as error:
        return error.detail
    return rows and (repr(rows.numbers.tolist()), [(own.codes.tolist(), own.levels) for own in rows.texts])


@pytest.mark.parametrize("second", ["z", "é", 'a"b'])
@pytest.mark.parametrize("is_text", [False, True])
def test_the_typed_decoder_agrees_with_the_general_one(second, is_text):
    model, taken = served(second, is_text), []

    @settings(max_examples=150)
    @given(bodies(second))
    def compare(document):
        body, reader = json.dumps(document).encode(), model.reader
        if records := model.decoder.decode(body):
            taken.append(body)
            general = outcome(lambda: reader.read(JsonRows.parse(decode(body)).as_records(reader)))
            assert outcome(lambda: reader.read(records)) == general

    compare()
    assert taken
