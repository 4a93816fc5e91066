"""Axes that follow the data. Each keeps the data's own units, so that a user's layer lines up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from polars_roc._util.arrays import Array
from polars_roc.charts import _theme as theme

_KNOTS = 81  # The ends of the straight pieces that stand in for a transform.
_TICK_ROOM = 0.85  # The least distance between ticks, as a share of an even spacing.
_DECADES = 10.0 ** np.arange(-30, 0)
_RATE_TICKS = (*_DECADES, 0.5, *(1 - _DECADES[:-13:-1]))


class Transform(NamedTuple):
    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    ticks: Sequence[float] = ()


_POWERS = 10.0 ** np.arange(-300, 300)
LINEAR = Transform("", np.asarray, np.asarray)
LOG = Transform("log scale", np.log, np.exp, _POWERS.tolist())
LOGIT = Transform("logit scale", logit, expit, _RATE_TICKS)
PROBIT = Transform("", ndtri, ndtr, sorted({*_RATE_TICKS, 0.05, 0.2, 0.8, 0.95} - {0.1, 0.9}))
SIGNED_LOG = Transform("log scale", np.arcsinh, np.sinh, [*-_POWERS[:299:-1], 0, *_POWERS[300:]])


@dataclass(frozen=True)
class Scale:
    transform: Transform
    low: float
    high: float

    def __post_init__(self) -> None:
        for end in ("low", "high"):  # They go into Vega's expressions as text.
            object.__setattr__(self, end, float(getattr(self, end)))

    def place(self, values: Array) -> Array:
        """Return each value's position along the axis, from 0 to 1."""
        low, high = self._ends
        return (self.transform.forward(np.clip(values, self.low, self.high)) - low) / (high - low)

    def spaced(self, count: int) -> Array:
        low, high = self._ends
        inner = self.transform.inverse(np.linspace(low, high, count)[1:-1])
        return np.array([self.low, *inner, self.high])

    def ticks(self, most: int = 6) -> list[float]:
        """Return round values that leave each other room."""
        ticks = [float(tick) for tick in self.transform.ticks if self.low <= tick <= self.high]
        if len(ticks) < 2:
            rough = (self.high - self.low) / most
            power = 10.0 ** np.floor(np.log10(rough))
            step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= rough)
            multiples = np.arange(np.ceil(self.low / step), np.floor(self.high / step) + 1)
            ticks = [float(f"{tick:.15g}") for tick in multiples * step]
        kept = ticks[:1]
        for tick in ticks[1:]:
            if np.ptp(self.place(np.array([kept[-1], tick]))) > _TICK_ROOM / most:
                kept.append(tick)
        return kept

    def spec(self, *, is_vertical: bool = False) -> dict[str, Any]:
        """Return the Vega-Lite scale. A transform that Vega lacks is made of straight pieces."""
        common = {"nice": False, "zero": False}
        if self.transform in (LINEAR, LOG):
            kind = "linear" if self.transform is LINEAR else "log"
            return {"type": kind, "domain": [self.low, self.high], **common}
        shares = np.linspace(0, 1, _KNOTS).round(6)[:: -1 if is_vertical else 1].tolist()
        pixels = [theme.pixels(share, "height" if is_vertical else "width") for share in shares]
        return {"domain": self.spaced(_KNOTS).tolist(), "range": pixels, **common}

    def labelled(self, title: str) -> str:
        return f"{title} ({self.transform.name})" if self.transform.name else title

    @property
    def _ends(self) -> Array:
        return self.transform.forward(np.array([self.low, self.high]))


@dataclass(frozen=True)
class Axis:
    """An axis, and the Vega expression that places a point on it."""

    title: str
    position: str
    scale: Any = None
    ticks: Any = None

    @staticmethod
    def of_rates(title: str, position: str, scale: Scale, *, is_vertical: bool = False) -> Axis:
        """Return an axis of rates. Log and logit scales clamp them: 0 would blank the chart."""
        if scale.transform in (LOG, LOGIT):
            position = f"clamp({position}, {scale.low!r}, {scale.high!r})"
        ticks = {"values": scale.ticks(), "format": ".8~p", "labelFlush": False}
        spec = scale.spec(is_vertical=is_vertical)
        return Axis(scale.labelled(title), position, spec, ticks)

    def encoding(self, name: str) -> dict[str, Any]:
        axis = theme.axis(self.title, **self.ticks or {"format": theme.PERCENT, "tickCount": 5})
        scale = self.scale or {"domain": [0, 1]}
        return {
            "field": name,
            "type": "quantitative",
            "scale": scale,
            "axis": axis,
            "title": self.title,
        }


def log_rates(rates: Array, high: float = 1.0) -> Scale:
    """Return a log scale that starts at the decade of the least rate above 0."""
    least = max(rates[rates > 0].min(initial=high / 100), high * 1e-9)
    return Scale(LOG, float(10 ** np.floor(np.log10(least))), high)


def round_up(value: float) -> float:
    """Return the next round number of the same order of magnitude."""
    power = 10 ** np.floor(np.log10(value))
    factor = next(factor for factor in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if factor * power >= value)
    return float(f"{factor * power:.3g}")
