"""A scikit-learn model behind FastAPI, as its tutorial would have it. It reads `model.joblib`."""

from typing import Any

import joblib
import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

model = joblib.load("model.joblib")
names = [f"x{j}" for j in range(model.n_features_in_)]
app = FastAPI()


class Request(BaseModel):
    rows: list[dict[str, float]]


@app.post("/predict")
async def predict(request: Request) -> dict[str, Any]:
    probabilities = model.predict_proba(np.array([[row[name] for name in names] for row in request.rows]))
    return {
        "predictions": [
            {"label": int(yes > 0.5), "probabilities": {"0": no, "1": yes}}
            for no, yes in probabilities.tolist()
        ]
    }
