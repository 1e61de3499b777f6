"""Names for the annotations of code that uses mobius."""

from mobius._rings.base import Scheme
from mobius._types import Key, Members

__all__ = ["Key", "Members", "Scheme"]
