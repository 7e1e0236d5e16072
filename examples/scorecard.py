"""A credit scorecard that can be added up by hand. Start a server, then run: python examples/scorecard.py"""

import math
from bisect import bisect_right
from pathlib import Path
from typing import Any

from fitserve import Client

EDGES = {"income": [25, 35, 50, 70], "debt": [0.3, 0.4, 0.5, 0.6], "years": [1, 3, 6]}
# 600 points are odds of 20 to 1 on repayment, and each 20 more double them.
POINTS_PER_LOG_ODDS = -20 / math.log(2)
POINTS_AT_EVENS = 600 + POINTS_PER_LOG_ODDS * math.log(20)

applicant: dict[str, Any] = {"income": 28, "debt": 0.55, "years": 2, "home": "rents"}

with Client() as client:
    version = client.train(
        "scorecard",
        Path(__file__).parent / "loans.csv",
        target="defaulted",
        bins=EDGES,
        monotone={"income": "decreasing", "debt": "increasing", "years": "decreasing"},
    )
    [answer] = client.predict("scorecard", [applicant], explain=True, reasons=4)["predictions"]

print(f"Held-out AUC: {version['metrics']['validation']['roc_auc']:.3f}")

assert isinstance(answer["base"], float)
total = round(POINTS_AT_EVENS + POINTS_PER_LOG_ODDS * answer["base"])
print(f"\nEveryone starts with {total} points.")
for effect in version["effects"]:
    [axis] = effect["axes"]
    name, places = axis["feature"], axis["places"]
    points = [round(POINTS_PER_LOG_ODDS * value) for value in effect["values"]]
    own = bisect_right(EDGES[name], applicant[name]) if name in EDGES else places.index(applicant[name])
    total += points[own]
    print(name)
    for index, place in enumerate(places):
        print(f"  {place:<12}{points[index]:+4}{'  <- the applicant' if index == own else ''}")

risk = answer["probabilities"]["true"]
exact = POINTS_AT_EVENS + POINTS_PER_LOG_ODDS * math.log(risk / (1 - risk))
print(f"\nThe applicant has {total} points, and a risk of {risk:.0%}.")
assert isinstance(answer["reasons"], list)
against = [reason["feature"] for reason in answer["reasons"] if reason["contribution"] > 0]
print(f"What counts against them, the most first: {', '.join(against)}")
print(f"Points between the card and the model, from rounding: {abs(total - exact):.2f}")
