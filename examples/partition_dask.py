"""Split Parquet data into one folder for each member, with Dask.

    python partition_dask.py ring.json orders.parquet customer_id by_member

The ring travels to the workers as a small pickle, and each gives the same owners as one process
would. To go beyond one machine, give `Client` the address of your scheduler.
"""

import sys
from pathlib import Path
from urllib.parse import quote

import dask.dataframe as dd
import pandas as pd
from distributed import Client, LocalCluster

from mobius import Ring
from mobius.typing import Scheme


def with_owners(part: pd.DataFrame, ring: Scheme, column: str) -> pd.DataFrame:
    # Dask already keeps every CPU busy.
    owners = ring.assign(part[column], threads=1).to_pandas()
    # Dask makes a folder of each name as it stands, even one with a slash.
    return part.assign(member=owners.rename_categories(lambda name: quote(name, safe="")))


def partition(ring: Scheme, source: str, column: str, target: str) -> None:
    # With NumPy's types, a column of integers that has a null would become floats.
    table = dd.read_parquet(source, dtype_backend="pyarrow", split_row_groups=True)
    placed = table.map_partitions(with_owners, ring.copy(), column)
    placed.to_parquet(target, partition_on=["member"], write_index=False)


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    ring_file, source, column, target = sys.argv[1:]
    ring = Ring.from_json(Path(ring_file).read_bytes())  # or SlotRing, or any other class
    Path(target).mkdir()  # so that no file of an earlier run is mixed in
    with (
        LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        partition(ring, source, column, target)
