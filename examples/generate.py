"""Writes the example tables. Every row is made up, from the formulas here and a fixed seed.

Usage: python examples/generate.py [folder]
"""

import csv
import math
import sys
from datetime import date, timedelta
from pathlib import Path
from random import Random

ROWS = 300
MORE_ROWS = 1500
"""Most policies have no claim, and most loans are repaid."""
DAYS = 2557


def happens(random: Random, log_odds: float) -> bool:
    return random.random() < 1 / (1 + math.exp(-log_odds))


def house(random: Random) -> dict[str, object]:
    """For linear, polynomial and ridge."""
    premiums = {"centre": 60_000, "harbour": 35_000, "suburb": 0}
    area, age = random.randint(35, 180), random.randint(0, 80)
    district = random.choice(list(premiums))
    price = 70_000 + 2_600 * area - 700 * age + premiums[district] + random.gauss(0, 15_000)
    return {"area": area, "age": age, "district": district, "price": int(round(price, -2))}


def customer(random: Random, risky_plan: str = "monthly", plan_effect: float = 1) -> dict[str, object]:
    """For logistic."""
    months, complaints = random.randint(1, 60), random.randint(0, 5)
    plan = random.choice(["monthly", "yearly"])
    left = happens(random, -0.6 - 0.06 * months + 0.6 * complaints + plan_effect * (plan == risky_plan))
    return {"months": months, "complaints": complaints, "plan": plan, "left": "yes" if left else "no"}


def renewal(random: Random, number: int) -> dict[str, object]:
    """For monitoring: later customers, with ids, once a rival has begun to court those on yearly plans."""
    return {"case": f"R{number:04}", **customer(random, risky_plan="yearly", plan_effect=2.5)}


def fruit(random: Random) -> dict[str, object]:
    """For softmax."""
    means = {"apple": (170, 11), "lemon": (110, 4), "plum": (80, 12)}
    kind = random.choice(list(means))
    grams, sugar = means[kind]
    return {
        "grams": round(random.gauss(grams, grams / 5)),
        "sugar": round(random.gauss(sugar, 1.8), 1),
        "kind": kind,
    }


def song(random: Random) -> dict[str, object]:
    """For multilabel."""
    tempo, energy = random.randint(60, 180), round(random.random(), 2)
    log_odds = {"calm": 3 - 7 * energy, "dance": (tempo - 125) / 15, "loud": 8 * energy - 4}
    moods = [mood for mood, odds in log_odds.items() if happens(random, odds)]
    return {"tempo": tempo, "energy": energy, "moods": "|".join(moods or ["plain"])}


def policy(random: Random) -> dict[str, object]:
    """For poisson, gamma and tweedie."""
    risks = {"city": (1.6, 1.0), "country": (0.6, 1.4), "town": (1.0, 1.0)}
    age, area, years = random.randint(18, 80), random.choice(list(risks)), random.randint(1, 20) / 4
    rate, severity = 0.5 * 0.98**age * risks[area][0], 1500 * risks[area][1]
    costs, time = [], random.expovariate(rate)
    while time < years:
        costs.append(random.gammavariate(2, severity / 2))
        time += random.expovariate(rate)
    return {"age": age, "area": area, "years": years, "claims": len(costs), "cost": round(sum(costs))}


def loan(random: Random) -> dict[str, object]:
    """For bins and monotone."""
    income, debt = round(random.lognormvariate(3.7, 0.5)), round(random.betavariate(2, 4), 2)
    years, home = int(random.expovariate(1 / 6)), random.choice(["owns", "rents"])
    risk = -1.2 * math.log(income / 40) + 7 * max(debt - 0.3, 0) + 1.3 * 0.6**years + 0.6 * (home == "rents")
    return {
        "income": income,
        "debt": debt,
        "years": years,
        "home": home,
        "defaulted": happens(random, risk - 2.8),
    }


def sales(random: Random, number: int) -> dict[str, object]:
    """For calendar and time. `number` counts the days."""
    day, offer = date(2019, 1, 1) + timedelta(number), random.random() < 0.15
    weekday = (-20, -25, -15, 0, 30, 60, -30)[day.weekday()]
    season = -35 * math.cos(2 * math.pi * number / 365.25)
    sold = 200 + 0.04 * number + weekday + season + 45 * offer + random.gauss(0, 12)
    return {"day": day, "offer": offer, "sold": round(sold)}


def write_table(path: Path, rows: list[dict[str, object]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_tables(folder: Path) -> None:
    makers = {
        "houses": house,
        "customers": customer,
        "fruit": fruit,
        "songs": song,
        "policies": policy,
        "loans": loan,
    }
    for name, make_row in makers.items():
        random = Random(name)
        rows = [make_row(random) for _ in range(MORE_ROWS if make_row in (policy, loan) else ROWS)]
        write_table(folder / f"{name}.csv", rows)
    random = Random("sales")
    write_table(folder / "sales.csv", [sales(random, number) for number in range(DAYS)])
    random = Random("renewals")
    write_table(folder / "renewals.csv", [renewal(random, number) for number in range(1, 1001)])


if __name__ == "__main__":
    write_tables(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
