import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from service.tables import MappedTable, StoredTable, StoredTableError


@pytest.mark.usefixtures("small_blocks")
def test_any_range_reads_alike_from_threads_and_after_pickling(store):
    fractions = []
    rows = [f"{n},{n}.5,w{n % 3}" for n in range(600)]
    content = "\n".join(["n,x,word", *rows[:300], "7,,", *rows[300:], ""])
    table = pickle.loads(pickle.dumps(store(content, progress=fractions.append)))
    assert fractions == sorted(fractions) and fractions[-1] == 1
    numbers = np.insert(np.arange(600) + 0.5, 300, np.nan)
    words = [f"w{n % 3}" for n in range(600)]
    words.insert(300, None)
    ranges = [(0, 601), (0, 0), (127, 129), (128, 256), (250, 400), (600, 601), (601, 601)]
    with ThreadPoolExecutor(2) as pool:
        blocks = list(pool.map(lambda bounds: table.read(["X", "word"], *bounds), ranges))
    for (start, stop), block in zip(ranges, blocks, strict=True):
        np.testing.assert_array_equal(block["X"], numbers[start:stop])
        coded = block["word"]
        assert [coded.levels[code] if code >= 0 else None for code in coded.codes] == words[start:stop]


def test_distinct_values_are_exact_to_ten_thousand_and_then_close(store):
    rows = "".join(f"{n},{n % 10_000},{n % 70_000},w{n % 10_000}\n" for n in range(100_000))
    table = store("id,few,many,word\n" + rows)
    key, few, many, word = table.columns
    assert (key.key_like, few.key_like, many.key_like) == (True, False, False)
    assert (key.distinct, few.distinct, word.distinct) == (100_000, 10_000, 10_000)
    assert many.distinct == pytest.approx(70_000, rel=0.1)
    coded = table.read(["word"], 60_000, 70_000)["word"]
    assert [coded.levels[code] for code in coded.codes] == [f"w{n}" for n in range(10_000)]


@pytest.mark.usefixtures("small_blocks")
def test_a_mapped_table_has_the_same_cells_of_every_type_each_time(store):
    rows = [
        {
            "x": n / 8,
            "b": n % 2 == 0,
            "t": "long " * (n % 5) + "w",
            "d": f"2024-01-{1 + n % 28:02}",
            "v": [n, 1.5],
            "l": ["a", "b"][: n % 3],
        }
        for n in range(300)
    ]
    stored = store(json.dumps([*rows[:200], {"x": None, "b": True}, *rows[200:]]))
    assert [own.type for own in stored.columns] == ["number", "boolean", "text", "date", "vector", "list"]
    mapped = MappedTable(stored.folder)
    for span in [(100, 290), (0, 301), (301, 301)]:
        for found, expected in zip(
            mapped.series("xbtdvl", *span), stored.series("xbtdvl", *span), strict=True
        ):
            assert found.equals(expected, check_dtypes=True)
    assert type(pickle.loads(pickle.dumps(mapped))) is StoredTable


@pytest.mark.parametrize("kind", [StoredTable, MappedTable])
def test_a_damaged_or_newer_dataset_is_refused(store, kind):
    table = kind(store("x,y\n1,2\n").folder)
    (table.folder / "part-000000.arrow").write_bytes(b"ARROW1")
    with pytest.raises(StoredTableError, match="damaged"):
        table.read(["x"], 0, 1)
    (table.folder / "table.json").write_text('{"format": 2}')
    with pytest.raises(StoredTableError, match="newer release"):
        StoredTable(table.folder)
