"""Inputs that are small as sent and large once read. Each has the column `x`, so a model of `line` takes it."""

import io
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

_SHEETS = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def empty_rows(key, rows):
    return b'{"%s": [' % key.encode() + b"{}," * (rows - 1) + b"{}]}"


def distinct_keys(rows, keys):
    return b"".join(b'{"x": 1, "key%d": 1}\n' % (row % keys) for row in range(rows))


def stray_quote(rows):
    return b'x,y,note\n1,2,"oops\n' + b"12.5,25.0,plain\n" * rows


def repeated(rows, length):
    """One text for all the rows, in each of the ways that Arrow has to keep it once. The first rows are short."""
    texts, short = pa.array(["a", "w" * length]), min(300, rows // 2)
    places = (np.arange(rows) >= short).astype(np.int32)
    levels = pa.DictionaryArray.from_arrays(places, texts)
    views = texts.cast(pa.string_view())
    shared = np.frombuffer(views.buffers()[1], "V16", 2)[places]
    return {
        "dictionary": levels,
        "runs": pa.RunEndEncodedArray.from_arrays(pa.array([short, rows], pa.int32()), texts),
        "views": pa.Array.from_buffers(
            views.type, rows, [None, pa.py_buffer(shared.tobytes()), *views.buffers()[2:]]
        ),
        "list views": pa.ListViewArray.from_arrays(places, np.ones(rows, np.int32), texts),
        "lists": pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32), levels),
    }


def parquet(notes, **options):
    file = io.BytesIO()
    pq.write_table(_beside_x(notes), file, compression="zstd", **options)
    return file.getvalue()


def arrow(notes):
    file, table = io.BytesIO(), _beside_x(notes)
    with pa.ipc.new_file(file, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write(table)
    return file.getvalue()


def workbook(rows, length, last_cell=""):
    """Every row shows one shared text. `last_cell`, such as `XFD1048576`, gets a number."""
    body = "".join(
        f'<row r="{row}"><c r="A{row}"><v>1</v></c><c r="B{row}" t="s"><v>2</v></c></row>'
        for row in range(2, rows + 2)
    )
    if last_cell:
        body += (
            f'<row r="{last_cell.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ")}"><c r="{last_cell}"><v>1</v></c></row>'
        )
    head = '<row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>1</v></c></row>'
    texts = "".join(f"<si><t>{text}</t></si>" for text in ("x", "note", "w" * length))

    def link(kind, target):
        return (
            f'<Relationships><Relationship Id="r1" Type="{_LINKS}/{kind}" Target="{target}"/></Relationships>'
        )

    parts = {
        "_rels/.rels": link("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": link("worksheet", "worksheets/sheet1.xml"),
        "xl/workbook.xml": f'<workbook xmlns="{_SHEETS}" xmlns:r="{_LINKS}"><sheets>'
        '<sheet name="data" sheetId="1" r:id="r1"/></sheets></workbook>',
        "xl/sharedStrings.xml": f'<sst xmlns="{_SHEETS}">{texts}</sst>',
        "xl/worksheets/sheet1.xml": f'<worksheet xmlns="{_SHEETS}"><sheetData>{head}{body}</sheetData></worksheet>',
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def _beside_x(notes):
    return pa.table({"x": np.ones(len(notes)), "note": notes})
