"""Write loans.csv, a synthetic table with a rare outcome. No row describes a real person."""

from pathlib import Path

import numpy as np
import pandas as pd

N = 4000
rng = np.random.default_rng(0)
age = np.clip(rng.normal(42, 12, N), 19, 78).round()
income = (np.exp(rng.normal(10.2 + 0.008 * age, 0.4)) / 100).round() * 100
amount = (income * rng.beta(2.5, 7, N) / 50).round() * 50 + 500
home = np.where(rng.random(N) < (age - 10) / 65, "own", "rent")
purpose = rng.choice(["car", "debt", "home", "business"], N, p=[0.35, 0.3, 0.25, 0.1])
late = rng.poisson(rng.gamma(0.6, 0.8, N))
years = np.minimum(rng.exponential(7, N), age - 18).round()
log_odds = -7.9 + 7.5 * amount / income + 0.95 * np.minimum(late, 3) + 0.8 * (home == "rent")
log_odds += 1.4 * (purpose == "business") + 0.6 * (purpose == "debt") + 1.4 * (years < 2)
columns = {
    "id": [f"L{number:05}" for number in range(1, N + 1)],
    "age": age,
    "income": np.where(rng.random(N) < 0.06, np.nan, income),
    "amount": amount,
    "purpose": purpose,
    "home": home,
    "years_employed": np.where(rng.random(N) < 0.04, np.nan, years),
    "late_payments": late,
    "outcome": np.where(rng.logistic(size=N) < log_odds, "bad", "good"),
}
pd.DataFrame(columns).to_csv(Path(__file__).with_suffix(".csv"), index=False, float_format="%.0f")
