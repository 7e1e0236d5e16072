"""Running an export on raw columns, in the real engines.

Columns are lists by name, with None for a missing cell. An answer is the same: one list an output.
"""

import json
import sqlite3
from datetime import datetime, timedelta

import duckdb
import numpy as np
import onnx
import onnxruntime

from models.export.onnx_graph import write_onnx
from models.export.sql.query import write_sql
from service.registry.exporting import CONVENTIONS

EPOCH = datetime(1970, 1, 1)
TYPES = {"number": "float8", "boolean": "boolean", "text": "text", "date": "timestamp", "vector": "float8[]"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def as_floats(cells, size=None):
    """As the models and ONNX take numbers, booleans, dates and vectors."""
    blank = [np.nan] * size if size else np.nan
    days = [(cell - EPOCH) / timedelta(days=1) if isinstance(cell, datetime) else cell for cell in cells]
    return np.array([blank if cell is None else cell for cell in days], dtype=float)


class Onnx:
    name = "onnx"

    def run(self, model, columns, types=None):
        return self.run_file(write_onnx(model, CONVENTIONS, {}), columns)

    def run_file(self, content, columns):
        onnx.checker.check_model(content, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        feed = {}
        for own in session.get_inputs():
            cells, size = columns[own.name], own.shape[1]
            if own.type.count("tensor(string)"):
                values = np.array([cell or "" for cell in cells], dtype=object)
            else:
                is_vector = size > 1 or any(isinstance(cell, list) for cell in cells)
                values = as_floats(cells, size if is_vector else None)
            feed[own.name] = values.reshape(-1, size)
        names = [own.name for own in session.get_outputs()]
        outputs = session.run(None, feed)
        answer = {
            name: [None if row[0] == "" or row[0] != row[0] else row[0] for row in values.tolist()]
            for name, values in zip(names, outputs, strict=True)
        }
        about = session.get_modelmeta().custom_metadata_map
        if about["type"] == "multilabel":
            labels = json.loads(about["classes"])
            answer[names[0]] = [
                None if np.isnan(row).all() else as_json([labels[k] for k in np.flatnonzero(row == 1)])
                for row in outputs[0]
            ]
        return answer


def as_json(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Database:
    def __init__(self, connection):
        self.connection = connection

    def run(self, model, columns, types=None, table="data"):
        """`types` overrides the SQL types of some columns."""
        declared = {feature.name: self.declare(feature.type) for feature in model.features} | (types or {})
        return self.run_query(write_sql(model, CONVENTIONS, self.name, [table]), columns, declared, table)

    def run_query(self, query, columns, types, table="data"):
        heads = ", ".join(f"{quoted(name)} {types.get(name, 'text')}" for name in columns)
        self.connection.execute(f"CREATE TEMPORARY TABLE {quoted(table)} ({heads})")
        try:
            rows = [[*map(self.adapt, row)] for row in zip(*columns.values(), strict=True)]
            self.insert(quoted(table), rows)
            cursor = self.connection.execute(query)
            names, found = [own[0] for own in cursor.description], cursor.fetchall()
            own = self.connection.execute(f"SELECT * FROM {quoted(table)}")
            assert names[: len(columns)] == [column[0] for column in own.description]
            assert repr([row[: len(columns)] for row in found]) == repr(own.fetchall())
        finally:
            self.connection.execute(f"DROP TABLE {quoted(table)}")
        return {name: [row[i] for row in found] for i, name in enumerate(names) if i >= len(columns)}

    def insert(self, table, rows):
        marks = ", ".join("?" * len(rows[0]))
        self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def declare(self, kind):
        return TYPES[kind]

    def adapt(self, cell):
        return cell


class Sqlite(Database):
    name = "sqlite"

    def __init__(self):
        super().__init__(sqlite3.connect(":memory:"))

    def declare(self, kind):
        return {"number": "real", "boolean": "integer"}.get(kind, "text")

    def adapt(self, cell):
        return (
            cell.isoformat() if isinstance(cell, datetime) else as_json(cell) if type(cell) is list else cell
        )


class Duckdb(Database):
    name = "duckdb"

    def __init__(self):
        super().__init__(duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}))

    def insert(self, table, rows):
        marks = ", ".join(["(" + ", ".join("?" * len(rows[0])) + ")"] * len(rows))
        self.connection.execute(f"INSERT INTO {table} VALUES {marks}", [cell for row in rows for cell in row])


class Postgresql(Database):
    name = "postgresql"

    def insert(self, table, rows):
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
