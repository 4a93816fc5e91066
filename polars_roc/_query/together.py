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
    """All calls use the rows that `shared` leaves, and some of its scores."""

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
        """The method must divide its segments in one way at most."""
        source = Source(self._parts)
        self._queries[name] = MethodQuery(
            method, source, call, by, overall, self._engine, self._resolver
        )

    def collect(self) -> Mapping[str, pl.DataFrame]:
        by_keys: dict[tuple[Column, ...], list[tuple[str, Sequence[Column]]]] = defaultdict(list)
        for name, query in self._queries.items():
            for by, [keys] in query.groupings():
                by_keys[tuple(keys)].append((name, by))
        plans = {name: query.plan() for name, query in self._queries.items()}
        needs = [
            GroupingPlan.of(
                keys, (view for name, _ in uses for view in plans[name].groupings[0].views)
            )
            for keys, uses in by_keys.items()
        ]
        copies = max(plan.copies for plan in plans.values()) + len(self._inputs.scores)
        plan = Plan(self._inputs, self._resolver.columns, needs, copies, keeps_rankings=True)
        found: dict[str, list[tuple[bool, pl.DataFrame]]] = defaultdict(list)
        with self._engine.open(self._parts, plan) as dataset:
            self._inputs.label.check_all(dataset.labels)
            for position, uses in enumerate(by_keys.values()):
                for name, by in uses:
                    own = plans[name].inputs, self._inputs.scores
                    first = list(by_keys).index(tuple(plans[name].groupings[0].keys))
                    frames = self._queries[name].frames_of(dataset, *own, by, [position], first)
                    found[name] += ((not by, frame) for frame in frames)
        return {
            name: query.joined([frame for _, frame in sorted(found[name], key=lambda f: f[0])])
            for name, query in self._queries.items()
        }
