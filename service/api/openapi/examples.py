"""The examples in the OpenAPI document, by the name of their schema. A test validates each one."""

from typing import Any

_TIME = "2026-03-01T09:30:00Z"
_DATASET_ID = "ds_5f0c3a9e71b2d846"
_ROWS = [
    {"area": area, "price": price}
    for area, price in [(50, 200_000), (60, 250_000), (70, 270_000), (80, 330_000), (90, 350_000)]
]

_DATASET_HEAD = {"id": _DATASET_ID, "name": "houses.csv", "created_at": _TIME, "rows": 5}
_VERSION_HEAD = {
    "model": "price",
    "version": 1,
    "created_at": _TIME,
    "dataset": _DATASET_ID,
    "description": None,
    "tags": {},
    "type": "linear",
    "target": "price",
    "rows_used": 5,
}
_METRICS = {"rows": 5, "rmse": 8485.3, "mae": 8000.0, "r2": 0.976}
_EVALUATION = {
    "model": "price",
    "version": 1,
    "created_at": _TIME,
    "actor": None,
    "dataset": None,
    "table_name": "march.csv",
    "table_fingerprint": "9c1e04b7d2a85f3360be7a41c58d92f0",
    "overlap": 0,
    "rows": 5,
    "metrics": _METRICS,
    "drift": [
        {
            "feature": "area",
            "psi": 0.02,
            "missing_rate": 0,
            "training_missing_rate": 0,
            "unseen_rate": None,
        }
    ],
    "against": None,
    "warnings": [],
}
_MODEL = {
    "name": "price",
    "type": "linear",
    "target": "price",
    "description": None,
    "version_count": 2,
    "latest_version": 2,
    "default_version": 1,
    "aliases": {"production": 1},
    "created_at": _TIME,
    "updated_at": _TIME,
}
_JOB = {
    "id": "job_8d41c07be2a95f36",
    "kind": "train",
    "model": "price",
    "version": None,
    "dataset": _DATASET_ID,
    "status": "running",
    "progress": {"stage": "fitting", "fraction": 0.4},
    "created_at": _TIME,
    "started_at": _TIME,
    "finished_at": None,
    "result": None,
    "error": None,
}
_PROTOCOL_HEAD = {"model_name": "price", "model_version": "1"}
_AREA = {"name": "area", "datatype": "FP64"}
_PREDICTION = {"name": "prediction", "datatype": "FP64"}

