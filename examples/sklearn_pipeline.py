"""Classify handwritten digits with an unchanged scikit-learn pipeline, on the GPU."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # before SciPy or scikit-learn is imported

import sklearn
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import array_api_gpu as xp

sklearn.set_config(array_api_dispatch=True)

digits = load_digits()
X, y = xp.asarray(digits.data, dtype=xp.float32), xp.asarray(digits.target)

model = make_pipeline(StandardScaler(), PCA(40), LinearDiscriminantAnalysis())
model.fit(X[::2], y[::2])

print(f"fitted on {model[-1].coef_.device}")
print(f"accuracy on the other half: {model.score(X[1::2], y[1::2]):.3f}")
