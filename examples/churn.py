"""A churn model that must catch 90% of those who leave. Start a server, then run: python examples/churn.py"""

import numpy as np
import polars as pl

from fitserve import Client

random = np.random.default_rng(0)


def make_customers(count: int) -> pl.DataFrame:
    """Made up."""
    months, complaints = random.integers(1, 61, count), random.poisson(1, count)
    plan = random.choice(["monthly", "yearly"], count)
    log_odds = -1.5 - 0.06 * months + 0.8 * complaints + 1.2 * (plan == "monthly")
    left = log_odds + random.logistic(size=count) > 0
    return pl.DataFrame({"months": months, "complaints": complaints, "plan": plan, "left": left})


with Client() as client:
    version = client.train("leavers", make_customers(20_000), target="left", threshold={"recall": 0.9})
    print(f"Call those whose probability is above {version['options']['threshold']:.3f}")

    customer = {"months": 4, "complaints": 3, "plan": "monthly"}
    [answer] = client.predict("leavers", [customer], explain=True)["predictions"]
    print(f"One customer: {answer['probabilities']['true']:.0%}, because of {answer['contributions']}")

    metrics = client.evaluate("leavers", make_customers(20_000))["metrics"]

print(f"Precision on new customers: {metrics['precision']:.3f}")
print(f"Recall on new customers: {metrics['recall']:.3f}")
