"""Sums of products that are exact where the amounts are counts."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polars_roc._util.arrays import Array, ratio

_WORD = 2.0**64


class Products(NamedTuple):
    """A sum of products. Of integers, no order of summation can change it.

    Past 2^63 it wraps, and the `rough` float sum then tells how many times.
    """

    total: Array
    rough: Array

    @staticmethod
    def of(
        dot: Callable[[Array, Array], Array], amounts: Array, values: Array, largest: float
    ) -> Products:
        """`dot` sums by segment, to at most `largest`."""
        total = dot(amounts, values)
        may_wrap = total.dtype.kind == "i" and largest > _WORD / 4
        return Products(total, dot(amounts.astype(float), values) if may_wrap else total * 1.0)

    def over(self, divisor: Array) -> Array:
        return ratio(self.total + np.rint((self.rough - self.total) / _WORD) * _WORD, divisor)
