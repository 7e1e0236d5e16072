"""A forecast of daily demand, with intervals. Start a server, then run: python examples/forecast.py"""

from pathlib import Path

import polars as pl

from fitserve import Client

DAYS_AHEAD = 180

sales = pl.read_csv(Path(__file__).parent / "sales.csv", try_parse_dates=True)
past, future = sales.head(-DAYS_AHEAD), sales.tail(DAYS_AHEAD)

with Client() as client:
    # `calendar` finds the trend and the cycles. `time` scores each period by a fit on the days before it.
    # Intervals come from those errors, so the folds are few enough for every fit to have seen two years.
    version = client.train("demand", past, target="sold", calendar=["day"], time="day", folds=2)
    reply = client.predict("demand", future.drop("sold"), interval=0.9)

print("A period's error, from the days before it:")
for period in version["periods"]:
    print(f"  {period['start']} to {period['end']}: {period['metrics']['rmse']:5.1f}")

print("\nWhat moves demand:")
for effect in version["effects"]:
    [axis] = effect["axes"]
    peak = axis["places"][effect["values"].index(max(effect["values"]))]
    where = f"{peak:.0f}" if isinstance(peak, float) else peak
    print(f"  {axis.get('cycle', axis['feature']):<12}by {effect['importance']:4.1f}, and most at {where}")

forecast = future.hstack(pl.DataFrame(reply["predictions"]).select("value", "lower", "upper"))
print("\nThe next week:")
for row in forecast.head(7).iter_rows(named=True):
    print("  {day:%a %d %b}: {value:.0f}, from {lower:.0f} to {upper:.0f}; sold {sold}".format(**row))

covered = forecast["sold"].is_between(forecast["lower"], forecast["upper"]).sum() / DAYS_AHEAD
print(f"\nShare of the next {DAYS_AHEAD} days within their 90% intervals: {covered:.3f}")
