"""NIST's certified least-squares problems, over HTTP. With `-s` the test prints docs/statistics.md's table."""

import json
from decimal import Decimal

import pytest

from tests.support.calls import train

SETS = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{n}" for n in range(1, 6))]
CERTIFIED_DIGITS = 15


def fewest_digits(found, certified):
    """The log relative error, of the worst value that is not certified as zero."""
    errors = [
        abs(Decimal(value) / Decimal(text) - 1)
        for value, text in zip(found, certified, strict=True)
        if Decimal(text)
    ]
    return min(CERTIFIED_DIGITS, -float(max(errors).log10())) if errors else None


@pytest.mark.parametrize("problem", SETS)
def test_coefficients_have_eleven_digits_and_standard_errors_nine(server, name, reference, problem):
    certified = json.loads((reference / "nist" / "certified.json").read_text())[problem]
    file = {"file": (reference / "nist" / f"{problem}.csv").read_bytes()}
    version = train(
        server,
        name,
        file,
        target="y",
        type="linear",
        **{key: certified[key] for key in ("degree", "intercept")},
    )
    rows = version["coefficients"]
    estimates = fewest_digits([row["estimate"] for row in rows], certified["coefficients"])
    errors = fewest_digits([row["std_error"] for row in rows], certified["std_errors"])
    print(f"\n| {problem} | {estimates:.1f} | {'exact fit' if errors is None else f'{errors:.1f}'} |")
    assert estimates >= 11
    assert errors >= 9 if errors is not None else max(row["std_error"] for row in rows) < 1e-9
