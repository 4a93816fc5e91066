"""A feature as a few numbered values or ranges, and the conditions that pick them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from math import log
from typing import NamedTuple

import polars as pl

from polars_roc._inputs.columns import Column

_NAN = "CAST('NaN' AS DOUBLE)"
_MOVE = 3.0  # The gain in log-likelihood for which an end leaves its rounder value.
_WINDOW = 4  # The width, in codes, of the closed ranges that the coarse search takes.


class Condition(NamedTuple):
    """A feature's codes from `start` up to `stop`.

    Attributes
    ----------
    cost
        The logarithm of the number of conditions like it, for which a p-value must allow.
    is_coarse
        Whether the first, coarse pass of the search tries it.
    """

    start: int
    stop: int
    cost: float = 0.0
    is_coarse: bool = True


@dataclass(frozen=True, eq=False)
class Feature:
    """A feature whose values are numbered by codes.

    `literals` are SQL: the cuts of an ordered feature, or else its most common values. Their codes
    come first, with one more for the last range or the other values. Then come null and NaN.
    `finer` has the cuts with more between them.
    """

    column: Column
    literals: Sequence[str]
    is_ordered: bool
    finer: Sequence[str] = ()

    @property
    def n_codes(self) -> int:
        return len(self.literals) + 3

    @property
    def nan_code(self) -> int:
        return self.n_codes - 1

    @property
    def codes(self) -> pl.Expr:
        """Each row's code, from the same SQL that `text` gives, so that both pick the same rows."""
        value, last = pl.col(self.column.slot), len(self.literals)
        subject = self._comparable(self.column.slot)
        if self.is_ordered:
            tests = (f"{subject} >= {self._comparable(cut)}" for cut in self.literals)
            reached = (pl.sql_expr(test).cast(pl.UInt8) for test in tests)
            code = pl.sum_horizontal(pl.lit(0, pl.UInt8), *reached)
        else:
            levels = [
                pl.select(pl.sql_expr(literal).cast(pl.String)).item() for literal in self.literals
            ]
            code = value.cast(pl.String).replace_strict(
                levels, range(last), default=last, return_dtype=pl.UInt8
            )
        if subject != self.column.slot:  # Polars has no epoch beyond the years 1677 to 2262.
            code = pl.when(pl.sql_expr(subject).is_null()).then(self.nan_code).otherwise(code)
        if self.column.dtype.is_float():
            code = pl.when(value.is_nan()).then(self.nan_code).otherwise(code)
        return pl.when(value.is_null()).then(last + 1).otherwise(code).cast(pl.UInt8)

    @cached_property
    def conditions(self) -> list[Condition]:
        """All conditions to try. Open-ended ranges share half the risk, closed ones the rest."""
        last = len(self.literals)
        missing = [(last + 1, last + 2), (last + 2, last + 3)][: 1 + self.column.dtype.is_float()]
        if not self.is_ordered:
            spans = [(code, code + 1) for code in range(last)] + missing
            return [Condition(*span, log(len(spans))) for span in spans]
        cuts = range(1, last + 1)
        opened = [(0, cut) for cut in cuts] + [(cut, last + 1) for cut in cuts] + missing
        closed = list(combinations(cuts, 2))
        stride, kinds = 1 + (last > 2 * _WINDOW), 1 + bool(closed)
        return [
            Condition(a, b, log(kinds * len(opened)), a > last or (a or b) % stride == 0)
            for a, b in opened
        ] + [
            Condition(a, b, log(2 * len(closed)), stride == 1 or (a % 2 == 0 and b - a == _WINDOW))
            for a, b in closed
        ]

    def around(self, condition: Condition) -> tuple[Feature, list[Condition]]:
        """Return the feature cut finely near a range's ends, and that range with its variants."""
        last = len(self.literals)
        if len(self.finer) <= last or condition.start > last:
            return self, [condition]
        places = [-1, *map(self.finer.index, self.literals), len(self.finer)]  # By code.
        starts, stops = (
            [places[code], *range(places[code - 1] + 1, places[code + 1])]
            if 0 < code <= last
            else [places[code]]
            for code in condition[:2]
        )
        used = sorted({-1, *starts, *stops, len(self.finer)})
        variants = [
            Condition(
                used.index(start),
                used.index(stop),
                _MOVE * ((start != starts[0]) + (stop != stops[0])),
            )
            for start, stop in product(starts, stops)
            if start < stop
        ]
        return Feature(self.column, [self.finer[place] for place in used[1:-1]], True), variants

    def text(self, condition: Condition, *, has_nan: bool) -> str:
        """Return the condition as SQL."""
        (start, stop, *_), last = condition, len(self.literals)
        name = _identifier(self.column.name)
        if start > last:
            return f"{name} = {_NAN}" if start == self.nan_code else f"{name} IS NULL"
        if not self.is_ordered:
            return f"{name} = {self.literals[start]}"
        subject, parts = self._comparable(name), []
        if start > 0:
            parts.append(f"{subject} >= {self._comparable(self.literals[start - 1])}")
        if stop <= last:
            parts.append(f"{subject} < {self._comparable(self.literals[stop - 1])}")
        elif has_nan and self.column.dtype.is_float():  # Polars puts NaN above all numbers.
            parts.append(f"{name} <> {_NAN}")
        return " AND ".join(parts) or f"{name} IS NOT NULL"

    def _comparable(self, name: str) -> str:
        """Return a column or literal as SQL compares it: a time with a zone by its epoch.

        Polars' SQL has no literal with a time zone, and other engines cast in their own zone.
        """
        is_zoned = isinstance(dtype := self.column.dtype, pl.Datetime) and dtype.time_zone
        return f"EXTRACT(EPOCH FROM {name})" if is_zoned else name


def _identifier(name: str) -> str:
    """Return the name for SQL, in quotes unless SQL reads it bare as that column."""
    with suppress(pl.exceptions.PolarsError):
        if name.isascii() and name.isidentifier():
            query = pl.LazyFrame({name: [0, 1]}).filter(pl.sql_expr(f"{name} >= 1 AND {name} < 2"))
            if query.collect().height == 1:
                return name
    return '"' + name.replace('"', '""') + '"'
