"""A progress bar that stays out of logs and short runs."""

import sys
from time import monotonic
from typing import Any

from polars_roc._util.threads import checkpoint

_DELAY = 2.0  # Seconds before a bar appears unasked.


class Progress:
    """One bar that follows the stages of a run. Each step is also a chance to stop."""

    def __init__(self, show: bool | None) -> None:
        self._is_wanted = show is not False and sys.stderr is not None
        self._is_forced = bool(show)
        self._due = monotonic() + (0 if show else _DELAY)
        self._bar: Any = None
        self.begin("Reading", None, "rows")

    def begin(self, stage: str, total: int | None, unit: str) -> None:
        self._stage, self._total, self._unit, self._done = stage, total, unit, 0
        self.close()

    def advance(self, units: int) -> None:
        checkpoint()
        self._done += units
        if self._bar is not None:
            self._bar.update(units)
        elif self._is_wanted and monotonic() >= self._due:
            self._bar = self._open()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _open(self) -> Any:
        from tqdm import tqdm  # Short runs need not pay for the import.

        in_notebook = "ipykernel" in sys.modules
        return tqdm(
            desc=self._stage,
            total=self._total,
            initial=self._done,
            unit=f" {self._unit}",
            unit_scale=self._total is None,
            leave=False,
            disable=False if self._is_forced or in_notebook else None,  # None: only in a terminal.
        )
