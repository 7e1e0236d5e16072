"""One prediction request, from its rows to the bytes of its reply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from models.errors import UnknownColumnError
from models.names import NameIndex, quote, suggest
from models.notices import Notice
from models.prediction import Predictions, Rows
from service.api.fields import expand_names
from service.failures import locating
from service.serving.options import PredictOptions
from service.serving.outputs import as_columns, as_fields, as_objects
from service.serving.records import Records
from service.serving.served import Served
from service.tables import MemoryTable, ReadLimits, ReadOptions, read_table, write_csv_with
from service.tables.errors import TooManyRowsError

_encode = msgspec.json.Encoder().encode


@dataclass(slots=True)
class Answer:
    content: bytes
    rows: int
    warnings: Sequence[Notice]


@dataclass(slots=True)
class Predicting:
    served: Served
    options: PredictOptions
    limits: ReadLimits
    most_values: int
    as_csv: bool

    def read_quickly(self, body: bytes) -> Rows | None:
        """None for a request that needs more than the features, or that is anything but well formed."""
        needs_weights = self.options.interval is not None and self.served.model.weights_column
        if self.as_csv or self.options.keep or needs_weights:
            return None
        return self.served.quick.read(body, self.limits.rows or len(body))

    def of_rows(self, rows: Rows) -> Answer:
        self._check_size(len(rows.numbers))
        predictions = self.served.predict(rows, self.options)
        return self._as_json(predictions, predictions.warnings, None)

    def of_records(self, records: Records, body: bytes) -> Answer:
        count = len(records.rows)
        self._check_size(count)
        predictions = self.served.predict(
            self.served.inputs(self.options).from_records(records), self.options
        )
        if self.as_csv:
            return self._as_csv(
                self._read(body, ReadOptions(format="json")), predictions, predictions.warnings
            )
        kept = self._kept(records.names(), records.optional) if self.options.keep and count else None
        return self._as_json(predictions, predictions.warnings, kept)

    def of_file(self, content: bytes, read: ReadOptions) -> Answer:
        table = self._read(content, read)
        self._check_size(table.rows)
        rows = self.served.inputs(self.options).table_reader(table)(0, table.rows)
        with locating(table.line_of):
            predictions = self.served.predict(rows, self.options)
        warnings = [*table.profile.warnings, *predictions.warnings]
        if self.as_csv:
            return self._as_csv(table, predictions, warnings)
        names = [column.name for column in table.profile.columns]
        kept = (
            self._kept(names, lambda name: table.values(name, 0, table.rows)) if self.options.keep else None
        )
        return self._as_json(predictions, warnings, kept)

    def _check_size(self, rows: int) -> None:
        if self.limits.rows is not None and rows > self.limits.rows:
            raise TooManyRowsError(
                f"The request has {rows:,} rows, and the most is {self.limits.rows:,}. "
                "Use `score` for a large table, or raise FITSERVE_MAX_PREDICT_ROWS."
            )
        model = self.served.model
        values = rows * (len(model.class_keys) or 1) * (1 + self.options.explain * len(model.features))
        if values > self.most_values:
            raise TooManyRowsError(
                f"The reply would hold {values:,} numbers, and the most is {self.most_values:,}. "
                "Send fewer rows, use `score`, or raise FITSERVE_MAX_PREDICT_VALUES."
            )

    def _read(self, content: bytes, read: ReadOptions) -> MemoryTable:
        return read_table(content, read, self.limits, self.served.inputs(self.options).types)

    def _kept(self, names: list[str], values_of: Callable[[str], list[Any]]) -> list[dict[str, Any]]:
        wanted = list(dict.fromkeys(expand_names(self.options.keep, names)))
        for name in wanted:
            if NameIndex(names).find(name) is None:
                advice = (
                    suggest(name, names) or " Send it in the rows; to keep several fields, repeat `keep`."
                )
                raise UnknownColumnError(f"`keep` names {quote(name)}, which no row has.{advice}")
        return [dict(zip(wanted, row, strict=True)) for row in zip(*map(values_of, wanted), strict=True)]

    def _as_csv(self, table: MemoryTable, predictions: Predictions, warnings: Sequence[Notice]) -> Answer:
        return Answer(write_csv_with(table, as_columns(self.served.model, predictions)), table.rows, warnings)

    def _as_json(
        self, predictions: Predictions, warnings: Sequence[Notice], kept: list[dict[str, Any]] | None
    ) -> Answer:
        file, model = self.served.file, self.served.model
        fields = as_fields(model, predictions)
        objects = as_objects(fields | {"keep": kept} if kept else fields)
        reply = {
            "model": file.model,
            "version": file.version,
            "type": model.type,
            "warnings": [warning.model_dump() for warning in warnings],
            "predictions": objects,
        }
        return Answer(_encode(reply), len(objects), warnings)
