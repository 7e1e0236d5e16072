"""The middle of a large file is read by Polars, which must give what the row-by-row reader gives."""

import pytest

from service.tables.errors import EncodingError, QuoteError, RaggedRowError
from service.tables.formats.csv import source


def file_with(middle, end="\n", half=300):
    """`middle` stands between two runs of `half` rows: by default on line 302 of 602."""
    rows = [f"{n},{n}.5,w{n % 3}" for n in range(2 * half)]
    return end.join(["n,x,word", *rows[:half], middle, *rows[half:], ""])


@pytest.mark.usefixtures("small_blocks")
def test_whole_numbers_followed_by_a_fraction_are_not_cut(store):
    table = store("x,y\n" + "1,2\n" * 600 + "2.7,2\n 3,2\n")
    assert table.values("x", 599, table.rows) == [1, 2.7, 3]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "middle",
    [
        *(
            f"{cell},1.5,w"
            for cell in ["2.7", "3 ", "007", '"007"', "9007199254740993", "inf", "nan", "?", "-"]
        ),
        *(f"7,{cell},w" for cell in ["1e999", '"1,234.5"', "NA", "word", "1e300", ""]),
        *(f"7,1.5,{cell}" for cell in ['"a,b"', '"two\nlines"', '5" x', ' "a"', "", "NA", '"a""b"', "é"]),
        *["", ",,", " , ,", "NA,NA,NA", "n,x,word", "# a comment"],
    ],
)
def test_blocks_agree_with_rows(request, read, store, cells, middle, end):
    content = file_with(middle, end, half=105)  # The odd row is in the second block of three.
    by_row = read(content)
    request.getfixturevalue("small_blocks")
    by_block = store(content)
    assert cells(by_block) == cells(by_row)
    assert by_block.profile.fingerprint == by_row.profile.fingerprint
    assert (by_block.columns, by_block.profile.warnings) == (by_row.columns, by_row.profile.warnings)
    assert by_block.line_of(150) == by_row.line_of(150)


@pytest.mark.usefixtures("small_blocks")
def test_a_regular_file_is_read_by_the_block(store, monkeypatch):
    found, real = [], source.parse_block
    monkeypatch.setattr(source, "parse_block", lambda *given: found.append(real(*given)) or found[-1])
    store(file_with('7,NA,"a,b"'))
    assert sum(parsed.batch.rows for parsed in found) > 500


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("middle", ["7,1.5", "7", "7,1.5,w,x", "7,1.5,w,", '7,"1,5"', "7,1.5\n8,1.5,w,"])
def test_a_ragged_row_in_the_middle_is_refused(store, middle):
    with pytest.raises(RaggedRowError, match="Line 302 has"):
        store(file_with(middle))


@pytest.mark.usefixtures("small_blocks")
def test_other_faults_in_the_middle_name_their_line(store):
    with pytest.raises(QuoteError, match="line 302"):
        store(file_with('7,1.5,"open'))
    with pytest.raises(EncodingError, match="Line 302"):
        store(file_with("7,1.5,é").encode("cp1252"))
    assert store(file_with("7,oops,w")).columns[1].strays[0].line == 302


@pytest.mark.usefixtures("small_blocks")
def test_a_block_may_start_like_a_compressed_file(store):
    assert store("word,n\n" + "x^,1\n" * 900).profile.columns[0].commonest[0].count == 900


@pytest.mark.usefixtures("small_blocks")
def test_a_late_decimal_comma_changes_how_earlier_cells_are_read(store):
    table = store("x;y\n" + "5;a\n" * 300 + "1.234;a\n" + "5;a\n" * 600 + "2,5;a\n" + "5;a\n" * 300)
    assert set(table.values("x", 0, table.rows)) == {5, 1234, 2.5}
