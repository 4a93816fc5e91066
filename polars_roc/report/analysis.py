"""The report's tables, computed through the public methods from one read of the source."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column, IntoColumn, IntoColumns, Resolver
from polars_roc._inputs.options import check_level, check_number, only_one
from polars_roc._inputs.scores import exact_supertype
from polars_roc._query.frame import resolve_engine
from polars_roc._util.series import literal_column
from polars_roc._util.text import segment_names
from polars_roc.engines.base import Frame
from polars_roc.errors import InputError

CURVE_POINTS = 250
MAX_PERIODS = 2000
NAME = "\0name"  # A field that no key of the user's collides with.


@dataclass(frozen=True)
class Analysis:
    """The tables, and what is needed to put them in words. The first model is the baseline."""

    tables: dict[str, pl.DataFrame]
    models: list[str]
    keys: list[str]
    time: str | None
    max_fpr: float | None
    is_threshold_given: bool
    level: float

    @property
    def lead(self) -> str:
        """The model with the highest overall AUC."""
        overall = self.rows("summary", is_overall=True)
        return str(max(overall, key=lambda row: row["auc"] or 0)["model"])

    def rows(self, table: str, **where: Any) -> list[dict[str, Any]]:
        """A table's rows that have the given values, each with its segment's `NAME`."""
        frame = self.tables[table]
        keys = (
            [self.time] if table == "trend" and self.time else [k for k in self.keys if k in frame]
        )
        overall = frame["is_overall"].to_list() if "is_overall" in frame else None
        names = (
            segment_names([frame[k] for k in keys], overall) if keys else ["All rows"] * len(frame)
        )
        rows = zip(frame.iter_rows(named=True), names, strict=True)
        return [r | {NAME: name} for r, name in rows if all(r[k] == v for k, v in where.items())]


def analyse(
    namespace: Callable[[Sequence[Frame]], Any],
    parts: Sequence[Frame],
    label: IntoColumn,
    score: IntoColumns,
    *,
    time: IntoColumn | None,
    max_fpr: float | None,
    threshold: Any,
    level: float,
    options: dict[str, Any],
) -> Analysis:
    check_level(level)
    if only_one(max_fpr=max_fpr, threshold=threshold) == "max_fpr":
        check_number("max_fpr", max_fpr, 0, 1)
    if isinstance(threshold, Mapping):
        values = pl.Series(list(threshold.values()), strict=False)
        threshold = pl.DataFrame({"model": list(threshold), "threshold": values})
    elif np.ndim(threshold) == 1:
        raise InputError("A report takes one `threshold`, or `{model: threshold}`.")

    resolver, names = Resolver(parts[0].collect_schema()), _Names()
    keys = [names.of_key(key) for key in resolver.many(options.pop("by", None), "by")]
    models = [names.of(column) for column in resolver.some(score, "score")]
    labels = names.of(resolver.one(label, "label"))
    period = None if time is None else names.of_key(resolver.one(time, "time"))
    for role in ("weight", "count", "cluster"):
        if (column := resolver.optional(options.get(role), role)) is not None:
            options[role] = names.of(column)
    options.pop("overall", None)  # A report always has the overall result.
    options["engine"] = engine = resolve_engine(options.get("engine"))
    cluster = options.pop("cluster", None)
    intervals = {"level": level, "cluster": cluster}

    segmented = {"by": keys, "overall": True}

    with engine.keep(parts, names.columns) as kept:
        roc, tables = namespace(_with_one_dtype(kept, models)), {}

        def table(method: Callable[..., Frame], scores: list[str], **own: Any) -> pl.DataFrame:
            return method(labels, scores, **options, **own).lazy().collect()

        if period is not None:
            tables["trend"] = table(roc.summary, models, by=period, **intervals)
            _check_periods(len(tables["trend"]) // len(models), period)
        tables["summary"] = table(roc.summary, models, **segmented, **intervals)
        tables["curve"] = table(roc.curve, models, max_points=CURVE_POINTS, **segmented)
        if threshold is None:
            tables["threshold"] = table(roc.threshold, models, max_fpr=max_fpr)
        shared = tables.get("threshold", threshold)
        tables["confusion"] = table(
            roc.confusion, models, threshold=shared, **segmented, **intervals
        )
        if models[1:]:
            tables["compare"] = table(
                roc.compare, models[1:], baseline=models[0], **segmented, **intervals
            )
        if keys:
            tables["cohorts"] = table(roc.cohorts, models, dimensions=keys, **intervals)
    return Analysis(tables, models, keys, period, max_fpr, threshold is not None, level)


def _check_periods(n_periods: int, name: str) -> None:
    if n_periods > MAX_PERIODS:
        raise InputError(
            f"`time` has {n_periods:,} different values; the limit is {MAX_PERIODS:,}. Pass each "
            f'row\'s period, such as `pl.col({name!r}).dt.truncate("1w")`.'
        )


def _with_one_dtype(parts: Sequence[Frame], models: Sequence[str]) -> Sequence[Frame]:
    """Turn a points score beside a probability into floats, where its values allow that."""
    schema = parts[0].collect_schema()
    dtypes = [schema[model] for model in models]
    if exact_supertype(dtypes) is not None:
        return parts
    wide = [literal_column(model) for model in models if schema[model].is_integer()]
    is_exact = pl.all_horizontal(True, *((c.cast(pl.Float64).abs() < 2**53).all() for c in wide))
    if not all(part.lazy().select(is_exact).collect().item() for part in parts):
        return parts
    return [part.with_columns(column.cast(pl.Float64) for column in wide) for part in parts]


class _Names:
    """Gives each column the user's name for it, unless another column already has that."""

    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}

    def of_key(self, column: Column) -> str:
        """Every table has the columns `model` and `is_overall`, so a key cannot be called that."""
        return self.of(column, "'" * (column.name in ("model", "is_overall")))

    def of(self, column: Column, suffix: str = "") -> str:
        name = column.name + suffix
        while self.columns.setdefault(name, column) is not column:
            name += "'"
        return name
