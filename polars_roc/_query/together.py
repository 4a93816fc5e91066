"""Several calls from one read, in which equal rankings and sums are worked out once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import polars as pl

from polars_roc._inputs.columns import Column, IntoColumns, Resolver
from polars_roc._methods.method import Method
from polars_roc._query.call import Call
from polars_roc._query.frame import MethodQuery
from polars_roc._query.source import Source
from polars_roc.engines.base import Engine, Frame
from polars_roc.engines.plan import GroupingPlan, Plan


class Together:
    """Calls served by one read. Each uses the rows that `shared` keeps, and some of its scores."""

    def __init__(self, parts: Sequence[Frame], shared: Call, engine: Engine) -> None:
        self._parts, self._engine = parts, engine
        self._resolver = Resolver(parts[0].collect_schema())
        self._inputs = shared.resolved(self._resolver, None)[0]
        self._queries: dict[str, MethodQuery] = {}

    def add(
        self,
        name: str,
        method: Method,
        call: Call,
        by: IntoColumns | None = None,
        *,
        overall: bool = False,
    ) -> None:
        """Add a call under `name`. Its method may have at most one list of inner keys."""
        source = Source(self._parts)
        self._queries[name] = MethodQuery(
            method, source, call, by, overall, self._engine, self._resolver
        )

    def collect(self) -> Mapping[str, pl.DataFrame]:
        """Read the source, and return each call's result by its name."""
        by_keys: dict[tuple[Column, ...], list[tuple[str, Sequence[Column]]]] = defaultdict(list)
        for name, query in self._queries.items():
            for by, [keys] in query.groupings():
                by_keys[tuple(keys)].append((name, by))
        plans = {name: query.plan() for name, query in self._queries.items()}
        groupings = [
            GroupingPlan.of(
                keys, (view for name, _ in uses for view in plans[name].groupings[0].views)
            )
            for keys, uses in by_keys.items()
        ]
        copies = max(plan.copies for plan in plans.values()) + len(self._inputs.scores)
        plan = Plan(self._inputs, self._resolver.columns, groupings, copies, keeps_rankings=True)
        of_segments: dict[str, list[pl.DataFrame]] = defaultdict(list)
        overall: dict[str, list[pl.DataFrame]] = defaultdict(list)
        with self._engine.open(self._parts, plan) as dataset:
            self._inputs.label.check_all(dataset.labels)
            for position, uses in enumerate(by_keys.values()):
                for name, by in uses:
                    inputs, models = plans[name].inputs, self._inputs.scores
                    query = self._queries[name]
                    first = list(by_keys).index(tuple(plans[name].groupings[0].keys))
                    frames = query.frames_of(dataset, inputs, models, by, [position], first)
                    (of_segments if by else overall)[name].extend(frames)
        return {
            name: query.joined([*of_segments[name], *overall[name]])
            for name, query in self._queries.items()
        }
