"""The examples of the export and import routes. The JSON one can be imported."""

from typing import Any

from service.api.openapi.examples import EXAMPLES

_VERSION = EXAMPLES["Version"]
_HEAD = ("model", "version", "created_at", "description", "tags")

EXPORT: dict[str, Any] = {
    "format": "fitserve-model",
    "format_version": 1,
    "source": {**{name: _VERSION[name] for name in _HEAD}, "table_fingerprint": None},
    "model": {
        "type": "linear",
        "targets": [{"name": "price", "type": "number", "category": None, "positive": None}],
        "log_target": False,
        "separator": None,
        "features": [
            {
                "name": "area",
                "type": "number",
                "log": False,
                "marks_missing": False,
                "missing_rate": 0,
                "category": None,
                "elements": [
                    {
                        "mean": 70,
                        "centre": 70,
                        "scale": 16,
                        "unit": 14.142,
                        "min": 50,
                        "max": 90,
                        "bin_edges": [49.999, 60, 60, 70, 70, 80, 80, 90, 90],
                        "bin_rows": [0, 2, 0, 1, 0, 1, 0, 1, 0, 0],
                    }
                ],
            }
        ],
        "degree": 1,
        "all_products": False,
        "pairs": [],
        "missing": "impute",
        "unseen": "average",
        "weights_column": None,
        "slots": [[280_000, 60_800]],
        "thresholds": [],
        "intervals": {
            "method": "t",
            "root": [[0.447214, 0], [0, 0.505964]],
            "residual_sd": 10_954.5,
            "degrees_of_freedom": 3,
        },
    },
    "report": {name: value for name, value in _VERSION.items() if name not in (*_HEAD, "dataset")},
}

SQL = 'SELECT fitserve_row.*,\n  answers.answer AS "prediction"\nFROM "data" AS fitserve_row CROSS JOIN LATERAL (...'
