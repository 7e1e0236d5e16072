"""`promote_if_better`: judging a new version against the one that an alias names, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from models.compute.workers import Resources
from models.errors import InputError
from models.fitted.report import Report, Trial
from models.fitting.challenge import Challenger, challenge
from models.names import count_of
from models.notices import Notice, warn
from service.errors import DamagedModelError, NotFoundError
from service.monitoring.buffer import LogWarning
from service.notices import ServiceWarning
from service.registry.aliases import unsafe_changes
from service.registry.catalog import Catalog
from service.registry.documents import Promotion, PromotionOutcome
from service.registry.model_files import load_model
from service.registry.refs import aliases_of
from service.registry.versions import Versions
from service.serving.evaluation import column_types
from service.serving.feature_table import FeatureTable
from service.serving.served import Served
from service.serving.training_rows import mark_training_rows
from service.tables import StoredTable

MOST_SHARED = 0.05
"""Of the tested rows, those whose outcome a stand-in may know from another prediction of the same id."""


@dataclass
class Contest:
    catalog: Catalog
    model: str
    alias: str
    incumbent: int | None
    trial: Trial | None = None
    remark: str = ""
    """Why there was no trial, or what limits it."""

    @classmethod
    def open(cls, catalog: Catalog, model: str, alias: str) -> "Contest":
        with catalog.read() as db:
            return cls(catalog, model, alias, aliases_of(db, model).get(alias))

    def run(
        self,
        challenger: Challenger,
        report: Report,
        table: StoredTable,
        table_warnings: Sequence[Notice],
        resources: Resources,
    ) -> None:
        """The version is made whatever happens here, so a failure is only a reason not to move the alias."""
        with self.catalog.read() as db:
            if self.incumbent is None or self._find_obstacle(db, report):
                return
        try:
            file = Versions(self.catalog).find_file(self.model, str(self.incumbent))
            served = Served(file, model := load_model(self.catalog.home, file))
            served.reader.check(table, {})
            seen = mark_training_rows(self.catalog, served, table)
            if seen is None:
                self.remark = (
                    f"The rows that version {self.incumbent} was trained on can't be told, which favours it."
                )
            fresh = np.ones(table.rows, dtype=bool) if seen is None else ~seen
            shared = [own for own in table_warnings if own.code == LogWarning.REPEATED_IDS]
            is_leaking = sum(own.count or 0 for own in shared) > MOST_SHARED * fresh.sum()
            if is_leaking and challenger.options.group is None:
                self.remark = shared[0].message
                return
            view = FeatureTable(table, column_types([served]), model.readings, model.features)
            self.trial = challenge(challenger, model, view, fresh, resources)
        except (InputError, NotFoundError, DamagedModelError) as error:
            self.remark = str(error)

    def decide(self, db: Connection, report: Report) -> tuple[Promotion, list[Notice]]:
        """In the transaction that records the version, so that the verdict still holds when the alias moves."""
        outcome, reason = self._find_obstacle(db, report) or self._judge()
        promoted = outcome in ("better", "first")
        reason = f"Alias {self.alias!r} {'moved' if promoted else 'did not move'}. {reason}"
        promotion = Promotion(
            alias=self.alias,
            promoted=promoted,
            outcome=outcome,
            reason=reason,
            incumbent=self.incumbent,
            trial=self.trial,
        )
        return promotion, [] if promoted else [warn(ServiceWarning.NOT_PROMOTED, reason)]

    def _find_obstacle(self, db: Connection, report: Report) -> tuple[PromotionOutcome, str] | None:
        if (current := aliases_of(db, self.model).get(self.alias)) != self.incumbent:
            change = "deleted" if current is None else f"moved to version {current}"
            return "alias_moved", f"It was {change} during the training. Train again, or promote by hand."
        if changes := unsafe_changes(db, self.model, self.alias, report):
            told = " ".join(change.message for change in changes)
            return "unsafe", f"That would break its callers. {told} Update them, then promote with `force`."
        return None

    def _judge(self) -> tuple[PromotionOutcome, str]:
        if self.incumbent is None:
            return "first", "It named no version to beat."
        if (trial := self.trial) is None:
            return (
                "not_compared",
                f"This version could not be compared with version {self.incumbent}. {self.remark}",
            )
        verdict = "lower" if trial.better else "higher" if trial.lower > 0 else "not clearly different"
        reason = (
            f"On {count_of(trial.rows, 'held-out row')}, the {trial.loss.replace('_', ' ')} is "
            f"{trial.challenger_loss:.4g} against the {trial.incumbent_loss:.4g} of version {self.incumbent}, which is "
            f"{verdict}: the difference lies from {trial.lower:.3g} to {trial.upper:.3g}, at 95%. {self.remark}"
        )
        return "better" if trial.better else "not_better", reason.strip()
