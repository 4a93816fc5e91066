"""What the tables say, in plain sentences."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from polars_roc._metrics.inference import MIN_UNITS
from polars_roc._util.text import MISSING
from polars_roc.report.analysis import NAME, Analysis

_LISTED = 5


def findings(analysis: Analysis) -> list[str]:
    [lead] = analysis.rows("summary", is_overall=True, model=analysis.lead)
    if lead["auc"] is None:
        return ["No AUC can be computed: the rows do not hold both positives and negatives."]
    parts = _headline(analysis, lead), _comparisons(analysis), _cohorts(analysis)
    return [
        sentence for part in (*parts, _threshold(analysis), _trend(analysis)) for sentence in part
    ]


def omissions(analysis: Analysis) -> list[str]:
    [overall] = analysis.rows("summary", is_overall=True, model=analysis.lead)
    segments = analysis.rows("summary", is_overall=False, model=analysis.lead)
    found = ["No row was left out for a missing value."]
    if missing := overall.get("n_missing"):
        share = _missing_share(overall)
        found = [f"Rows left out for a missing value: {missing:,} ({percent(share)})."]
        shares = {row[NAME]: _missing_share(row) for row in segments}
        hit = sorted(
            (name for name in shares if shares[name] > max(2 * share, 0.1)),
            key=lambda n: -shares[n],
        )
        if hit:
            found.append(f"Most affected: {_list([f'{n} ({percent(shares[n])})' for n in hit])}.")
    if undefined := [row[NAME] for row in segments if row["auc"] is None]:
        found.append(f"No AUC, because a class has no usable rows: {_list(undefined)}.")
    small = [r[NAME] for r in segments if 0 < min(r["n_pos"], r["n_neg"]) < MIN_UNITS]
    if "compare" in analysis.tables:  # With clusters, a segment of many rows can be too small.
        unjudged = analysis.rows("compare", verdict="too few", is_overall=False)
        small += [row[NAME] for row in unjudged if row["auc"] is not None]
    if small := list(dict.fromkeys(small)):
        found.append(f"Too small to judge, with under {MIN_UNITS} of a class: {_list(small)}.")
    if segments and not undefined and not small:
        found.append("Every segment is large enough to judge.")
    return found


def _missing_share(row: dict[str, Any]) -> float:
    return row["n_missing"] / max(1, row["n_missing"] + row["n_pos"] + row["n_neg"])


def percent(rate: float | None) -> str:
    if rate is None:
        return "\N{EN DASH}"
    return (
        f"{rate:.1%}"
        if rate >= 0.1 or rate == 0
        else f"{100 * rate:#.2g}%"
        if rate < 0.01
        else f"{rate:.2%}"
    )


def threshold_text(row: dict[str, Any]) -> str:
    value = row["threshold"]
    if value is None:
        return "\N{EN DASH}" if row["flag_rate"] is None else "none flagged"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _headline(analysis: Analysis, lead: dict[str, Any]) -> Iterator[str]:
    verb = "has the highest AUC," if analysis.models[1:] else "has an AUC of"
    yield (
        f"{analysis.lead} {verb} {lead['auc']:.3f} ({analysis.level * 100:g}% interval "
        f"{lead['auc_low']:.3f} to {lead['auc_high']:.3f})."
    )
    if lead["auc_high"] < 0.5:
        yield "That is worse than guessing: check that a higher score means more positive."


def _comparisons(analysis: Analysis) -> Iterator[str]:
    baseline = analysis.models[0]
    for model in analysis.models[1:]:
        [overall] = analysis.rows("compare", model=model, is_overall=True)
        gap = (
            f"{overall['diff']:+.3f}"
            if abs(overall["diff"]) >= 0.001
            else f"{overall['diff']:+.2g}"
        )
        sentence = {
            "better": f"{model} beats {baseline} overall (AUC {gap}).",
            "worse": f"{model} loses to {baseline} overall (AUC {gap}).",
            "too few": f"There are too few rows to tell {model} from {baseline}.",
        }.get(
            overall["verdict"],
            f"{model} and {baseline} show no clear difference overall (AUC {gap}).",
        )
        segments = analysis.rows("compare", model=model, is_overall=False)
        judged = sum(row["verdict"] != "too few" for row in segments)
        for verdict, verb in (("worse", "loses"), ("better", "wins")):
            rows = sorted(
                (r for r in segments if r["verdict"] == verdict), key=lambda r: -abs(r["diff"])
            )
            if rows and verdict == overall["verdict"]:
                sentence += f" It {verb} in {len(rows):,} of {judged:,} segments."
            elif rows:
                gaps = [f"{row[NAME]} ({row['diff']:+.3f})" for row in rows]
                sentence += f" It {verb} in {_list(gaps)}."
            elif segments and {verdict, overall["verdict"]} == {"better", "worse"}:
                sentence += f" There is no segment where it clearly {verb}."
        yield sentence


def _cohorts(analysis: Analysis) -> Iterator[str]:
    if "cohorts" not in analysis.tables:
        return
    rows = analysis.rows("cohorts", model=analysis.lead)
    weak = sorted((r for r in rows if r["verdict"] == "below others"), key=lambda r: r["diff"])
    names = [
        f"{r['dimension']} {MISSING if r['cohort'] is None else r['cohort']} "
        f"(AUC {r['auc']:.3f} against {r['reference_auc']:.3f})"
        for r in weak
    ]
    if names:
        yield f"{analysis.lead} is weaker than elsewhere for {_list(names)}."
    elif any(row["p_value"] is not None for row in rows):
        yield f"No cohort is clearly weaker than the others for {analysis.lead}."


def _threshold(analysis: Analysis) -> Iterator[str]:
    model, budget = analysis.lead, analysis.max_fpr
    [overall] = analysis.rows("confusion", model=model, is_overall=True)
    if overall["tpr"] is None:
        return
    if overall["threshold"] is None:
        reason = (
            "does better than flagging nothing"
            if budget is None
            else "finds a positive within the budget"
        )
        yield f"No threshold of {model} {reason}."
        return
    yield (
        f"At the shared threshold of {threshold_text(overall)}, {model} finds "
        f"{percent(overall['tpr'])} of positives and flags {percent(overall['fpr'])} of negatives."
    )
    if overall["flag_rate"] in (0, 1):
        yield f"That threshold lies outside the scores of {model}."
        return
    segments = {"model": model, "is_overall": False}
    sizes = zip(
        analysis.rows("confusion", **segments), analysis.rows("summary", **segments), strict=True
    )
    rows = [row for row, size in sizes if size["n_neg"] >= MIN_UNITS]
    rows.sort(key=lambda row: -row["fpr"])
    if len(rows) > 1 and budget is None:
        yield f"Its false positive rate ranges from {_rate(rows[-1])} to {_rate(rows[0])}."
    elif rows and budget is not None:
        clear = [_rate(row) for row in rows if row["fpr_low"] > budget]
        unclear = [_rate(row) for row in rows if row["fpr_low"] <= budget < row["fpr"]]
        limit = f"the false positive budget of {budget * 100:g}%"
        if clear:
            yield f"That threshold breaks {limit}: {_list(clear)}."
        if unclear:
            yield f"Above {limit}, but within sampling error: {_list(unclear)}."
        if not clear and not unclear:
            yield f"Every segment with enough negatives stays within {limit}."


def _trend(analysis: Analysis) -> Iterator[str]:
    if analysis.time is None:
        return
    rows = analysis.rows("trend", model=analysis.lead)
    rows = [row for row in rows if row[analysis.time] is not None]
    # A period that has only just begun would make a poor end point.
    enough = max(MIN_UNITS, median([min(row["n_pos"], row["n_neg"]) for row in rows] or [0]) / 4)
    rows = [row for row in rows if min(row["n_pos"], row["n_neg"]) >= enough]
    if len(rows) > 1:
        first, last = rows[0], rows[-1]
        change = "shows no clear change"
        if last["auc_high"] < first["auc_low"] or last["auc_low"] > first["auc_high"]:
            change = "fell" if last["auc"] < first["auc"] else "rose"
        yield (
            f"The AUC of {analysis.lead} {change} from {first['auc']:.3f} ({first[NAME]}) to "
            f"{last['auc']:.3f} ({last[NAME]})."
        )


def _rate(row: dict[str, Any]) -> str:
    return f"{percent(row['fpr'])} in {row[NAME]}"


def _list(items: Sequence[str]) -> str:
    shown = [*items[:_LISTED], *([f"{len(items) - _LISTED:,} more"] if items[_LISTED:] else [])]
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
