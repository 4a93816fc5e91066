"""Which end of each score is the positive one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias, get_args

from polars_roc._inputs.columns import Column
from polars_roc._inputs.options import check_choice
from polars_roc.errors import InputError

Direction: TypeAlias = Literal["higher", "lower"]
IntoDirection: TypeAlias = Direction | Mapping[str, Direction]


def check_direction(direction: IntoDirection, names: Collection[str] | None = None) -> None:
    """`names` are those that a mapping may use, where they are known."""
    for value in direction.values() if isinstance(direction, Mapping) else [direction]:
        check_choice("direction", value, get_args(Direction))
    if isinstance(direction, Mapping) and names is not None:
        for name in direction.keys() - names:
            raise InputError(f"`direction` names {name!r}, which is no score and no column.")


def check_not_sources(direction: IntoDirection, scores: Sequence[Column]) -> None:
    """Refuse a mapping that names the column behind a score, in place of the score itself."""
    unused = (
        direction.keys() - {own.name for own in scores} if isinstance(direction, Mapping) else ()
    )
    for score in scores if unused else ():
        for name in filter(unused.__contains__, score.expr.meta.root_names()):
            raise InputError(
                f"`direction` names {name!r}, but the score made from it is {score.name!r}. Name "
                'that, or pass `direction="lower"` for all scores.'
            )


def directed(score: Column, direction: IntoDirection) -> Column:
    own = direction.get(score.name) if isinstance(direction, Mapping) else direction
    return replace(score, is_lower=True) if own == "lower" else score
