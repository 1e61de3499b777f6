"""Split a Parquet file into one folder for each member, with Polars.

    mobius new --members db-1,db-2,db-3 > ring.json
    python partition_polars.py ring.json orders.parquet customer_id by_member

Rows go to by_member/member=db-1/ and so on, and those with no key to a folder of their own.
Polars has no UUID type, so it writes a UUID column back as binary. This needs PyArrow 21.
"""

import sys
from pathlib import Path

import polars as pl
from pyarrow import parquet

from mobius import Ring
from mobius.typing import Scheme


def partition(ring: Scheme, source: str, column: str, target: str) -> None:
    # Polars reads a UUID as 16 plain bytes, which is another key, so PyArrow reads this column.
    keys = parquet.ParquetFile(source, arrow_extensions_enabled=True).read([column])[column]
    owners = pl.Series(ring.assign(keys))
    pl.read_parquet(source).with_columns(member=owners).write_parquet(target, partition_by="member")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    ring_file, source, column, target = sys.argv[1:]
    ring = Ring.from_json(Path(ring_file).read_bytes())  # or SlotRing, or any other class
    Path(target).mkdir()  # so that no file of an earlier run is mixed in
    partition(ring, source, column, target)
