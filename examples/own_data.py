"""From a command line's path and names to a scan and arguments, for segments.py."""

import csv
from glob import glob
from pathlib import Path

import polars as pl

from polars_roc import InputError

CSV_RULE = (
    "A CSV file needs UTF-8, its header in line 1, commas, semicolons or tabs between fields, "
    "and a point in numbers."
)


def is_csv(path: Path) -> bool:
    return any(suffix.lower() in (".csv", ".tsv") for suffix in path.suffixes)


def scan(
    path: str | Path, label: str, scores: list[str], by: list[str], time: str | None
) -> pl.LazyFrame:
    path = Path(path)
    files = sorted(map(Path, glob(str(path)))) if not path.exists() else [path]  # noqa: PTH207
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
    if not files:
        raise InputError(f"There is no file at {str(path)!r}.")
    tables = list(filter(is_csv, files))
    if not tables or any(file.suffix == ".parquet" for file in files):
        return pl.scan_parquet(path, glob=not path.exists())
    return scan_csv(tables, label, scores, by, time)


def scan_csv(
    files: list[Path], label: str, scores: list[str], by: list[str], time: str | None
) -> pl.LazyFrame:
    values = [label, *scores, *filter(None, [time])]
    options = {"separator": separator(files[0]), "glob": False}
    header = pl.scan_csv(files, infer_schema=False, **options).collect_schema().names()
    for name in [*values, *by]:
        if name not in header:
            raise InputError(f"There is no column {name!r} among {header[:20]}. {CSV_RULE}")
        if f"{name}_duplicated_0" in header:
            raise InputError(f"The header names {name!r} twice. Rename one.")

    # Keys are read as they are written: 01 is not 1, and NA may be Namibia.
    rows = pl.scan_csv(
        files,
        schema_overrides=dict.fromkeys(by, pl.String),
        null_values=dict.fromkeys(values, "NA"),
        infer_schema_length=None,
        infer_schema_files=len(files),
        **options,
    )
    rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))  # A blank line is no row.
    if rows.head(1).collect().is_empty():
        raise InputError(f"The file {str(files[0])!r} has no rows below its header.")
    # Spaces around a key, or an accent that is stored apart, would split a segment invisibly.
    rows = rows.with_columns(pl.col(name).str.strip_chars().str.normalize() for name in by)
    schema = rows.collect_schema()
    for name in (name for name in scores if schema[name] == pl.String):
        text = pl.col(name).filter(pl.col(name).cast(pl.Float64, strict=False).is_null())
        if example := rows.select(text.drop_nulls().first()).collect().item():
            raise InputError(
                f"The score {name!r} holds {example!r}, which is no number. {CSV_RULE}"
            )
    return rows.with_columns(key(rows, name) for name in by)


def separator(file: Path) -> str:
    lines = pl.scan_lines(file, glob=False).filter(pl.col("line") != "").head(1).collect()
    if lines.is_empty():
        raise InputError(f"The file {str(file)!r} is empty.")
    try:
        return csv.Sniffer().sniff(lines.item(), delimiters=",;\t").delimiter
    except csv.Error:
        raise InputError(f"{lines.item()[:80]!r} is no header. {CSV_RULE}") from None


def key(rows: pl.LazyFrame, name: str) -> pl.Expr:
    """A column of text as numbers, so that 2 comes before 10, if that changes no spelling."""
    texts = rows.select(pl.col(name).unique().drop_nulls()).collect().to_series()
    texts = texts.filter(texts != "NA")  # Among numbers, NA can only mean missing.
    for dtype in (pl.Int64, pl.Float64):
        if len(texts) and texts.cast(dtype, strict=False).cast(pl.String).equals(texts):
            return pl.col(name).cast(dtype, strict=False)
    return pl.col(name)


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
    """The week of a date, also of text with the year first. Anything else is a period as it is."""
    column, dtype = pl.col(time), rows.collect_schema().get(time)
    if dtype == pl.String:
        # Only with the year first, as Polars would guess which of 01/02/2024 is the month.
        day = column.str.extract(r"^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?)(?:[T\s]|$)")
        if not rows.select((day.is_not_null() | column.is_null()).all()).collect().item():
            return time
        column = day.str.to_date()
    elif dtype not in (pl.Date, pl.Datetime):
        return time
    return column.dt.truncate("1w").alias("week")


def one_line(error: Exception, path: object) -> str:
    if not isinstance(error, InputError):
        if "invalid utf" in str(error).lower():
            return f"The text in {str(path)!r} has another encoding. Save it as UTF-8."
        advice = f" {CSV_RULE}" if is_csv(Path(str(path))) else ""
        return f"Failed on {str(path)!r}: {str(error).splitlines()[0]}{advice}"
    options = {"`positive=`": "--positive", 'missing="drop"': "--missing drop", "`time`": "--time"}
    message = str(error)
    for keyword, flag in options.items():
        message = message.replace(keyword, flag)
    return message
