"""Find which of many metrics an experiment moved, with unchanged `scipy.stats`, on the GPU.

The samples are drawn on the device and never leave it; only the findings are downloaded.
"""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # before SciPy is imported

from scipy import stats

import array_api_gpu as xp

USERS, METRICS = 20_000, 50
TRUE_EFFECTS = {3: 0.10, 17: -0.08, 41: 0.12}

rng = xp.random.default_rng(0)
control = rng.standard_normal((USERS, METRICS))
treated = rng.standard_normal((USERS, METRICS))
for metric, effect in TRUE_EFFECTS.items():
    treated[:, metric] += effect

test = stats.ttest_ind(treated, control, equal_var=False)
normality = stats.normaltest(control)
(moved,) = xp.nonzero(test.pvalue < 0.01 / METRICS)  # Bonferroni's correction
difference = xp.mean(treated, axis=0) - xp.mean(control, axis=0)

print(f"{USERS:,} users in each group, {METRICS} metrics, on {test.pvalue.device}")
print(f"median p-value of the normality test: {xp.median(normality.pvalue):.2f}")
for metric in moved.tolist():
    print(f"metric {metric} moved by {difference[metric]:+.3f} (p = {test.pvalue[metric]:.1e})")
