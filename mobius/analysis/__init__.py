"""How even is a ring, what moves if it changes, who inherits in a failure, and how many vnodes?

>>> from mobius import Ring, analysis
>>> before, after = Ring(["a", "b", "c"]), Ring(["a", "b", "c", "d"])
>>> sorted(analysis.diff(before, after).transfers)
[('a', 'd'), ('b', 'd'), ('c', 'd')]
"""

from mobius._keys.traffic import Batches
from mobius.analysis._balance import Balance, balance
from mobius.analysis._diff import Diff, diff
from mobius.analysis._failures import Failure, Failures, failures
from mobius.analysis._recommend import Recommendation, recommend
from mobius.analysis._result import Table
from mobius.analysis._sweep import Sweep, sweep

__all__ = [
    "Balance",
    "Batches",
    "Diff",
    "Failure",
    "Failures",
    "Recommendation",
    "Sweep",
    "Table",
    "balance",
    "diff",
    "failures",
    "recommend",
    "sweep",
]
