"""A loaded version, with all that can be worked out before a request comes."""

from models.fitted.model import Model
from models.fitted.predictions import Predictions
from models.fitted.stored import dump_model, estimate_bytes
from models.terms.inputs import Rows
from service.registry.model_files import ModelFile
from service.serving.options import ScoreOptions
from service.serving.reader import RowReader
from service.serving.typed_json import TypedDecoder
from service.tables import CELL_OPTIONS, ReadOptions


class Served:
    def __init__(self, file: ModelFile, model: Model) -> None:
        self.file = file
        self.model = model
        self.nbytes = estimate_bytes(dump_model(model))
        self.has_spare_inputs = bool(model.unused or model.weighing.columns)
        """Whether training read columns that a prediction doesn't."""
        self.reader = RowReader(model, with_weights=False)
        self.decoder = TypedDecoder(self.reader)
        self._interval_reader = RowReader(model, with_weights=True) if model.weights_column else self.reader
        self._has_answered: set[bool] = set()

    def is_warm(self, *, with_interval: bool) -> bool:
        """The first answer of either sort may import part of SciPy, which is no work for the event loop."""
        return with_interval in self._has_answered

    def __reduce__(self) -> tuple[type["Served"], tuple[ModelFile, Model]]:
        """For Dask's workers. The decoder's types can't be pickled, so they are made again."""
        return Served, (self.file, self.model)

    def reader_for(self, options: ScoreOptions, read: ReadOptions | None = None) -> RowReader:
        """Only an interval uses the weights; otherwise their column is an extra like any other."""
        if read is not None and not CELL_OPTIONS.isdisjoint(read.model_fields_set):
            return RowReader(self.model, with_weights=options.interval is not None, options=read)
        return self.reader if options.interval is None else self._interval_reader

    def predict(self, rows: Rows, options: ScoreOptions) -> Predictions:
        """Every route and job gets its predictions here."""
        predictions = self.model.predict(
            rows, interval=options.interval, threshold=options.threshold, explain=options.needs_contributions
        )
        self._has_answered.add(options.interval is not None)
        if options.reasons and predictions.explanation:
            predictions.reasons = predictions.explanation.find_reasons(options.reasons)
            if not options.explain:
                predictions.explanation = None
        if options.top_k:
            predictions.top = self.model.find_likeliest(predictions, options.top_k)
        if rows.notices:
            predictions.warnings = [*rows.notices, *predictions.warnings]
        return predictions
