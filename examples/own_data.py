"""From a command line's path and names to a scan and arguments, for segments.py."""

from glob import glob
from pathlib import Path

import polars as pl

from polars_roc import InputError

CSV_RULE = "A CSV file needs commas between fields, a point in numbers, and its header in line 1."


def scan(path: str | Path, scores: list[str], others: list[str | None]) -> pl.LazyFrame:
    path = Path(path)
    files = sorted(map(Path, glob(str(path)))) if not path.exists() else [path]  # noqa: PTH207
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
    if not files:
        raise InputError(f"There is no file at {str(path)!r}.")
    csv = [file for file in files if ".csv" in map(str.lower, file.suffixes)]
    if not csv or any(file.suffix == ".parquet" for file in files):
        return pl.scan_parquet(path, glob=not path.exists())

    rows = pl.scan_csv(csv, glob=False, infer_schema_length=None)
    schema = rows.collect_schema()
    for name in filter(None, [*scores, *others]):
        if name not in schema:
            raise InputError(f"There is no column {name!r} among {schema.names()[:20]}. {CSV_RULE}")
        if f"{name}_duplicated_0" in schema:
            raise InputError(f"The header names {name!r} twice. Rename one.")
    for name in (name for name in scores if schema[name] == pl.String):
        text = pl.col(name).filter(pl.col(name).cast(pl.Float64, strict=False).is_null())
        if example := rows.select(text.drop_nulls().first()).collect().item():
            raise InputError(
                f"The score {name!r} holds {example!r}, which is no number. {CSV_RULE}"
            )
    return rows


def label_value(rows: pl.LazyFrame, label: str, text: str | None) -> object:
    """A command line's text as the label that it spells."""
    dtype = rows.collect_schema().get(label, pl.String)
    if text is None or not (dtype == pl.Boolean or dtype.is_numeric()):
        return text
    if dtype == pl.Boolean:
        return {"true": True, "1": True, "false": False, "0": False}.get(text.lower(), text)
    number = pl.Series([text]).cast(dtype, strict=False).item()
    return text if number is None else number


def period(rows: pl.LazyFrame, time: str) -> pl.Expr | str:
    """The week of a date, also of one written as 2024-01-31. Anything else is a period as it is."""
    column, dtype = pl.col(time), rows.collect_schema().get(time)
    if dtype == pl.String:
        column = column.str.head(10).str.to_date("%Y-%m-%d", strict=False)
        is_date = column.is_not_null() & pl.col(time).str.contains(r"^\d{4}-")
        if not rows.select((is_date | pl.col(time).is_null()).all()).collect().item():
            return time
    elif dtype not in (pl.Date, pl.Datetime):
        return time
    return column.dt.truncate("1w").alias("week")


def one_line(error: Exception, path: object) -> str:
    if not isinstance(error, InputError):
        advice = f" {CSV_RULE}" if ".csv" in str(path).lower() else ""
        return f"Failed on {str(path)!r}: {str(error).splitlines()[0]}{advice}"
    options = {"`positive=`": "--positive", 'missing="drop"': "--missing drop", "`time`": "--time"}
    message = str(error)
    for keyword, flag in options.items():
        message = message.replace(keyword, flag)
    return message
