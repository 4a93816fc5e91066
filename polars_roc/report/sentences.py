"""Findings in words: each by itself, and those of one place or event together."""

import re
from collections.abc import Sequence

from polars_roc._util.numbers import percent
from polars_roc.report.evaluation import Evaluation
from polars_roc.report.events import Event
from polars_roc.report.findings import Finding
from polars_roc.report.tables import LOW_FPR
from polars_roc.report.words import TITLES, against, counted, figure, heading, listing

_MOST_SYMPTOMS = 3
_WEAK = {"auc": "ranks worse", "tpr": "finds less", "fpr": "raises more false alarms"}
_CHANGED = {"auc": "a low AUC", "tpr": "low recall", "fpr": "a high false positive rate"}
_DRIFTING = {"auc": "ranking worse", "tpr": "finding less", "fpr": "raising more false alarms"}
_VERDICTS = {
    "better": "beats {}",
    "tied": "cannot be told from {}",
    "too few": "cannot be told from {} with so few {units}",
    "cheaper": "finds about as much as {}, with fewer false alarms",
    "costlier": "finds about as much as {}, with more false alarms",
    "more at a cost": "finds more than {}, but also raises more false alarms",
    "less at a saving": "finds less than {}, but also raises fewer false alarms",
    "worse": "finds less than {}",
}
_SQL = re.compile(
    r"""(?:DATE |TIME |TIMESTAMP )?'(?:''|[^'])*'|"(?:""|[^"])*"| (?:AND|>=|<|=) | IS NULL"""
)
_SQL_WORDS = {" AND ": " and ", " >= ": " is at least ", " < ": " is under ", " = ": " is "}
_SQL_WORDS[" IS NULL"] = " is missing"


def sentence(evaluation: Evaluation, findings: Sequence[Finding]) -> str:
    """Return one sentence for findings of the same place and model."""
    first = findings[0]
    said = listing([predicate(evaluation, finding) for finding in findings])
    said = said if first.model is None else f"{first.model} {said}"
    if where := place(evaluation, first):
        return f"{heading(where)}, {said}."
    return f"{said if first.model else heading(said)}."


def event_text(evaluation: Evaluation, event: Event) -> str:
    """Return an event's main symptoms, and then which other segments and models show it."""
    first = event[0]
    symptoms: dict[object, Finding] = {}
    for finding in event:
        if (finding.segment, finding.model) == (first.segment, first.model):
            is_weak = finding.kind in ("weak segment", "weak spot")
            is_high = (finding.estimate or 0) > (finding.reference or 0)
            kind = finding.metric if is_weak else finding.kind
            symptoms.setdefault((kind, finding.kind == "calibration" and is_high), finding)
    text = sentence(evaluation, list(symptoms.values())[:_MOST_SYMPTOMS])
    segments = dict.fromkeys(f.segment for f in event if f.segment not in (None, first.segment))
    if segments and (first.segment or first.kind != "drift"):  # A drift shows in any large one.
        same = "This shows" if first.segment is None else "The same holds"
        text += f" {same} {in_segments(evaluation, [str(name) for name in segments])}."
    alike = (f for f in event if (f.kind, f.metric) == (first.kind, first.metric))
    models = dict.fromkeys(f.model for f in alike if f.model != first.model)
    if models and first.model:
        text += (
            f" {listing(list(map(str, models)))} {'are' if len(models) > 1 else 'is'} affected too."
        )
    return text


def place(evaluation: Evaluation, finding: Finding) -> str:
    """Return where a finding holds, such as "in India", or nothing for all rows."""
    if finding.segment is not None:
        return in_segments(evaluation, [finding.segment])
    if finding.kind != "weak spot":
        return ""
    return f"where {in_words(str(finding.slice))} ({percent(finding.details['share'])} of the rows)"


def in_segments(evaluation: Evaluation, names: Sequence[str]) -> str:
    """Return "in India and Brazil". Numbers and codes need their key: "where carrier is UA"."""
    keys = evaluation.request.keys
    if len(names) > 5:
        return f"in {len(names):,} segments"
    if all(re.search(r"[^\W\d]{3}", name) and not name.isupper() for name in names) and not (
        {"true", "false", "(missing)", "(empty)"} & set(names)
    ):
        return f"in {listing(names)}"
    key = " \N{MULTIPLICATION SIGN} ".join(keys.values())
    return f"where {key} is {listing(names, last='or')}"


def in_words(condition: str) -> str:
    """Return a slice's SQL as plain words."""

    def plain(match: re.Match[str]) -> str:
        token, quote = match[0], match[0][-1]
        return _SQL_WORDS.get(token) or token[token.index(quote) + 1 : -1].replace(quote * 2, quote)

    return _SQL.sub(plain, condition)


def rivals_predicate(evaluation: Evaluation, comparisons: Sequence[Finding]) -> str:
    """Return what the leading model does to some rivals that have one verdict."""
    rivals = listing([f"{finding.rival} ({_figures(finding)})" for finding in comparisons])
    return _VERDICTS[comparisons[0].details["verdict"]].format(
        rivals, units=evaluation.request.units
    )


