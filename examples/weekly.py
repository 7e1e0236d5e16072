"""Eight weeks of churn, with a shift in the fifth. Start a server, then run: python examples/weekly.py"""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from fitserve import Client

CUSTOMERS = 2000
SHIFT_WEEK = 5

random = np.random.default_rng(0)


def make_week(week: int) -> pl.DataFrame:
    """Made up. From the fifth week a rival courts those on yearly plans, who used to stay."""
    months, complaints = random.integers(1, 61, CUSTOMERS), random.poisson(1, CUSTOMERS)
    plan = random.choice(["monthly", "yearly"], CUSTOMERS)
    yearly = 0.8 if week >= SHIFT_WEEK else -1.2
    log_odds = -0.3 - 0.06 * months + 0.8 * complaints + yearly * (plan == "yearly")
    left = log_odds + random.logistic(size=CUSTOMERS) > 0
    # With an id for each week, outcomes could also come after the next week's predictions.
    cases = [f"{customer}/week-{week}" for customer in range(CUSTOMERS)]
    return pl.DataFrame(
        {"case": cases, "months": months, "complaints": complaints, "plan": plan, "left": left}
    )


with Client() as client:
    wish = {"recall": 0.7}
    client.train("retention", make_week(0), target="left", exclude="case", threshold=wish, alias="production")
    client.set_monitor("retention", id="case")

    for week in range(1, 9):
        monday, customers = datetime.now(UTC), make_week(week)
        serving = client.predict("retention", customers.drop("left"))["version"]
        client.add_outcomes("retention", customers.select("case", "left"))

        report = client.monitor("retention", since=monday)
        metrics = report["metrics"]
        print(
            f"Week {week}: version {serving}, log loss {metrics['log_loss']:.3f}, recall {metrics['recall']:.2f}"
        )
        for warning in report["warnings"]:
            print(f"  {warning['code']}: {warning['message']}")

        if any(warning["code"] == "worse_than_validation" for warning in report["warnings"]):
            version = client.train(
                "retention",
                like="production",
                logged=True,
                logged_since=monday,
                promote_if_better=True,
                note=f"The monitor warned in week {week}.",
            )
            print(f"  Trained version {version['version']}. {version['promotion']['reason']}")

print(f"Recall in the last week: {metrics['recall']:.3f}")
