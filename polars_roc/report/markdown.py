"""The answer, the gate and the findings as Markdown, short enough for a pull request or a chat."""

import re
from collections.abc import Sequence

from polars_roc.report.listings import Listing
from polars_roc.report.words import counted

_MOST_ALARMS, _MOST_OTHERS, _MOST_GATE_ROWS = 10, 5, 12
_MARKUP = re.compile(r"[\\`*_\[\]<>|#~&$]")


def markdown(
    title: str,
    answer: str,
    gate: tuple[str, Listing] | None,
    alarms: Sequence[str],
    others: Sequence[str],
) -> str:
    """`gate` is its outcome in words, and its table with the rows that did not pass first."""
    parts = [f"## {_text(title)}", _text(answer)]
    if gate:
        outcome, table = gate
        rows = [[_text(text) for text, _ in cells] for _, cells in table.rows[:_MOST_GATE_ROWS]]
        lines = [list(map(_text, table.headings)), ["---"] * len(table.headings), *rows]
        parts += [f"**{outcome}**", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
        parts += _rest(len(table.rows) - len(rows), "more row")
    for heading, texts, most in (
        ("Alarms", alarms, _MOST_ALARMS),
        ("Findings", others, _MOST_OTHERS),
    ):
        if texts:
            parts += [f"### {heading}", "\n".join(f"- {_text(text)}" for text in texts[:most])]
            parts += _rest(len(texts) - most, "more finding")
    return "\n\n".join(parts) + "\n"


def _rest(number: int, noun: str) -> list[str]:
    return [f"The full report has {counted(number, noun)}."] if number > 0 else []


def _text(text: str) -> str:
    """Return text that stays text. A word joiner keeps an `@` from mentioning anyone."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return escaped.replace("@", "@\N{WORD JOINER}")
