"""Fits `model.joblib` to `table.npy`, with the scikit-learn of the environment that will load it."""

import joblib
import numpy as np
from sklearn.linear_model import LogisticRegression

table = np.load("table.npy")
model = LogisticRegression(C=1e30, solver="newton-cholesky", tol=1e-12)
joblib.dump(model.fit(table[:, :-1], table[:, -1].astype(int)), "model.joblib")
