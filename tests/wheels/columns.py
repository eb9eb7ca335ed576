import datetime
import decimal
import io

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

table = pa.table(
    {
        "key": [index % 3 for index in range(1000)],
        "size": [index / 8 for index in range(1000)],
        "day": [datetime.date(2025, 1, 1) + datetime.timedelta(index) for index in range(1000)],
        "cost": [decimal.Decimal(index) / 100 for index in range(1000)],
        "tags": [["a", "é"][: index % 3] for index in range(1000)],
    }
)
stored = io.BytesIO()
pq.write_table(table, stored)
print(pq.read_table(stored).equals(table), pc.sum(table["size"]), table.slice(998).to_pylist())
print(table.group_by("key").aggregate([("size", "mean")]).sort_by("key").to_pydict())
print(table.to_pandas().tail(2).to_dict("list"))

frame = pl.from_arrow(table)
# The function is called from polars' own threads.
widths = pl.col("size").map_elements(lambda size: float(len(str(size))), return_dtype=pl.Float64)
print(frame.lazy().group_by("key").agg(widths.sum(), pl.col("day").max()).sort("key").collect().rows())
print(frame.filter(pl.col("tags").list.len() == 2).head(2).to_dicts())
