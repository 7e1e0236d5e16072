"""A loaded version, with all that can be worked out before a request comes."""

from models.model import Model
from models.prediction import Predictions, Rows
from service.registry.model_files import ModelFile
from service.serving.options import ScoreOptions
from service.serving.reader import Inputs
from service.serving.typed_json import QuickReader


class Served:
    def __init__(self, file: ModelFile, model: Model) -> None:
        self.file = file
        self.model = model
        self._features = Inputs(model, weights=None)
        self.quick = QuickReader(model, self._features)
        self._with_weights = Inputs(model, weights=model.weights_column)

    def inputs(self, options: ScoreOptions) -> Inputs:
        """Only an interval uses the weights; otherwise their column is an extra like any other."""
        return self._features if options.interval is None else self._with_weights

    def predict(self, rows: Rows, options: ScoreOptions) -> Predictions:
        return self.model.predict(
            rows, interval=options.interval, threshold=options.threshold, explain=options.explain
        )
