"""The colour, dash and legend entry of each series."""

from collections.abc import Collection, Sequence
from typing import Any

import altair as alt
import numpy as np

from polars_roc._util.text import OVERALL
from polars_roc.charts import _theme as theme
from polars_roc.charts._series import Series


class Styles:
    """Colour for segments and dashes for models; colour for models where there are no segments.

    Beyond the palette's size, the lowest and highest groups by `values` keep a colour, unless
    they are among the `small` series, and the rest share one grey legend entry. A group that is
    `familiar` from other panels has the same colour as there.
    """

    def __init__(
        self,
        series: Sequence[Series],
        values: Sequence[float],
        measure: str | None,
        title: str,
        *,
        small: Collection[Series] = (),
        familiar: dict[str, str] | None = None,
    ) -> None:
        self.models = list(dict.fromkeys(one.model for one in series))
        # Vega-Lite ties a legend's clicks to its field, so combined charts must not share one.
        self.field, self.model_field = theme.unique_name("entry"), theme.unique_name("model")
        self._models = theme.abbreviate(self.models)
        self._by_segment = any(one.segment for one in series)
        self._title = title if self._by_segment else "Model" if any(self.models) else None
        groups: dict[str, list[float]] = {}
        for one, value in zip(series, values, strict=True):
            groups.setdefault(self._group(one), []).append(value)
        overall = [OVERALL] if any(one.is_overall for one in series) else []
        ranked = sorted((g for g in groups if g not in overall), key=lambda g: np.mean(groups[g]))
        coloured = [group for group in groups if group not in overall]
        if len(ranked) > len(theme.PALETTE):
            small_groups = {self._group(one) for one in small}
            eligible = [group for group in ranked if group not in small_groups] or ranked
            coloured = list(dict.fromkeys(eligible[:3] + eligible[-2:]))

        self.menu = [*groups, *(f"model {name}" for name in self.models if self.has_dashes)]
        self._numbers = {group: number for number, group in enumerate(groups)}
        short = theme.abbreviate(overall + coloured, 36 if measure else 50)
        self._entries = {
            group: _entry(name, groups[group], measure) for group, name in short.items()
        }
        self.n_grey = len(ranked) - len(coloured)
        self._others = f"{self.n_grey:,} others"

        self._colours = _assign_colours(coloured, {} if familiar is None else familiar)
        self._range = [*[theme.INK] * len(overall), *self._colours.values(), theme.GREY]

    @property
    def has_dashes(self) -> bool:
        return self._by_segment and len(self.models) > 1

    def _has_entry(self, series: Series) -> bool:
        return self._group(series) in self._entries

    def fields(self, series: Series) -> dict[str, Any]:
        """Return the fields that a data row needs for `colour`, `dash` and `tips`.

        `depth` is the drawing order: 0 for grey lines, 1 for coloured ones and 2 for the overall.
        """
        entry = self._entries.get(self._group(series), self._others)
        depth = 2 if series.is_overall else int(self._has_entry(series))
        entries = [
            self._numbers[self._group(series)],
            len(self._numbers) + self.models.index(series.model),
        ]
        names = {
            "segment": series.segment,
            "model": series.model,
            self.model_field: self._models[series.model],
        }
        return {self.field: entry, **names, "depth": depth, "entries": entries}

    def band_fields(self, series: Series) -> dict[str, Any]:
        return {
            "band": series.name,
            "colour": self._colours.get(self._group(series)),
            "depth": int(self._has_entry(series) or not self.n_grey),
        }

    def colour(self, **legend: Any) -> alt.Color:
        domain = [*self._entries.values(), *([self._others] if self.n_grey else [])]
        scale: Any = {"domain": domain, "range": self._range[: len(domain)]}
        shown = theme.legend(self._title, symbolOpacity=1, symbolStrokeWidth=3, **legend)
        return alt.Color(
            f"{self.field}:N", title="Curve", scale=scale, legend=shown if any(domain) else None
        )

    def dash(self) -> dict[str, Any]:
        if not self.has_dashes:
            return {}
        scale: Any = {
            "domain": list(self._models.values()),
            "range": theme.DASHES[: len(self.models)],
        }
        shown = theme.legend(
            "Model", symbolType="stroke", symbolSize=700, symbolStrokeColor=theme.INK
        )
        return {"strokeDash": alt.StrokeDash(f"{self.model_field}:N", scale=scale, legend=shown)}

    def tips(self) -> list[Any]:
        segment = [theme.tip("segment", "Segment")] if self._by_segment else []
        return segment + ([theme.tip("model", "Model")] if any(self.models) else [])

    def _group(self, series: Series) -> str:
        return series.segment if self._by_segment else series.model


def _assign_colours(groups: Sequence[str], familiar: dict[str, str]) -> dict[str, str]:
    """Return a different colour for each group: its familiar one if it can, else an unused one."""
    colours = {group: familiar[group] for group in groups if group in familiar}
    for group in groups:
        if group not in colours or list(colours.values()).count(colours[group]) > 1:
            unused = [colour for colour in theme.PALETTE if colour not in colours.values()]
            fresh = [colour for colour in unused if colour not in familiar.values()] or unused
            colours[group] = familiar[group] = fresh[0]
    return {group: colours[group] for group in groups}


def _entry(name: str, values: Sequence[float], measure: str | None) -> str:
    if measure is None:
        return name
    figures = " / ".join(f"{value:.3f}" for value in values)
    if len(values) > 3:
        figures = f"{min(values):.3f} to {max(values):.3f}"
    return f"{name} ({measure} {figures})" if name else f"{measure} {figures}"
