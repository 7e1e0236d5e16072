import pytest

from service.tables.errors import InvalidCellError, RaggedRowError


def column(*cells):
    return "a\tx\n" + "".join(f"{cell}\t{row}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    "text",
    [
        "2024-04",
        "2024/04",
        "04/2024",
        "Apr 2024",
        "April 2024",
        "2024 Apr",
        "2024 Q2",
        "2024Q2",
        "Q2 2024",
        "2024M04",
    ],
)
def test_a_period_is_its_first_day(read, cells, text):
    assert cells(read(column(text, "2011-12")))["a"] == ["2024-04-01", "2011-12-01"]


@pytest.mark.parametrize(
    "texts",
    [
        ["2009-10", "2010-11"],
        ["4711-03"],
        ["2024-13"],
        ["2024 Q5"],
        ["12A", "14A"],
        ["1980s", "1990s"],
        ["1st"],
        ["8:30"],
    ],
)
def test_what_only_looks_like_a_period_or_an_amount_is_text(read, cells, warned, texts):
    table = read(column(*texts))
    assert (cells(table)["a"], warned(table)) == (texts, {})


def test_periods_in_the_first_row_are_a_header(read, cells):
    assert cells(read("2024-01,2024-02\n1,2\n3,4\n")) == {"2024-01": [1, 3], "2024-02": [2, 4]}


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["39.1 mm", "40mm", "NA"], [39.1, 40, None]),
        (["1.250,5 kg", "2.500 kg"], [1250.5, 2500]),
        (["1 year", "3 Years"], [1, 3]),
        (["-3 °C", "4°C"], [-3, 4]),
        (["85 m²"], [85]),
        (["50 km/h"], [50]),
        (["0:01:30.5", "26:00:00", "-1 day, 23:00:00", "2 days 00:00:01"], [90.5, 93_600, -3600, 172_801]),
    ],
)
def test_one_unit_in_every_cell_is_numbers(read, cells, warned, texts, values):
    table = read(column(*texts))
    assert (cells(table)["a"], list(warned(table))) == (values, ["unit_removed"])


@pytest.mark.parametrize("texts", [["39 mm", "4 cm"], ["5 mW", "5 MW"], ["39 mm", "40"]])
def test_mixed_units_are_text(read, cells, warned, texts):
    table = read(column(*texts))
    assert cells(table)["a"] == texts
    assert "read as text" in warned(table)["mixed_units"]


def test_one_unit_among_bare_numbers_is_a_stray(read):
    strays = read(column(*range(30), "12 kg")).columns[0].strays
    assert [(stray.row, stray.message) for stray in strays] == [(30, "'12 kg' is not a number.")]


def test_a_short_year_in_the_future_is_warned_of(read, warned):
    assert (
        "'05/06/68' on line 3 is read as 2068-06-05"
        in warned(read(column("25/06/85", "05/06/68")))["future_dates"]
    )
    assert warned(read(column("25/06/85", "05/06/15", "05/06/2068"))) == {}


@pytest.mark.parametrize("rows", [3, 6, 300, 20_000])
@pytest.mark.parametrize("last", ["7", ""])
@pytest.mark.parametrize("label", ["{}", "car {}"])
def test_a_header_one_name_short_is_never_shifted_in_silence(read, warned, rows, last, label):
    content = "a,b\n" + "".join(f"{label.format(row + 1)},{row % 5},{last}\n" for row in range(rows))
    if rows < 5 and label != "{}" and last:
        with pytest.raises(RaggedRowError, match="row name"):
            read(content)
    else:
        assert "one cell more than the header" in warned(read(content))["row_names"]


def test_a_word_among_amounts_is_named(read, warned):
    table = read(column(*(f"{size} mm" for size in range(30)), "broken"))
    assert "'broken' on line 32" in warned(table)["mostly_numbers"]


def test_a_model_that_remembers_no_reading_takes_cells_as_it_always_did(read, cells):
    assert cells(read(column("3 cm", "4 cm"), expected={"a": "text"}))["a"] == ["3 cm", "4 cm"]
    assert cells(read(column("2024 Q1"), expected={"a": "text"}))["a"] == ["2024 Q1"]
    with pytest.raises(InvalidCellError, match="'3 cm' is not a finite number"):
        read(column("3 cm", "4 cm"), expected={"a": "number"})
