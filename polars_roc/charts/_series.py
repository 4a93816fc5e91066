"""Which rows of a result belong together, and what they are called and coloured."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import altair as alt
import numpy as np
import polars as pl

from polars_roc._arrays import Array, constant
from polars_roc._inputs.segments import encode
from polars_roc._text import OVERALL, segment_names
from polars_roc.charts import _theme as theme
from polars_roc.errors import InputError

Keys: TypeAlias = str | Sequence[str] | None

_FIRST_RESULT_COLUMNS = {"threshold", "fpr", "max_fpr", "auc", "dimension"}


@dataclass(frozen=True, slots=True)
class Series:
    """One segment of one model. Either name is empty where the result has no such column."""

    segment: str
    model: str
    is_overall: bool

    @property
    def name(self) -> str:
        return " \N{MIDDLE DOT} ".join(filter(None, (self.segment, self.model))) or "All rows"


@dataclass(slots=True)
class Result:
    """A result frame, with each row assigned to a series in the order they first appear."""

    frame: pl.DataFrame
    keys: list[str]
    codes: Array
    series: list[Series]

    @staticmethod
    def of(
        result: pl.DataFrame | pl.LazyFrame,
        needs: Sequence[str],
        source: str,
        by: Keys = None,
        *,
        without: Sequence[str] = (),
    ) -> Result:
        """`source` names the methods that give the columns in `needs`."""
        frame = result if isinstance(result, pl.DataFrame) else result.collect()
        if absent := [name for name in needs if name not in frame]:
            raise InputError(f"This frame lacks the columns {absent}. Pass the result of {source}.")
        named = [by] if isinstance(by, str) else list(by or [])
        if unknown := [name for name in (*named, *without) if name not in frame]:
            raise InputError(
                f"The result has no column {unknown[0]!r}. Use one of {frame.columns}."
            )

        own = _FIRST_RESULT_COLUMNS - {"threshold"} if "tp" not in frame else _FIRST_RESULT_COLUMNS
        own = own - {"dimension"} if "reference_auc" not in frame else own
        first = next(i for i, name in enumerate(frame.columns) if name in own or name in needs)
        columns = [c for c in dict.fromkeys([*named, *frame.columns[:first]]) if c not in without]
        keys = [name for name in columns if name not in ("model", "is_overall")]
        if not columns:
            lone = [Series("", "", False)] if len(frame) else []
            return Result(frame, keys, constant(0, len(frame)), lone)

        codes, distinct = encode([frame[name].alias("key") for name in columns])
        first_row = np.empty(len(distinct[0]), np.intp)
        first_row[codes[::-1]] = np.arange(len(codes))[::-1]
        order = first_row.argsort()
        table = {name: key.gather(order) for name, key in zip(columns, distinct, strict=True)}
        return Result(frame, keys, order.argsort()[codes], _name(table, keys, len(order)))

    @property
    def key_title(self) -> str:
        return " / ".join(self.keys)

    def rows(self) -> list[tuple[Series, dict[str, Any]]]:
        """Each row's series, and its values."""
        values = self.frame.iter_rows(named=True)
        return [(self.series[code], row) for code, row in zip(self.codes, values, strict=True)]


def _name(table: dict[str, pl.Series], keys: Sequence[str], size: int) -> list[Series]:
    overall = table["is_overall"].to_list() if "is_overall" in table else [False] * size
    models = segment_names([table["model"]]) if "model" in table else [""] * size
    segments = segment_names([table[key] for key in keys], overall) if keys else [""] * size
    return [
        Series(theme.safe(segment), theme.safe(model), bool(is_overall and keys))
        for segment, model, is_overall in zip(segments, models, overall, strict=True)
    ]


