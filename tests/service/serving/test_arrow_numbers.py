"""Numbers that are used where they lie give what the reader of files does, and only if they can't grow."""

import io
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.serving.arrow_numbers import open_uncompressed
from service.tables import ReadLimits
from tests.support.calls import MODELS, ok, train

NUMBERS = [
    pa.array([0.1, -2.5, 1e50]),
    pa.array([0.1, None, float("nan")]),
    pa.array([0.1, 2, 3], pa.float32()),
    pa.array([1, None, -999], pa.int16()),
    pa.array([1, 2, 2**53 + 1]),
    pa.array([1, 2, 2**64 - 1], pa.uint64()),
]
ODD = [
    pa.array([1, 2, float("inf")]),
    pa.array(["1", "NA", "1,234"]),
    pa.array(["x", "01", None], pa.string_view()),
    pa.array(["x", "1", "x"]).dictionary_encode(),
    pa.array([True, False, None]),
    pa.array([0, 1, 2**30], pa.date32()),
    pa.array([[1], [2], [3]]),
    pa.nulls(3),
]
COLUMNS = st.sampled_from(NUMBERS) | st.sampled_from(NUMBERS + ODD)


def write(table, new=pa.ipc.new_stream, rows=None, **options):
    with new(file := io.BytesIO(), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return file.getvalue()


@pytest.mark.parametrize("read", [{}, {"missing_values": ["-999"]}])
def test_plain_numbers_agree_with_the_reader_of_files(server, name, read):
    rows = [{"a": a, "b": a**2, "c": "xy"[a % 2], "y": a % 5} for a in range(20)]
    train(server, name, rows=rows, target="y", folds=0, **read)
    statuses = set()

    @settings(max_examples=40)
    @given(
        st.fixed_dictionaries({"a": COLUMNS, "c": COLUMNS}, optional={"id": COLUMNS}),
        st.tuples(st.sampled_from(["b", "B", "b", " b", "z"]), COLUMNS),
        st.sampled_from([pa.ipc.new_stream, pa.ipc.new_file]),
        st.sampled_from([None, 2]),
        st.sampled_from(["", "", "keep=id", "keep=A"]),
    )
    def compare(columns, second, new, batch_rows, query):
        content = write(pa.table(dict([second]) | columns), new, batch_rows)
        # Any read option sends the whole file to the reader.
        quick, general = (
            server.post(f"{MODELS}/{name}/predict?{query}{more}", content=content)
            for more in ("", "&format=arrow")
        )
        assert json.loads(quick.content) == json.loads(general.content)
        statuses.add(quick.status_code)

    compare()
    assert statuses == {200, 422}
    spare = {"b": NUMBERS[0], "c": ODD[2], "id": pa.array(["1,5", "2,5", "3,5"])}
    for a in (NUMBERS[0], ODD[1]):
        content, url = write(pa.table({"a": a} | spare)), f"{MODELS}/{name}/predict"
        assert ok(server.post(url, content=content)) == ok(
            server.post(f"{url}?format=arrow", content=content)
        )


def test_only_a_whole_file_that_cannot_grow_is_opened():
    table, limits = (
        pa.table({"x": np.zeros(1000), "kind": pa.array(["a"] * 1000).dictionary_encode()}),
        ReadLimits(),
    )
    frame = pl.from_arrow(table)
    for new in (pa.ipc.new_stream, pa.ipc.new_file):
        assert open_uncompressed(content := write(table, new), limits) == table
        assert open_uncompressed(content[:-20], limits) is None
        assert open_uncompressed(content.replace(b"kind", b"k\xefnd"), limits) is None
        assert open_uncompressed(write(table, new, rows=1), limits) is None
        for codec in ("zstd", "lz4"):
            assert open_uncompressed(write(table, new, compression=codec), limits) is None
        for less in ({"rows": 999}, {"columns": 1}, {"unpacked_bytes": 15_999}):
            assert open_uncompressed(content, replace(limits, **less)) is None
    for save in (frame.write_ipc, frame.write_ipc_stream):
        assert open_uncompressed(save(None, compression="zstd").getvalue(), limits) is None
    assert open_uncompressed(frame.write_ipc_stream(None).getvalue(), limits).num_rows == 1000
