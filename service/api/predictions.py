"""One request of the predict route, from its body to the bytes of its reply."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
from pydantic_core import to_json

from models.errors import UnknownColumnError
from models.fitted.predictions import Predictions
from models.names import NameIndex, quote, quote_all, suggest
from models.terms.inputs import Rows
from service.api.bodies.json_body import decode_unless_lines
from service.api.fields import expand_names, refuse_twice
from service.api.large_json import answer_in_proportion
from service.api.reading import read_in_proportion
from service.errors import InvalidRequestError
from service.failures import locating
from service.monitoring.buffer import Entry, Tap
from service.monitoring.ids import OWN_ID
from service.monitoring.sent_fields import SentFields, of_arrow, of_body, of_json, of_table
from service.runtime.admission import PREDICTIONS
from service.runtime.process_pool import ProcessPool
from service.serving.feature_table import TableRange
from service.serving.json_rows import JsonRows
from service.serving.media_types import CSV, JSON
from service.serving.options import PredictOptions
from service.serving.outputs import as_columns, as_fields, as_objects
from service.serving.replies import (
    Reply,
    check_growth,
    check_size,
    claim_numbers,
    claim_reply,
    limit_reply,
)
from service.serving.served import Served
from service.settings import Settings
from service.tables import CELL_OPTIONS, MemoryTable, ReadLimits, ReadOptions, read_table, write_csv_with

ARROW_STARTS = (b"ARROW1", b"\xff\xff\xff\xff")

_encode = msgspec.json.Encoder().encode


@dataclass(slots=True)
class PredictHandler:
    served: Served
    options: PredictOptions
    read: ReadOptions
    settings: Settings
    pool: ProcessPool
    media_type: str
    tap: Tap | None

    def read_typed(self, body: bytes) -> Rows | None:
        """None for a request that needs more than the features, or that is anything but well formed."""
        served = self.served
        if self.media_type == CSV or self.options.keep or self.read.model_fields_set:
            return None
        if served.reader_for(self.options) is not served.reader:
            return None
        if (records := served.decoder.decode(body)) is None:
            return None
        limit_reply(len(records.rows), served.model, self.options, self.settings)
        return served.reader.read(records)

    def answer_large_json(self, body: bytes) -> Reply:
        answer = partial(self._answer_any_json, body)
        return answer_in_proportion(answer, body, self.served, self.tap, self.pool, self.settings)

    def _answer_any_json(self, body: bytes) -> Reply:
        rows = self.read_typed(body)
        return self.answer_json(body) if rows is None else self.answer_rows(rows, body)

    def answer_rows(self, rows: Rows, body: bytes) -> Reply:
        claim_reply(len(rows.numbers), self.served.model, self.options)
        return self.reply_to(rows, self.served.predict(rows, self.options), body)

    def reply_to(self, rows: Rows, predictions: Predictions, body: bytes) -> Reply:
        entry = self._note(rows, predictions, partial(of_body, body), None, len(body))
        return self._as_records(predictions, {}, entry)

    def answer_json(self, body: bytes) -> Reply:
        document = decode_unless_lines(body)
        if document is ... or (self.read.format and isinstance(document, dict) and "rows" not in document):
            return self.answer_file(body)
        if given := sorted(self.read.model_fields_set - CELL_OPTIONS - {"format", "types"}):
            raise InvalidRequestError(
                f"{quote_all(given)} applies to a table file, not to JSON rows. "
                "Remove it, or send `file` in a form."
            )
        read = self._with_body_options(document)
        sent, reader = JsonRows.parse(document), self.served.reader_for(self.options, read)
        check_size(len(sent.rows), self.served.model, self.options, self.settings)
        rows = reader.read(sent.as_records(reader))
        predictions = self.served.predict(rows, self.options)
        entry = self._note(rows, predictions, partial(of_json, sent), read, len(body))
        if self.media_type == CSV:
            table = body if read is self.read else to_json(document, inf_nan_mode="constants")
            return self._as_csv(
                predictions, self._parse(table, read.model_copy(update={"format": "json"})), entry
            )
        kept = self._kept(sent.names(), sent.field) if self.options.keep and sent.rows else {}
        return self._as_records(predictions, kept, entry)

    def _with_body_options(self, document: Any) -> ReadOptions:
        """Takes the read options that stand beside the rows out of `document`."""
        names = sorted(CELL_OPTIONS & document.keys()) if isinstance(document, dict) else []
        if not names:
            return self.read
        in_query = self.read.model_dump(exclude_unset=True)
        refuse_twice(in_query, names)
        return ReadOptions.parse(in_query | {name: document.pop(name) for name in names})

    def answer_file(self, content: bytes) -> Reply:
        is_arrow = content.startswith(ARROW_STARTS) and not self.read.model_fields_set
        if is_arrow and self.media_type != CSV and (reply := self._answer_arrow(content)):
            return reply
        table, reader = self._parse(content, self.read), self.served.reader_for(self.options)
        check_size(table.rows, self.served.model, self.options, self.settings)
        rows = reader.read(TableRange(reader.view(table), 0, table.rows))
        with locating(table.line_of):
            predictions = self.served.predict(rows, self.options)
        predictions.warnings = [*table.profile.warnings, *predictions.warnings]
        fields = partial(of_table, table)
        entry = self._note(rows, predictions, fields, self.read, len(content))
        if self.media_type == CSV:
            return self._as_csv(predictions, table, entry)
        names = [column.name for column in table.profile.columns]
        kept = self._kept(names, lambda name: table.values(name, 0, table.rows))
        return self._as_records(predictions, kept, entry)

    def _answer_arrow(self, content: bytes) -> Reply | None:
        """None for a file that has to be read as a whole."""
        from service.serving.arrow_numbers import open_uncompressed, split_numbers  # They bring in pyarrow.

        if (whole := open_uncompressed(content, self._limits)) is None:
            return None
        count, names, reader = whole.num_rows, whole.column_names, self.served.reader_for(self.options)
        claim_numbers(count * len(names), len(content))
        echoed, is_logged = expand_names(self.options.keep, names), self.tap is not None and self.tap.is_on
        if not (split := split_numbers(whole, reader, echoed, len(content), is_logged=is_logged)):
            return None
        check_size(count, self.served.model, self.options, self.settings)
        rest = None if split.rest is None else self._parse(split.rest, self.read)
        if rest:
            others = (name for name in reader.match(names) if name not in split.inputs)
            split.read_rest = TableRange(reader.view_some(rest, others), 0, count)
        predictions = self.served.predict(rows := reader.read(split), self.options)
        predictions.warnings = [*(rest.profile.warnings if rest else ()), *predictions.warnings]
        entry = self._note(rows, predictions, partial(of_arrow, split.plain, rest), self.read, len(content))
        kept = self._kept(names, lambda name: rest.values(name, 0, count) if rest else [])
        return self._as_records(predictions, kept, entry)

    def _note(
        self, rows: Rows, predictions: Predictions, fields: SentFields, read: ReadOptions | None, size: int
    ) -> Entry | None:
        return self.tap.note(self.served, rows, predictions, fields, read, size) if self.tap else None

    @property
    def _limits(self) -> ReadLimits:
        settings = self.settings
        return ReadLimits(
            unpacked_bytes=settings.max_predict_size,
            columns=settings.max_columns,
            json_depth=settings.max_json_depth,
            rows=settings.max_predict_rows,
        )

    def _parse(self, content: bytes, read: ReadOptions) -> MemoryTable:
        reader = self.served.reader_for(self.options)
        parse = partial(read_table, content, read, expected=reader.types, remembered=reader.readings)
        parse = partial(parse, keeps_others=bool(self.media_type == CSV or self.options.keep or self.tap))
        check = partial(check_growth, settings=self.settings)
        return read_in_proportion(self.pool, PREDICTIONS, len(content), parse, self._limits, check)

    def _kept(self, names: list[str], values_of: Callable[[str], list[Any]]) -> dict[str, list[Any]]:
        wanted = list(dict.fromkeys(expand_names(self.options.keep, names)))
        for name in wanted:
            if NameIndex(names).find(name) is None:
                advice = (
                    suggest(name, names) or " Send it in the rows; to keep several fields, repeat `keep`."
                )
                raise UnknownColumnError(f"`keep` names {quote(name)}, which no row has.{advice}")
        return {name: values_of(name) for name in wanted}

    def _as_csv(self, predictions: Predictions, table: MemoryTable, entry: Entry | None) -> Reply:
        columns = dict(as_columns(self.served.model, predictions))
        if entry and entry.new_ids is not None:
            columns[OWN_ID] = list(entry.new_ids)
        content = write_csv_with(table, columns)
        if entry:
            entry.keep()
        return Reply(content, table.rows, predictions.warnings, b"text/csv; charset=utf-8")

    def _as_records(self, predictions: Predictions, kept: dict[str, list[Any]], entry: Entry | None) -> Reply:
        """As JSON, or with the same fields as columns."""
        file, model, warnings = self.served.file, self.served.model, predictions.warnings
        ids = None if entry is None else entry.new_ids
        reply: dict[str, Any] = {
            "model": file.model,
            "version": file.version,
            "type": model.family.type,
            "warnings": warnings and [warning.model_dump() for warning in warnings],
        }
        if self.media_type == JSON:
            fields = as_fields(model, predictions)
            if ids is not None:
                fields["id"] = list(ids)
            if kept:
                fields["keep"] = [
                    dict(zip(kept, row, strict=True)) for row in zip(*kept.values(), strict=True)
                ]
            reply["predictions"] = as_objects(fields)
            content = _encode(reply)
        else:
            from service.serving.arrow_outputs import write_reply  # It brings in pyarrow.

            content = write_reply(self.media_type, reply, model, predictions, ids, kept)
        if entry is not None:
            entry.keep()
        return Reply(content, predictions.score.shape[1], warnings, self.media_type.encode())
