"""Insurance pricing, as frequency times severity. Start a server, then run: python examples/pricing.py"""

import csv
from pathlib import Path
from typing import Any

from fitserve import Client

with (Path(__file__).parent / "policies.csv").open(newline="") as file:
    policies: list[dict[str, Any]] = [
        {name: cell if name == "area" else float(cell) for name, cell in row.items()}
        for row in csv.DictReader(file)
    ]
claimed = [policy for policy in policies if policy["claims"]]
rating = {"features": ["age", "area"], "reference": {"area": "town"}}

with Client() as client:
    plain = client.train("claim-frequency", policies, target="claims", **rating)
    print("As a linear model:", plain["warnings"][0]["message"])

    frequency = client.train(
        "claim-frequency", policies, target="claims", type="poisson", exposure="years", **rating
    )
    # A policy's cost is the sum of its claims, so they are its exposure; and a mean of more claims varies less.
    severity = client.train(
        "claim-severity", claimed, target="cost", type="gamma", exposure="claims", weights="claims", **rating
    )
    for title, version in (("Claims a year", frequency), ("Cost of a claim", severity)):
        print(f"\n{title}, with a held-out Gini of {version['metrics']['validation']['gini']:.2f}:")
        for own in version["coefficients"]:
            print("  {term:<13}{ratio:>9.3f}, from {ratio_lower:.3f} to {ratio_upper:.3f}".format(**own))

    def price(rows: list[dict[str, Any]]) -> list[float]:
        """The expected claims, times the expected cost of one."""
        counts = client.predict("claim-frequency", rows)["predictions"]
        costs = client.predict("claim-severity", [row | {"claims": 1} for row in rows])["predictions"]
        return [count["value"] * cost["value"] for count, cost in zip(counts, costs, strict=True)]

    (quote,) = price([{"age": 22, "area": "city", "years": 1}])
    balance = sum(price(policies)) / sum(policy["cost"] for policy in policies)

print(f"\nA year's pure premium at 22 in the city: {quote:,.0f}")
print(f"Premiums over actual costs: {balance:.3f}")
