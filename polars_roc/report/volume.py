"""Count the rows of each segment and period, those that no metric can use too."""

from functools import reduce
from operator import mul

import polars as pl

from polars_roc._util.series import literal_column
from polars_roc.report.request import Request


def count_rows(rows: pl.LazyFrame, request: Request) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the distinct keys and periods in order, and a frame of the counts under each.

    Those are all `rows`, the `unlabelled` ones, and `unscored 0` and so on for each model. A tally
    does not say which value a row lacked, so there all count as unscored. `days` is the time from
    the first day to the last, and 0 without dates.
    """
    call, schema = request.call, rows.collect_schema()

    def lacks(name: object) -> pl.Expr:
        column = literal_column(str(name))
        return (column.fill_nan(None) if schema[str(name)].is_float() else column).is_null()

    if request.inputs.is_tallied:
        tallies = [literal_column(model).struct for model in request.models]
        total, unlabelled = pl.max_horizontal(t.field("rows").sum() for t in tallies), pl.lit(0)
        unscored = [(t.field("rows") * t.field("score").is_null()).sum() for t in tallies]
    else:
        counts = [literal_column(str(c)).cast(pl.Int64) for c in (call.count, call.trials) if c]
        total = reduce(mul, counts).sum() if counts else pl.len()
        unlabelled, *unscored = (
            pl.lit(0) if call.missing == "raise" else reduce(mul, counts, lacks(name)).sum()
            for name in (call.label, *request.models)
        )
    days = pl.lit(0)
    if "days" in request.time_units:
        day = literal_column(request.time_units["days"])
        days = day.max() - day.min() + 1
    figures = {"rows": total, "unlabelled": unlabelled, "days": days}
    figures |= {f"unscored {number}": count for number, count in enumerate(unscored)}
    counted = [figure.cast(pl.Int64).alias(name) for name, figure in figures.items()]
    names = {
        f"key {n}": name for n, name in enumerate([*request.keys, *filter(None, [request.time])])
    }
    if not names:
        return pl.DataFrame(height=1), rows.select(counted).collect()
    by_keys = rows.group_by(literal_column(name).alias(slot) for slot, name in names.items())
    table = by_keys.agg(counted).sort(list(names), nulls_last=True).collect()
    return table[list(names)].rename(names), table[list(figures)]
