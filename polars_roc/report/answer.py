"""The report's answer in two sentences: which model, and then the main exception."""

from collections.abc import Sequence

from polars_roc.report.evaluation import Evaluation
from polars_roc.report.events import Event, is_lasting_gap, recommended
from polars_roc.report.findings import Finding
from polars_roc.report.sentences import in_segments, predicate, rivals_predicate, sentence
from polars_roc.report.words import listing


def answer(evaluation: Evaluation, events: Sequence[Event]) -> str:
    if not evaluation.has_both_classes:
        return "No model can be judged: the rows do not hold both positives and negatives."
    findings = [finding for event in events for finding in event]
    return f"{_choice(evaluation, findings)} {_exception(evaluation, findings)}"


def _choice(evaluation: Evaluation, findings: Sequence[Finding]) -> str:
    lead = evaluation.lead
    if evaluation.unequal_rows:
        cause = f"they were not scored on the same rows: {evaluation.unequal_rows}"
        return f"The models cannot be compared, since {cause}."
    by_verdict: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.kind == "comparison":
            by_verdict.setdefault(finding.details["verdict"], []).append(finding)
    if not by_verdict:
        kinds = "threshold" if evaluation.metric == "tpr" else "", "standing"
        own = (f for kind in kinds for f in findings if (f.kind, f.model) == (kind, lead))
        return sentence(evaluation, [next(own)])
    said = "; it ".join(rivals_predicate(evaluation, each) for each in by_verdict.values())
    at = "at the threshold " if evaluation.metric == "tpr" else ""
    if recommended(findings):
        return f"Use {lead}: {at}it {said}."
    return f"Over all rows, {at}{lead} {said}."


def _exception(evaluation: Evaluation, findings: Sequence[Finding]) -> str:
    lead, timeline = evaluation.lead, evaluation.timeline
    alarms = [finding for finding in findings if finding.is_alarm]
    if doubts := [f for kind in ("overtaken", "near chance") for f in findings if f.kind == kind]:
        turn = f"{doubts[0].rival} now wins: " if doubts[0].rival else ""
        return f"But {turn}{lead} {predicate(evaluation, doubts[0])}."
    losses = [finding for finding in alarms if finding.kind == "loses"]
    if places := list(dict.fromkeys(str(finding.segment) for finding in losses)):
        rivals = listing(list(dict.fromkeys(str(finding.rival) for finding in losses)), last="or")
        return f"But {lead} loses to {rivals} {in_segments(evaluation, places)}."
    if alarms:
        return sentence(evaluation, alarms[:1])
    if gaps := [finding for finding in findings if is_lasting_gap(evaluation, finding)]:
        return sentence(evaluation, gaps[:1])
    if timeline.first_new is not None:
        return f"Nothing has got clearly worse since {timeline.name(timeline.first_new)} began."
    return "No check raised an alarm."
