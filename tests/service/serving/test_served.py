import pickle

import numpy as np
import pytest

from service.serving.columns import Records
from service.serving.options import ScoreOptions
from service.serving.served import Served
from tests.models.support import train

X, Z = np.arange(9.0), np.array([1.0, 5, 2] * 3)


@pytest.fixture(scope="module")
def served():
    return Served(None, train({"x": X, "z": Z, "y": 1 + 2 * X - 3 * Z}).model)


def predict(served, records):
    return served.predict(served.reader.read(records), ScoreOptions()).values


@pytest.mark.parametrize(
    "rows",
    [[[4, 0, 10], [1, 0, 2]], [["4", "a", 10], [1, "b", "2"]], np.array([[4.0, 0, 10], [1, 0, 2]])],
    ids=["numbers", "texts", "matrix"],
)
def test_columns_are_found_by_name_whatever_holds_them(served, rows):
    np.testing.assert_allclose(predict(served, Records(["Z", "id", "x"], rows)), [9, 2])


def test_a_pickled_version_still_decodes_and_predicts(served):
    copy = pickle.loads(pickle.dumps(served))
    np.testing.assert_allclose(predict(copy, copy.decoder.decode(b'{"rows": [{"x": 10, "z": 4}]}')), [9])