def predicate(evaluation: Evaluation, finding: Finding) -> str:
    """Return what a finding says of its model, or the whole clause if it has none."""
    if finding.span is not None:
        return _in_time(evaluation, finding, evaluation.timeline.when(finding.span))
    metric, details, request = str(finding.metric), finding.details, evaluation.request
    match finding.kind:
        case "comparison":
            return rivals_predicate(evaluation, [finding])
        case "standing":
            return f"has an AUC of {_with_interval(evaluation, finding)}"
        case "threshold":
            side = "or less" if request.score(str(finding.model)).is_lower else "or more"
            threshold = evaluation.thresholds.get(str(finding.model))
            at = f", at a score of {threshold} {side}" if threshold else ""
            found = f"finds {_with_interval(evaluation, finding, ' of the positives')}"
            return f"{found} and flags {percent(details['fpr'])} of the negatives{at}"
        case "near chance" if details["verdict"] == "better":
            return f"ranks barely better than guessing (AUC {figure('auc', finding.estimate)})"
        case "near chance" if details["verdict"] == "worse":
            return "ranks worse than guessing"
        case "near chance":
            return "is not shown by these rows to rank better than guessing"
        case "two values":
            return "has only two values, as hard predictions do; scores may give a higher AUC"
        case "reversed":
            other = "higher" if request.score(str(finding.model)).is_lower else "lower"
            advice = "" if finding.segment else f': check `positive`, or pass `direction="{other}"`'
            return f"ranks worse than guessing (AUC {figure('auc', finding.estimate)}){advice}"
        case "crossing":
            at = "the threshold" if request.has_operating_point else f"{LOW_FPR:.0%} false alarms"
            less = f"finds less than {finding.rival} at {at} ({_figures(finding)})"
            return f"has the higher AUC, but {less}, since their curves cross"
        case "flags none" if "threshold" in evaluation:
            aim = "fits the budget" if request.rule.option else "does better than that"
            return f"flags nothing, since no threshold {aim}"
        case "flags none" | "flags all":
            return "flags every row" if finding.kind == "flags all" else "flags nothing"
        case "weak segment" | "weak spot":
            foreseen = ", as its own probabilities foresee" if details.get("is_foreseen") else ""
            return f"{_WEAK[metric]} than elsewhere ({_figures(finding)}){foreseen}"
        case "over budget":
            rates = f"{percent(details['estimate'])} against {details['reference'] * 100:g}%"
            return f"breaks the false positive budget ({rates})"
        case "loses" if metric == "fpr":
            return f"{_WEAK[metric]} than {finding.rival} ({_figures(finding)})"
        case "loses":
            cost = ", at more false alarms" if details.get("is_costly") else ""
            return f"loses to {finding.rival} ({_figures(finding)}{cost})"
        case "calibration":
            return _calibration(finding)
        case "no scores":
            return f"has no score for {figure('', finding.estimate)} of the rows"
        case "left out":
            return f"{figure('', finding.estimate)} of the rows lack a value and were left out"
        case "too few":
            n_pos, n_neg = details["n_pos"], details["n_neg"]
            scarce = "positives" if n_pos <= n_neg else "negatives"
            if not min(n_pos, n_neg):
                return f"there are no {scarce} to judge by"
            within = "" if request.units == "rows" else f"{request.units} with "
            return f"there are too few {within}{scarce} to judge by"
        case _ if n_periods := details["n_periods"]:
            periods = counted(n_periods, evaluation.timeline.unit)
            return f"no model got clearly worse over the {periods}"
        case _:
            return "there are too few rows or periods to tell whether anything changed over time"


def _in_time(evaluation: Evaluation, finding: Finding, when: str) -> str:
    metric, timeline, absent = (
        str(finding.metric),
        evaluation.timeline,
        finding.details.get("absent"),
    )
    has, share = "has had" if when.startswith("since") else "had", figure("", finding.estimate)
    match finding.kind:
        case "change":
            return f"{has} {_CHANGED[metric]} {when} ({_values(finding)} otherwise)"
        case "drift":
            slope = abs(finding.details["slope"])
            step = f"{slope:.2g}" if metric == "auc" else f"{slope * 100:.2g} points"
            last, first = _values(finding).split(" against ")
            levels = f"{TITLES[metric]} from {first} to {last}, by {step} a {timeline.unit}"
            return f"has been {_DRIFTING[metric]} over time ({levels})"
        case "overtaken":
            fell = "has been" if when.startswith("since") else "was"
            return f"{fell} behind {finding.rival} {when} ({_figures(finding)})"
        case "scores moved":
            shift = f"(PSI {finding.estimate:.2f}), while labels are missing"
            return f"{has} unusual scores {when} {shift}"
        case "no rows":
            return f"there {'have been' if when.startswith('since') else 'were'} no rows {when}"
        case "no scores" if evaluation.request.inputs.is_tallied:
            return f"{has} no score or no label for {share} of the rows {when}"
        case "no scores":
            return f"{has} no score for {share} of the rows {when}"
        case _:
            lack = (
                f"the labels hold no {absent}" if absent else f"{share} of the rows have no label"
            )
            cause = "may yet come" if finding.kind == "late labels" else "seem to have stopped"
            return f"{lack} {when}; they {cause}" if absent else f"{lack} {when}; labels {cause}"


def _calibration(finding: Finding) -> str:
    details = finding.details
    way = "high" if details["bias"] > 0 else "low"
    rates = _values(finding).replace(" against", " predicted against")
    among = ""
    if finding.slice:
        low, high = (f"{float(details[end]):.2g}" for end in ("score_low", "score_high"))
        among = f" at scores near {low}" if low == high else f" among scores from {low} to {high}"
    return f"gives probabilities that run too {way}{among} ({rates} observed)"


def _values(finding: Finding) -> str:
    assert finding.estimate is not None
    assert finding.reference is not None
    return against(str(finding.metric), finding.estimate, finding.reference)


def _figures(finding: Finding) -> str:
    return f"{TITLES[str(finding.metric)]} {_values(finding)}"


def _with_interval(evaluation: Evaluation, finding: Finding, of: str = "") -> str:
    metric = str(finding.metric)
    value, low, high = (
        figure(metric, finding.details[metric + end]) for end in ("", "_low", "_high")
    )
    return f"{value}{of} ({evaluation.request.level * 100:g}% interval {low} to {high})"
