import datetime
import io
import pickle

import numpy as np
import pandas as pd

rng = np.random.default_rng(7)
sales = pd.DataFrame(
    {
        "when": pd.date_range("2024-03-01", periods=2000, freq="37min", tz="Europe/Paris"),
        "shop": rng.choice(["north", "south", "côte"], 2000),
        "units": rng.integers(1, 40, 2000),
        "price": rng.uniform(1, 9, 2000).round(2),
    }
)
sales["total"] = sales.apply(lambda row: row.units * row.price, axis=1)
print(sales.groupby("shop").total.agg(["sum", "mean", "count"]).round(3))
print(sales.set_index("when").resample("W").units.sum().head(4))
print(sales.pivot_table(index=sales.when.dt.day_of_week, columns="shop", values="units", aggfunc="max"))
print(sales.query("units > 38 and price < 2").shape, sales.shop.str.upper().value_counts().to_dict())
again = pd.read_csv(io.StringIO(sales.to_csv(index=False)))
print(again.merge(pd.DataFrame({"shop": ["north"], "rent": [10]})).units.sum(), again.dtypes.astype(str).tolist())
print(pickle.loads(pickle.dumps(sales)).equals(sales), sales.head(2).to_json(date_format="iso"))
stamp = sales.when.iloc[-1]
print(isinstance(stamp, datetime.datetime), stamp + datetime.timedelta(days=1), stamp.to_pydatetime().utcoffset())
print(sales.units.rolling(5).mean().dropna().head(3).tolist(), pd.NaT is pd.Timestamp(None), np.nan in [np.nan])
