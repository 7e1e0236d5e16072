"""The penalties, one a file."""

from models.compute.penalty import Penalty
from models.penalties.elastic_net import ElasticNet
from models.penalties.none import NoPenalty
from models.penalties.ridge import Ridge


def choose_penalty(alpha: float, l1_ratio: float = 0.0) -> Penalty:
    if alpha and l1_ratio:
        return ElasticNet(alpha, l1_ratio)
    return Ridge(alpha) if alpha else NoPenalty()
