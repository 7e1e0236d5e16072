"""A price model with intervals. Start a server, then run: python examples/prices.py"""

import numpy as np

from fitserve import Client

random = np.random.default_rng(0)


def make_houses(count: int) -> list[dict[str, object]]:
    """Made up. The errors are a share of the price, as they tend to be."""
    premiums = {"centre": 1.4, "harbour": 1.2, "suburb": 1.0}
    areas, districts = random.uniform(25, 300, count), random.choice(list(premiums), count)
    return [
        {
            "area": area,
            "district": district,
            "price": 3000 * area * premiums[district] * random.lognormal(0, 0.2),
        }
        for area, district in zip(areas, districts, strict=True)
    ]


sold, new = make_houses(3000), make_houses(2000)
with Client() as client:
    plain = client.train("house-price", sold, target="price")
    print("In plain units:", *(warning["message"] for warning in plain["warnings"]))

    logged = client.train("house-price", sold, target="price", log=["price", "area"], alias="production")
    print(f"With logarithms: {len(logged['warnings'])} warnings")

    predictions = client.predict("house-price", new, interval=0.95)["predictions"]

first = predictions[0]
print(f"The first house: {first['value']:,.0f}, from {first['lower']:,.0f} to {first['upper']:,.0f}")
held = [own["lower"] <= house["price"] <= own["upper"] for own, house in zip(predictions, new, strict=True)]
print(f"Share of new prices inside their 95% interval: {np.mean(held):.3f}")
