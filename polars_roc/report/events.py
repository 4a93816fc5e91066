"""Decide which findings are alarms, and group them by place or event, the most harmful first."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from polars_roc.report.checks import calibration, changes, gaps, models, segments, spots
from polars_roc.report.evaluation import Evaluation
from polars_roc.report.findings import Finding

# The findings of one place or event. The first speaks for them all.
Event: TypeAlias = list[Finding]

_CHECKS = models.check, segments.check, spots.check, calibration.check, changes.check, gaps.check
_LABEL_GAPS = "no labels", "late labels"
_GAPS = "no rows", "no labels", "no scores"
_OWN_GAP = 1.5  # A segment has an event of its own at this many times the gap of all rows.


def events(evaluation: Evaluation) -> list[Event]:
    """Return all findings: the alarms, then the other faults, then the plain facts."""
    findings = [finding for check in _CHECKS for finding in check(evaluation)]
    gaps_in_labels = [finding for finding in findings if finding.kind in _LABEL_GAPS]
    beaten = _beaten(findings)
    findings = [
        finding
        if finding.is_alarm and _calls_for_action(evaluation, finding, beaten, gaps_in_labels)
        else replace(finding, is_alarm=False)
        for finding in findings
    ]

    def is_secondary(finding: Finding) -> bool:
        return finding.model in beaten

    def precedence(place: str | None, finding: Finding) -> tuple[bool, ...]:
        is_aside = finding.kind in ("change", "drift") and finding.metric != evaluation.metric
        return finding.segment != place, finding.kind not in _GAPS, is_secondary(finding), is_aside

    grouped = []
    for is_alarm in (True, False):
        faults = [f for f in findings if f.is_alarm == is_alarm and (is_alarm or f.harm)]
        faults.sort(key=lambda finding: (is_secondary(finding), -finding.harm))
        by_event: dict[Hashable, Event] = {}
        for finding, key in zip(faults, _event_keys(faults), strict=True):
            by_event.setdefault(key, []).append(finding)
        for key, event in by_event.items():
            place = key if isinstance(key, str) else None
            grouped.append(sorted(event, key=partial(precedence, place)))
    facts: dict[Hashable, Event] = {}
    for fact in (finding for finding in findings if not finding.is_alarm and not finding.harm):
        key = (
            fact.kind,
            fact.model,
            fact.rival,
            fact.span,
            fact.segment is None,
            0 in map(fact.details.get, ("n_pos", "n_neg")),
        )
        facts.setdefault(key, []).append(fact)
    return [*grouped, *facts.values()]


def recommended(findings: Sequence[Finding]) -> str | None:
    """Return the model that clearly beats all others and guessing, and still does, if any."""
    comparisons = [finding for finding in findings if finding.kind == "comparison"]
    is_settled = bool(comparisons) and _beaten(findings) >= {f.rival for f in comparisons}
    return comparisons[0].model if is_settled else None


def is_lasting_gap(evaluation: Evaluation, finding: Finding) -> bool:
    """Return whether rows, labels or scores are missing overall, up to the last period."""
    lasts = finding.span is not None and finding.span[1] == len(evaluation.timeline) - 1
    return lasts and finding.kind in _GAPS and finding.segment is None


def _beaten(findings: Sequence[Finding]) -> set[str | None]:
    """Return the models that the leading one clearly beats, unless it is in doubt itself."""
    if any(finding.kind in ("near chance", "overtaken") for finding in findings):
        return set()
    comparisons = (finding for finding in findings if finding.kind == "comparison")
    return {f.rival for f in comparisons if f.details["verdict"] in ("better", "cheaper")}


def _calls_for_action(
    evaluation: Evaluation,
    fault: Finding,
    beaten: set[str | None],
    gaps_in_labels: Sequence[Finding],
) -> bool:
    if fault.kind not in _LABEL_GAPS and any(_explains(gap, fault) for gap in gaps_in_labels):
        return False
    if (first_new := evaluation.timeline.first_new) is not None:
        if fault.kind == "no rows" and is_lasting_gap(evaluation, fault):
            return True  # With nothing to judge, silence would read as an all-clear.
        return fault.span is not None and fault.span[0] >= first_new
    # A beaten model may still be in use, so what happens to it matters.
    is_standing = fault.span is None and fault.kind not in ("no scores", "reversed", "crossing")
    return not is_standing or fault.model not in beaten


def _explains(gap: Finding, fault: Finding) -> bool:
    """Return whether missing labels can be the cause. Positives taken for negatives skew much."""
    if None not in (gap.segment, fault.segment) and gap.segment != fault.segment:
        return False
    if fault.kind in ("change", "overtaken"):
        return _overlap(gap, fault)
    return "absent" in gap.details and fault.metric in ("fpr", "bias")


def _overlap(first: Finding, second: Finding) -> bool:
    if first.span is None or second.span is None:
        return False
    return first.span[0] <= second.span[1] and second.span[0] <= first.span[1]


def _event_keys(faults: Sequence[Finding]) -> list[Hashable]:
    """Return what each fault belongs to: a segment by its name, or else an event in all rows."""
    in_time: list[Event] = []
    for fault in faults:
        if fault.segment is None and fault.span:
            event = next((each for each in in_time if _is_part_of(fault, each)), None)
            in_time.append([fault]) if event is None else event.append(fault)
    keys: dict[Finding, Hashable] = {}
    for event in in_time:
        parts = [fault for fault in faults if fault.segment and _is_part_of(fault, event)]
        main = event[0]
        alike = (f for f in parts if (f.model, f.metric) == (main.model, main.metric))
        worse = [fault for fault in alike if _gap(fault) > _OWN_GAP * _gap(main)]
        is_local = worse and 2 * sum(fault.harm for fault in worse) > main.harm
        key = worse[0].segment if is_local else main
        keys |= dict.fromkeys(event if is_local else [*event, *parts], key)
    return [keys.get(fault) or _standing_key(fault) for fault in faults]


def _is_part_of(fault: Finding, event: Event) -> bool:
    """Return whether it is a symptom of the event. A sudden change is none of a drift."""
    is_drift = all(other.kind == "drift" for other in event)
    if is_drift and fault.kind not in ("drift", "overtaken"):
        return False
    return any(_overlap(fault, other) for other in event if is_drift or other.kind != "drift")


def _gap(fault: Finding) -> float:
    return abs((fault.estimate or 0) - (fault.reference or 0))


def _standing_key(fault: Finding) -> Hashable:
    if fault.segment is not None:
        return fault.segment
    return fault.kind, fault.slice if fault.kind == "weak spot" else None
