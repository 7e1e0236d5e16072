"""Holding some of a table's rows back from a fit, as the options `group` and `time` ask."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Mask
from models.compute.block import split_rows
from models.compute.workers import Workers
from models.fitted.model import Model
from models.selection.folds import Validation, assign_folds
from models.selection.splits.split import Deal
from models.selection.splits.stratified import Stratified
from models.spec.columns import Columns
from models.spec.options import Options
from models.spec.resolve import choose_split
from models.table import Cells, Coded, CodedLists, Column, Table


@dataclass(frozen=True)
class Withheld:
    """`table`, with a target only in the rows to `keep`, so that a fit drops the others. Implements `Table`."""

    table: Table
    targets: Collection[str]
    keep: Mask

    @property
    def rows(self) -> int:
        return self.table.rows

    @property
    def columns(self) -> Sequence[Column]:
        return self.table.columns

    def read(self, names: Sequence[str], start: int, stop: int) -> Mapping[str, Cells]:
        cells, keep = self.table.read(names, start, stop), self.keep[start:stop]
        return {name: _blank(own, keep) if name in self.targets else own for name, own in cells.items()}


def _blank(cells: Cells, keep: Mask) -> Cells:
    if isinstance(cells, Coded):
        return replace(cells, codes=np.where(keep, cells.codes, -1))
    if isinstance(cells, CodedLists):
        items = replace(cells.items, codes=cells.items.codes[np.repeat(keep, cells.lengths)])
        return CodedLists(items, cells.lengths * keep, cells.missing | ~keep)
    return np.where(keep, cells, np.nan)


def list_ranges(table: Table) -> Sequence[range]:
    return split_rows(table.rows, sum(own.size or 1 for own in table.columns))


def deal_rows(
    table: Table, model: Model, options: Options, keep: Mask, workers: Workers
) -> tuple[Deal, Validation]:
    """The rows to `keep` in folds, as training would deal them. A row with a frequency stays whole."""
    columns = Columns(table.columns)
    features = [columns.find(own.name, "features") for own in model.features]
    targets = [columns.find(name, "target") for name in model.family.columns]
    split = choose_split(options, columns) or Stratified(features, targets)
    validation = Validation(split, options.folds, options.seed, None)
    deal = assign_folds(
        table, model.family, validation, keep, list_ranges(table), workers, model.design.slots
    )
    return deal, validation