EXAMPLES: dict[str, dict[str, Any]] = {
    "DatasetRequest": {"name": "houses", "rows": _ROWS},
    "TrainRequest": {"target": "price", "rows": _ROWS},
    "TableRequest": {"rows": _ROWS},
    "PredictRequest": {"rows": [{"area": 84}]},
    "AliasRequest": {"version": 1},
    "MonitorSettings": {"log": True, "id": "customer_id", "sample": 1, "retain_days": 90, "shadow": None},
    "OutcomesRequest": {"rows": [{"customer_id": 17, "price": 340_000}]},
    "OutcomesReceipt": {
        "model": "price",
        "matched": 4,
        "unmatched": 1,
        "replaced": 0,
        "skipped": 0,
        "warnings": [],
    },
    "LogDatasetRequest": {"with_outcomes": True},
    "EraseRequest": {"ids": [17, "c-204"]},
    "Erasure": {"model": "price", "predictions": 3, "outcomes": 2},
    "RollbackRequest": {"expected_version": 2},
    "Dataset": {
        **_DATASET_HEAD,
        "columns": [
            {"name": "area", "type": "number", "missing": 0, "distinct": 5, "min": 50, "max": 90},
            {"name": "price", "type": "number", "missing": 0, "distinct": 5, "min": 200_000, "max": 350_000},
        ],
        "read": {"format": "csv", "delimiter": ",", "decimal": ".", "encoding": "utf-8", "header": 1},
        "warnings": [],
        "fingerprint": "9b1f6c2e07d4a853",
    },
    "Version": {
        **_VERSION_HEAD,
        "classes": None,
        "options": {"target": "price", "type": "linear", "degree": 1, "alpha": 0, "folds": 0},
        "features": [{"name": "area", "type": "number", "min": 50, "max": 90}],
        "rows_dropped": 0,
        "coefficients": [
            {"term": "(intercept)", "class": None, "estimate": 14_000, "std_error": 24_738.6},
            {"term": "area", "class": None, "estimate": 3_800, "std_error": 346.4},
        ],
        "inference": {"distribution": "t", "degrees_of_freedom": 3},
        "metrics": {
            "train": _METRICS,
            "validation": None,
            "baseline": {"rows": 5, "rmse": 54_405.9, "mae": 48_000.0, "r2": 0.0},
        },
        "search": None,
        "solver": {
            "name": "cholesky",
            "converged": True,
            "iterations": 1,
            "objective": 3.6e7,
            "loss_curve": [3.6e7],
            "seconds": 0.002,
            "engine": "threads",
        },
        "example": {"rows": [{"area": 70}]},
        "warnings": [],
    },
    "ModelSummary": _MODEL,
    "Job": _JOB,
    "Page_DatasetSummary_": {"items": [{**_DATASET_HEAD, "column_count": 2}], "next": None},
    "Page_VersionSummary_": {
        "items": [{**_VERSION_HEAD, "validation": None, "warning_codes": [], "note_codes": []}],
        "next": None,
    },
    "Page_ModelSummary_": {"items": [_MODEL], "next": None},
    "Page_Job_": {"items": [_JOB], "next": None},
    "Page_Event_": {
        "items": [
            {
                "number": 7,
                "created_at": _TIME,
                "kind": "alias_moved",
                "actor": "alice",
                "model": "price",
                "version": 2,
                "alias": "production",
                "dataset": None,
                "note": "Better on last week's sales.",
                "details": {"previous_version": 1, "changes": []},
            }
        ],
        "next": None,
    },
    "Alias": {
        "model": "price",
        "alias": "production",
        "version": 1,
        "history": [{"version": 1, "action": "set", "moved_at": _TIME}],
    },
    "PredictReply": {
        "model": "price",
        "version": 1,
        "type": "linear",
        "warnings": [],
        "predictions": [{"value": 333_200.0}],
    },
    "ModelSchema": {
        "model": "price",
        "version": 1,
        "properties": {"rows": {"type": "array"}},
        "$defs": {
            "row": {"properties": {"area": {"type": ["number", "null"]}}, "required": ["area"]},
            "prediction": {"properties": {"value": {"type": "number"}}, "required": ["value"]},
        },
    },
    "VersionEvaluation": _EVALUATION,
    "Page_VersionEvaluation_": {"items": [_EVALUATION], "next": None},
    "Presets": {
        "items": [
            {
                "type": "ridge",
                "title": "Ridge: a number, with a penalty",
                "degree": 1,
                "alpha": "auto",
                "several_targets": False,
                "options": ["target", "alpha"],
            }
        ],
        "automatic": None,
    },
    "Sheets": {"sheets": ["Notes", "Sales"]},
    "Caller": {"actor": "alice", "role": "read"},
    "Health": {"status": "ok"},
    "Readiness": {"status": "ok", "catalog": True, "home": True},
    "ServerMetadata": {
        "name": "fitserve",
        "version": "0.2.0",
        "extensions": ["binary_tensor_data", "model_configuration"],
    },
    "ServerLive": {"live": True},
    "ServerReady": {"ready": True},
    "ModelReady": {"name": "price", "ready": True},
    "ModelMetadata": {
        "name": "price",
        "versions": ["1"],
        "platform": "fitserve",
        "inputs": [{**_AREA, "shape": [-1, 1]}],
        "outputs": [{**_PREDICTION, "shape": [-1, 1]}],
    },
    "ModelConfig": {
        "name": "price",
        "platform": "fitserve",
        "backend": "fitserve",
        "max_batch_size": 0,
        "input": [{"name": "area", "data_type": "TYPE_FP64", "dims": [-1, 1]}],
        "output": [{"name": "prediction", "data_type": "TYPE_FP64", "dims": [-1, 1]}],
    },
    "ModelNames": {"models": ["price"]},
    "InferRequest": {"inputs": [{**_AREA, "shape": [1, 1], "data": [84]}]},
    "InferReply": {**_PROTOCOL_HEAD, "outputs": [{**_PREDICTION, "shape": [1, 1], "data": [333_200.0]}]},
    "InstancesRequest": {"instances": [{"area": 84}]},
    "InstancesReply": {**_PROTOCOL_HEAD, "predictions": [333_200.0]},
    "ProtocolError": {"error": "There is no model 'prise'. Did you mean 'price'?"},
    "Problem": {
        "type": "about:blank",
        "title": "Not Found",
        "status": 404,
        "code": "model_not_found",
        "detail": "There is no model 'prise'. Did you mean 'price'?",
        "errors": [],
    },
}

_MONITORED = {
    "version": 1,
    "predictions": 1200,
    "outcomes": 950,
    "metrics": {"rmse": 8710.2, "mae": 7950.0, "r2": 0.971},
    "validation": {"rmse": 8485.3, "mae": 8000.0, "r2": 0.976},
    "drift": [
        {"feature": "area", "psi": 0.04, "missing_rate": 0, "training_missing_rate": 0, "unseen_rate": None}
    ],
    "warnings": [],
}
EXAMPLES["MonitorReport"] = {
    "model": "price",
    "since": None,
    "until": None,
    "by": "week",
    "settings": EXAMPLES["MonitorSettings"],
    "dropped": 0,
    "shadow_failed": 0,
    **_MONITORED,
    "metrics": {"rows": 950, "rmse": 8710.2, "mae": 7950.0, "r2": 0.971},
    "validation": _METRICS,
    "notes": [],
    "shadow": None,
    "periods": [{**_MONITORED, "start": "2026-03-02T00:00:00Z", "end": "2026-03-09T00:00:00Z"}],
    "versions": [_MONITORED],
}

_VERSION = EXAMPLES["Version"]
_SOURCE = ("model", "version", "created_at", "description", "tags")

# This one can be imported.
EXAMPLES["ModelExport"] = {
    "format": "fitserve-model",
    "format_version": 2,
    "source": {**{name: _VERSION[name] for name in _SOURCE}, "table_fingerprint": None},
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
    "report": {name: value for name, value in _VERSION.items() if name not in (*_SOURCE, "dataset")},
}
