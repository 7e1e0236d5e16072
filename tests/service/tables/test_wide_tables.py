"""Columns that are worked on end to end stay apart, and those that a model doesn't use still have their say."""

import numpy as np
import pytest

from service.tables import ReadLimits, ReadOptions, read_table
from service.tables.errors import InvalidCellError, TooManyColumnsError
from service.tables.formats import upload


def read_for(expected, content, limits=None, **options):
    options = ReadOptions.parse(options)
    return read_table(content.encode(), options, limits or ReadLimits(), expected, keeps_others=False)


def test_each_column_of_a_wide_table_keeps_its_own_cells(store, small_blocks, monkeypatch):
    monkeypatch.setattr(upload, "BLOCK_BYTES", 2**16)
    random = np.random.default_rng(0)
    numbers = (random.normal(size=(200, 150)) + np.arange(150)).round(2)
    numbers[random.random(numbers.shape) < np.arange(150) % 3 / 10] = np.nan
    cells = np.where(np.isnan(numbers), "", np.char.mod("%.2f", numbers)).astype(object)
    cells[90, 7], numbers[90, 7] = "+7", 7
    cells[:, 40] = random.choice(["north", "south"], 200)
    table = store("\n".join(map(",".join, [[f"x{index}" for index in range(150)], *cells])))
    sent = table.as_sent(range(150), 0, 200).columns
    assert [own.fill_null("").to_list() for own in sent] == cells.T.tolist()
    for index, (column, own) in enumerate(zip(table.profile.columns, numbers.T, strict=True)):
        if index != 40:
            np.testing.assert_array_equal(table.read([column.name], 0, 200)[column.name], own)
            present = own[~np.isnan(own)]
            assert (column.min, column.max) == (present.min(), present.max())
            assert (column.missing, column.distinct) == (200 - len(present), len(set(present)))
            assert column.mean == pytest.approx(present.mean(), rel=1e-12)


def test_columns_that_are_left_out_still_show_the_locale_and_are_still_renamed(cells, warned):
    content = 'price,when,other,other\n"1,234",01/02/2024,"2,5",13/02/2024\n'
    table = read_for({"price": "number", "when": "date"}, content)
    assert cells(table) == {"price": [1.234], "when": ["2024-02-01"]}
    assert "'other' is now 'other_2'" in warned(table)["column_renamed"]


@pytest.mark.parametrize("options", [{"types": {"other": "number"}}, {"day_first": False}])
def test_an_option_is_enforced_in_a_column_that_the_model_does_not_use(options):
    with pytest.raises(InvalidCellError, match="column 'other' on line 2"):
        read_for({"x": "number"}, "x,other\n1,13/02/2024\n", **options)


def test_every_name_is_kept_as_a_hint_when_a_feature_is_absent():
    assert read_for({"x": "number", "size": "number"}, "x,sise\n1,2\n").names.names == ["x", "sise"]


def test_a_key_that_comes_late_is_read_from_its_first_row(cells, monkeypatch):
    monkeypatch.setattr("service.tables.formats.json.source.BATCH_CELLS", 2)
    content = '{"x": 1, "y": 0}\n{"x": 2, "z": 5}\n{"x": 3, "z": 6}\n'
    assert cells(read_for({"x": "number", "z": "number"}, content)) == {"x": [1, 2, 3], "z": [None, 5, 6]}


def test_a_trial_counts_only_the_columns_that_are_kept(read):
    content = ",".join(f"x{index}" for index in range(1500)) + "\n" + ",".join(map(str, range(1500)))
    assert read_for({"x7": "number"}, content, ReadLimits().for_trial()).values("x7", 0, 1) == [7]
    with pytest.raises(TooManyColumnsError):
        read(content, limits=ReadLimits().for_trial())