class Styles:
    """Colour for segments and dashes for models; colour for models where there are no segments.

    Beyond the palette's size, the lowest and highest groups by `values` keep a colour, unless
    they are among the `minor` series, and the rest share one grey legend entry. A group that is
    `familiar` from other panels has the same colour as there.
    """

    def __init__(
        self,
        series: Sequence[Series],
        values: Sequence[float],
        measure: str | None,
        title: str,
        *,
        minor: Collection[Series] = (),
        familiar: dict[str, str] | None = None,
    ) -> None:
        self.models = list(dict.fromkeys(one.model for one in series))
        # Vega-Lite ties a legend's clicks to its field, so combined charts must not share one.
        self.field = theme.unique_name("entry")
        self._by_segment = any(one.segment for one in series)
        self._title = title if self._by_segment else "Model" if any(self.models) else None
        groups: dict[str, list[float]] = {}
        for one, value in zip(series, values, strict=True):
            groups.setdefault(self._group(one), []).append(value)
        overall = [OVERALL] if any(one.is_overall for one in series) else []
        ranked = sorted((g for g in groups if g not in overall), key=lambda g: np.mean(groups[g]))
        coloured = [group for group in groups if group not in overall]
        if len(ranked) > len(theme.PALETTE):
            tiny = {self._group(one) for one in minor}
            sound = [group for group in ranked if group not in tiny] or ranked
            coloured = list(dict.fromkeys(sound[:3] + sound[-2:]))

        short = theme.abbreviate(overall + coloured)
        self._entries = {
            group: _entry(name, groups[group], measure) for group, name in short.items()
        }
        self.n_grey = len(ranked) - len(coloured)
        self._others = f"{self.n_grey:,} others"

        familiar = {} if familiar is None else familiar
        colours = {group: familiar[group] for group in coloured if group in familiar}
        for group in coloured:
            unused = [c for c in theme.PALETTE if c not in colours.values()]
            fresh = [c for c in unused if c not in familiar.values()] or unused
            if group not in colours or list(colours.values()).count(colours[group]) > 1:
                colours[group] = familiar[group] = fresh[0]
        self._colours = dict.fromkeys(overall, theme.INK) | {g: colours[g] for g in coloured}

    @property
    def has_dashes(self) -> bool:
        return self._by_segment and len(self.models) > 1

    def knows(self, series: Series) -> bool:
        return self._group(series) in self._entries

    def fields(self, series: Series) -> dict[str, Any]:
        """What a data row needs for `colour`, `dash` and `tips`."""
        entry = self._entries.get(self._group(series), self._others)
        depth = 2 if series.is_overall else int(self.knows(series))
        return {self.field: entry, "segment": series.segment, "model": series.model, "depth": depth}

    def band_fields(self, series: Series) -> dict[str, Any]:
        return {"band": series.name, "colour": self.colour_of(series), "depth": self.knows(series)}

    @property
    def scale(self) -> Any:
        domain = [*self._entries.values(), *[self._others] * bool(self.n_grey)]
        return {"domain": domain, "range": [*self._colours.values(), theme.GREY][: len(domain)]}

    def colour(self, **legend: Any) -> alt.Color:
        shown = theme.legend(self._title, symbolOpacity=1, symbolStrokeWidth=3, **legend)
        return alt.Color(
            f"{self.field}:N",
            title="Curve",
            scale=self.scale,
            legend=shown if any(self.scale["domain"]) else None,
        )

    def colour_of(self, series: Series) -> str:
        return self._colours.get(self._group(series), theme.GREY if self.n_grey else theme.INK)

    def dash(self) -> dict[str, Any]:
        if not self.has_dashes:
            return {}
        scale: Any = {"domain": self.models, "range": theme.DASHES[: len(self.models)]}
        shown = theme.legend(
            "Model", symbolType="stroke", symbolSize=700, symbolStrokeColor=theme.INK
        )
        return {"strokeDash": alt.StrokeDash("model:N", scale=scale, legend=shown)}

    def tips(self) -> list[Any]:
        segment = [theme.tip("segment", "Segment")] if self._by_segment else []
        return segment + ([theme.tip("model", "Model")] if any(self.models) else [])

    def _group(self, series: Series) -> str:
        return series.segment if self._by_segment else series.model


def _entry(name: str, values: Sequence[float], measure: str | None) -> str:
    if measure is None:
        return name
    figures = " / ".join(f"{value:.3f}" for value in values)
    if len(values) > 3:
        figures = f"{min(values):.3f} to {max(values):.3f}"
    return f"{name} ({measure} {figures})" if name else f"{measure} {figures}"


def undefined_note(names: Sequence[str], reason: str = "a class has no usable rows") -> list[str]:
    return [f"Undefined ({reason}): {theme.listing(names)}"] if names else []


def drawable(
    series: Sequence[Series], sizes: Sequence[float], limit: int
) -> tuple[list[int], list[str]]:
    """The positions of the series to draw, overall and largest first, and notes on the rest."""
    models = list(dict.fromkeys(one.model for one in series))
    dropped = models[len(theme.DASHES) :] if any(one.segment for one in series) else []
    notes = [f"Models not drawn: {theme.listing(dropped)}"] if dropped else []
    kept = [i for i, one in enumerate(series) if one.model not in dropped]
    if len(kept) > limit:
        notes.append(
            f"Showing the {limit:,} largest of {len(kept):,}; {len(kept) - limit:,} left out"
        )
        kept = sorted(sorted(kept, key=lambda i: (not series[i].is_overall, -sizes[i]))[:limit])
    return kept, notes
