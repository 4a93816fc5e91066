"""The report's tables, computed through the public methods from one read of the source."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polars_roc._inputs.columns import Column, IntoColumn, IntoColumns, Resolver
from polars_roc._inputs.options import check_level, check_number, only_one
from polars_roc._inputs.periods import check_periods
from polars_roc._query.call import Call
from polars_roc._query.frame import resolve_engine
from polars_roc._util.background import panics_as_errors
from polars_roc._util.series import literal_column
from polars_roc._util.text import segment_names
from polars_roc.engines.base import Engine, Frame
from polars_roc.errors import InputError
from polars_roc.frame import FrameMethods

CURVE_POINTS = 250


@dataclass(frozen=True)
class Request:
    """The arguments of `report`."""

    call: Call
    by: IntoColumns | None
    time: IntoColumn | None
    max_fpr: float | None
    level: float
    engine: Engine | None

    def __post_init__(self) -> None:
        check_level(self.level)
        threshold = self.call.threshold
        if only_one(max_fpr=self.max_fpr, threshold=threshold) == "max_fpr":
            check_number("max_fpr", self.max_fpr, 0, 1)
        if not isinstance(threshold, Mapping) and np.ndim(threshold) == 1:  # type: ignore[arg-type]
            raise InputError("A report takes one `threshold`, or `{model: threshold}`.")


@dataclass(frozen=True)
class Evaluation:
    """The tables, and what is needed to put them in words. The first model is the baseline.

    Attributes
    ----------
    keys
        The user's name for each key column of the tables.
    """

    tables: dict[str, pl.DataFrame]
    request: Request
    models: list[str]
    keys: dict[str, str]
    time: str | None

    @cached_property
    def lead(self) -> str:
        """The model with the highest overall AUC, or the first of those that share it."""
        overall = self.overall("summary")
        return str(overall["model"][overall["auc"].round(11).arg_max() or 0])

    def named(self, table: str) -> pl.DataFrame:
        """A table with a `name` for each row's segment or period in place of its keys."""
        frame = self.tables[table]
        keys = [self.time] if table == "trend" and self.time else list(self.keys)
        keys = [key for key in keys if key in frame and table != "cohorts"]
        overall = frame["is_overall"].to_list() if "is_overall" in frame else None
        names = (
            segment_names([frame[k] for k in keys], overall) if keys else ["All rows"] * len(frame)
        )
        own = frame[[name for name in frame.columns if name not in keys]]
        return own.with_columns(name=pl.Series(names, dtype=pl.String))

    def overall(self, table: str) -> pl.DataFrame:
        return self.tables[table].filter("is_overall")

    def overall_row(self, table: str, model: str) -> dict[str, Any]:
        return self.overall(table).row(by_predicate=pl.col("model") == model, named=True)

    def segments(self, table: str, model: str) -> pl.DataFrame:
        return self.named(table).filter(model=model, is_overall=False)


def compute_tables(parts: Sequence[Frame], request: Request) -> Evaluation:
    call, resolver, names = request.call, Resolver(parts[0].collect_schema()), _Names()
    models = [names.of(column) for column in resolver.some(call.score, "score")]
    keys = {names.of_key(key): key.name for key in resolver.many(request.by, "by")}
    label = names.of(resolver.one(call.label, "label"))
    period = None if request.time is None else names.of_key(resolver.one(request.time, "time"))
    columns = {r: names.of(resolver.one(given, r)) for r, given in call.optional_columns.items()}
    engine = resolve_engine(request.engine)
    intervals = {"level": request.level, "cluster": columns.pop("cluster", None)}
    shared = {
        "positive": call.positive,
        "direction": call.direction,
        "missing": call.missing,
        "engine": engine,
        **columns,
    }
    segmented = {"by": list(keys), "overall": True}

    with panics_as_errors(), engine.keep(parts, names.columns) as kept:
        roc, tables = FrameMethods[pl.LazyFrame](kept), {}

        def table(method: Callable[..., Frame], scores: list[str], **own: object) -> pl.DataFrame:
            return method(label, scores, **shared, **own).lazy().collect()

        if period is not None:
            tables["trend"] = table(roc.summary, models, by=period, **intervals)
            check_periods(tables["trend"][period], period)
        tables["summary"] = table(roc.summary, models, **segmented, **intervals)
        tables["curve"] = table(roc.curve, models, max_points=CURVE_POINTS, **segmented)
        if call.threshold is None:
            tables["threshold"] = table(roc.threshold, models, max_fpr=request.max_fpr)
        threshold = tables.get("threshold", call.threshold)
        tables["confusion"] = table(
            roc.confusion, models, threshold=threshold, **segmented, **intervals
        )
        if models[1:]:
            tables["compare"] = table(
                roc.compare, models[1:], baseline=models[0], **segmented, **intervals
            )
        if keys:
            dimensions = [literal_column(key).alias(name) for key, name in keys.items()]
            tables["cohorts"] = table(roc.cohorts, models, dimensions=dimensions, **intervals)
    return Evaluation(tables, request, models, keys, period)


class _Names:
    """Gives each column the user's name for it, unless another column already has that."""

    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}

    def of_key(self, column: Column) -> str:
        """Every table has the columns `model` and `is_overall`, so a key cannot be called that."""
        is_taken = self.columns.get(column.name, column) is not column
        return self.of(
            column, " (key)" if is_taken or column.name in ("model", "is_overall") else ""
        )

    def of(self, column: Column, suffix: str = "") -> str:
        name = column.name + suffix
        while self.columns.setdefault(name, column) is not column:
            name += "'"
        return name
