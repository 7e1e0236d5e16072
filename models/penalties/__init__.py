"""The penalties, one a file."""

from models.compute.penalty import Penalty
from models.penalties.none import NoPenalty
from models.penalties.ridge import Ridge


def choose_penalty(alpha: float) -> Penalty:
    return Ridge(alpha) if alpha else NoPenalty()
