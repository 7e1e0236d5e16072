import pytest

from models.errors import UnknownColumnError
from service.tables.errors import InvalidCellError


@pytest.fixture
def column(read):
    """Reads the given cells as the column `x`."""

    def column(*texts, delimiter=",", **options):
        rows = [f'k{index}{delimiter}"{text}"' for index, text in enumerate(texts)]
        table = read("\n".join([f"key{delimiter}x", *rows]), **options)
        table.x, table.kind = table.values("x", 0, table.rows), table.columns[1].type
        return table

    return column


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,234.50", 1234.5),
        ("1.234,50", 1234.5),
        ("1 234,50", 1234.5),
        ("1\u202f234,50", 1234.5),
        ("1'234.50", 1234.5),
        ("12,34,567", 1234567),
        ("$1,200", 1200),
        ("-$5", -5),
        ("12,50 €", 12.5),
        ("12%", 0.12),
        ("(300)", -300),
        ("($1,200.50)", -1200.5),
        ("300-", -300),
        ("\u22124", -4),
        ("+.5", 0.5),
        ("1E-3", 0.001),
        ("1,234E+03", 1234),
        ("\uff11\uff12\uff0e\uff15", 12.5),
        (" 3 ", 3),
    ],
)
def test_spellings_of_numbers(column, text, value):
    assert column("7", text).x == [7, value]


@pytest.mark.parametrize(
    "text", ["1,23,4", "1.2.3", "10²", "--5", "1-2", "5 6", "inf", "1e999", "0x10", "1_0"]
)
def test_what_is_no_number_is_not_read_as_one(column, text):
    assert column("7", text).x == ["7", text]


def test_other_cells_and_the_delimiter_settle_a_lone_comma(column, warned):
    assert column("1,234", "2,5").x == [1.234, 2.5]
    assert column("1,234", "2.5").x == [1234, 2.5]
    assert column("1.234", "2,5").x == [1234, 2.5]
    for delimiter, value in [(",", 1234), (";", 1.234)]:
        table = column("1,234", "5", delimiter=delimiter)
        assert table.x == [value, 5]
        assert "'decimal'" in warned(table)["ambiguous_numbers"]
    told = column("1,234", "5", decimal=",")
    assert (told.x, warned(told)) == ([1.234, 5], {})


def test_other_columns_settle_a_lone_point(read, cells, warned):
    table = read("a;b\n1,5;1.234\n2,5;999\n")
    assert cells(table)["b"] == [1234, 999]
    assert "1234" in warned(table)["ambiguous_numbers"]


def test_mixed_units_are_reported(column, warned):
    assert "mixed_units" in warned(column("$5", "€6"))
    assert "mixed_units" in warned(column("5%", "6"))


def test_markers_among_numbers_are_missing(column):
    markers = ["", "NA", "N/A", "NaN", "null", "?", "#N/A", "-", ".", "None", "#DIV/0!"]
    assert column("1", *markers).x == [1] + [None] * len(markers)


def test_na_in_text_is_missing_with_a_warning_and_none_is_a_level(column, warned):
    table = column("ZA", "NA", "None", "-")
    assert table.x == ["ZA", None, "None", "-"]
    assert "missing_values" in warned(table)["marker_read_as_missing"]
    assert column("ZA", "NA", "", missing_values="").x == ["ZA", "NA", None]


def test_a_number_can_be_a_marker(column):
    assert column("1", "-999", "-999.0", "NA", missing_values="-999").x == [1, None, None, None]


@pytest.mark.parametrize("texts", [("01234", "90210"), ("1234567890123456789", "1234567890123456788")])
def test_codes_stay_text(column, texts):
    assert column(*texts).x == list(texts)


def test_booleans(column):
    assert column("TRUE", "True", "true", "false", "NA").x == [True, True, True, False, None]
    assert column("yes", "no").kind == "text"


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("2024-03-01", "2024-03-01"),
        ("2024/3/1", "2024-03-01"),
        ("1 Mar 2024", "2024-03-01"),
        ("01-MAR-24", "2024-03-01"),
        ("Friday, March 1st, 2024", "2024-03-01"),
        ("13/03/2024", "2024-03-13"),
        ("3/13/2024 1:30 PM", "2024-03-13T13:30:00"),
        ("13.03.2024", "2024-03-13"),
        ("2024-03-01 12:30:00.5", "2024-03-01T12:30:00.500"),
        ("2024-03-01T01:00:00+02:00", "2024-02-29T23:00:00"),
    ],
)
def test_spellings_of_dates(column, warned, text, date):
    table = column(text, "2000-01-02")
    assert (table.kind, table.x, warned(table)) == ("date", [date, "2000-01-02"], {})


def test_dates_that_could_be_swapped_name_the_option(column, warned):
    table = column("01/02/2024", "03/04/2024")
    assert table.x == ["2024-01-02", "2024-03-04"]
    assert "day_first=true" in warned(table)["ambiguous_dates"]
    assert column("01/02/2024", day_first="true").x == ["2024-02-01"]
    assert column("01/02/2024", "13/02/2024").x == ["2024-02-01", "2024-02-13"]
    assert column("2024-02-30", "2024-02-01").kind == "text"


def test_vectors_and_lists(column):
    table = column("[0.1, 0.2]", "", "[3 4.]")
    assert (table.kind, table.columns[1].size, table.x) == ("vector", 2, [[0.1, 0.2], None, [3, 4]])
    assert column("['a', 'b']", "[]", '[""c""]', "", "['d' 'e']").x == [
        ["a", "b"],
        [],
        ["c"],
        None,
        ["d", "e"],
    ]
    assert column("[1, 2]", "[3]").x == [["1", "2"], ["3"]]


def test_stray_words_among_many_numbers_are_listed_with_their_lines(column, warned):
    table = column(*range(50), "about 7", *range(50, 60), "<0.1")
    strays = [(stray.line, stray.row, stray.message) for stray in table.columns[1].strays]
    assert strays == [(52, 50, "'about 7' is not a number."), (63, 61, "'<0.1' is not a number.")]
    assert "missing_values" in warned(table)["mostly_numbers"]
    assert not column(*range(50), "about 7", types={"x": "text"}).columns[1].strays
    assert column(*range(50), "about 7", missing_values=["about 7"]).kind == "number"


def test_a_category_of_few_numbers_and_a_word_has_no_strays(column):
    assert not column(*[1, 2, 3, 4] * 10, "5+").columns[1].strays


def test_types_override_the_guess_and_refuse_what_does_not_fit(column):
    assert column("01", "1.50", types="x:text").x == ["01", "1.50"]
    assert column("01", "2", types={"X ": "number"}).x == [1, 2]
    with pytest.raises(InvalidCellError, match="'x' on line 3, 'abc' is not a finite number"):
        column("1", "abc", types={"x": "number"})
    with pytest.raises(UnknownColumnError, match="Did you mean 'key'"):
        column("1", types={"keys": "text"})


def test_the_profile_shows_what_was_read(read):
    profile = read("id;x;town;day\n1;1,5;Oslo;2024-03-01\n2;;Rome;2024-01-05\n3;4,5;Rome;\n").profile
    key, x, town, day = profile.columns
    assert (profile.read.delimiter, profile.read.decimal, profile.read.header) == (";", ",", 1)
    assert (key.key_like, x.key_like) == (True, False)
    assert (x.missing, x.distinct, x.min, x.max, x.mean) == (1, 2, 1.5, 4.5, 3)
    assert [(item.value, item.count) for item in town.commonest] == [("Rome", 2), ("Oslo", 1)]
    assert (day.min, day.max) == ("2024-01-05", "2024-03-01")
