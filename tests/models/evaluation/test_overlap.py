import hashlib
import struct

import numpy as np
import pytest

from models.evaluation import overlap
from models.evaluation.overlap import find_overlap, hash_rows
from models.table import Coded, CodedLists


class Cells:
    def __init__(self, **columns):
        self.columns = columns

    def read(self, names, start, stop):
        return self.columns


def hashes(rows, **columns):
    return next(hash_rows(Cells(**columns), list(columns), [(0, rows)]))


def draw(rng, rows, levels):
    """Categories of very unequal shares."""
    return hashes(rows, **{f"c{i}": np.floor(n * rng.random(rows) ** 2) for i, n in enumerate(levels)})


def test_the_stored_hash_is_the_documented_sum():
    def word(text):
        return int.from_bytes(hashlib.shake_128(text.encode()).digest(8), "little")

    single = int.from_bytes(struct.pack("<f", 0.1), "little")
    expected = single * (word("column a") | 1) + word("oslo") * (word("column b") | 1)
    assert hashes(1, b=Coded.from_texts([" Oslo"]), a=np.array([0.1])).tolist() == [expected % 2**64]


def test_cells_hash_by_their_meaning():
    own = hashes(6, a=np.array([0.0, -0.0, np.nan, -np.nan, 0.3, 0.1 + 0.2]))
    assert (own[::2] == own[1::2]).all() and len(set(own)) == 3
    own = hashes(4, a=CodedLists.from_lists([["x", "y"], ["y", "x"], ["x"], []]))
    assert own[0] == own[1] and len(set(own)) == 3
    assert len(set(hashes(2, a=np.array([[1.0, 2.0], [2.0, 1.0]])))) == 2
    assert len(set(hashes(2, a=np.array([1.0, 2.0]), b=np.array([2.0, 1.0])))) == 2


@pytest.mark.parametrize("levels", [(2, 3), (2, 4, 5, 6), (2, 10, 10, 10), (2, 30, 30, 30), (2, 300, 300)])
@pytest.mark.parametrize(("trained", "new"), [(2000, 500), (500, 5000), (100, 100)])
def test_rows_that_agree_by_chance_are_no_overlap(levels, trained, new):
    rng = np.random.default_rng(0)
    found = [find_overlap(draw(rng, new, levels), [draw(rng, trained, levels)]) for _ in range(100)]
    assert sum(own is not None and own.any() for own in found) <= 1


def test_a_few_categories_leave_it_unknown():
    rng = np.random.default_rng(0)
    assert find_overlap(draw(rng, 500, (2, 3)), [draw(rng, 500, (2, 3))]) is None


@pytest.mark.parametrize("sampled", [10**6, 1000])
def test_overlap_is_found_among_rows_that_often_repeat(monkeypatch, sampled):
    monkeypatch.setattr(overlap, "SAMPLED_HASHES", sampled)
    rows = draw(np.random.default_rng(0), 9000, (2, 30, 30, 30))
    assert find_overlap(rows[3000:], np.split(rows[:6000], 4))[:3000].all()
    assert find_overlap(rows[6000:], np.split(rows[:6000], 4)) is None


def test_rows_that_training_had_twice_are_still_found():
    rows = hashes(900, a=np.random.default_rng(0).random(900))
    assert find_overlap(rows[300:], [rows[:600], rows[300:600]]).tolist() == [True] * 300 + [False] * 300


def test_rows_are_found_though_training_drew_them_with_replacement():
    rng = np.random.default_rng(0)
    rows = hashes(1500, a=rng.random(1500))
    drawn = rng.integers(1000, size=3000)
    assert (find_overlap(rows[700:], [rows[drawn]]) == np.isin(np.arange(700, 1500), drawn)).all()
