"""A rulebook and the model's readings of one post, to the action and its evidence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from showcause.decision import ACTIONS, Action, Label
from showcause.passage import Passage
from showcause.policy.rules import LabelRule, ListRule, Rule, Rulebook
from showcause.policy.terms import Match, Terms
from showcause.post import MAX_CHARACTERS, Post
from showcause.ranges import Range, merged, without
from showcause.spans import Mark
from showcause_models.reading import MAX_EVIDENCE, Finding, Reading

TRUNCATED = Rule(
    id="truncated",
    action="review",
    floor=True,
    reason=f"This post is over {MAX_CHARACTERS:,} characters long, so it could not be checked in full.",
)

Read = Sequence[tuple[Passage, Reading]]
_CLEAR = Label(0.0, 0, False)


class Verdict(NamedTuple):
    action: Action
    rules: list[str]
    tags: list[str]
    reasons: list[str]
    labels: dict[str, Label]
    marks: dict[str, list[Mark]]
    """The evidence of each flagged category."""


class Claim(NamedTuple):
    """The model's word, or a list's, that a category applies to one field."""

    category: str
    score: float
    severity: int
    marks: list[Mark]
    source: ListRule | None


def judge(book: Rulebook, post: Post, read: Read) -> Verdict:
    labels = _unflagged(book, read)
    lists = [each for each in book.lists if each.covers(post)]
    allow = [terms for terms in (book.allow, book.community_allow) if terms]
    claims = [claim for each in read for claim in _claims(book, lists, allow, *each)]
    floor_claims = claims
    if book.community_allow:
        floor_claims = [claim for each in read for claim in _claims(book, lists, allow[:-1], *each)]
    if not (claims or floor_claims or book.every_post or post.truncated):
        return Verdict("allow", [], [], [], labels, {})

    upheld = [claim for claim in claims if _is_flag(book, claim)]
    flagged = {claim.category for claim in upheld}
    floor_flagged = flagged if book.base is None else _flagged_by(book.base, floor_claims)
    fired: list[Rule] = [TRUNCATED] if post.truncated else []
    candidates: list[ListRule | LabelRule] = [*lists, *book.rules]
    for rule in candidates:
        grounds = [claim for claim in (floor_claims if rule.floor else claims) if _is_ground(rule, claim)]
        if _fires(rule, post, grounds, floor_flagged if rule.floor else flagged):
            fired.append(rule)
            # Whatever fires a rule is flagged, so that no action goes without its evidence.
            upheld += [claim for claim in grounds if claim not in upheld]
    return _verdict(fired, upheld, labels)


def _is_flag(book: Rulebook, claim: Claim) -> bool:
    return claim.source is not None or claim.score >= book.thresholds[claim.category]


def _flagged_by(base: Rulebook, claims: list[Claim]) -> set[str]:
    """Through `unless_flagged`, a community's own flags could otherwise turn off a rule of the floor."""
    own = (claim for claim in claims if claim.source is None or claim.source in base.lists)
    return {claim.category for claim in own if _is_flag(base, claim)}


def _unflagged(book: Rulebook, read: Read) -> dict[str, Label]:
    """Each category as its highest-scoring field has it."""
    findings: Sequence[Finding] = read[0][1].findings
    if len(read) > 1:
        by_category = zip(*(reading.findings for _, reading in read), strict=True)
        findings = [max(each, key=lambda finding: finding.score) for each in by_category]
    labels = {
        category: Label(finding.score, finding.severity if finding.score >= threshold else 0, False)
        for (category, threshold), finding in zip(book.bundle_thresholds.items(), findings, strict=True)
    }
    for category in book.own_categories:
        labels[category] = _CLEAR
    return labels


def _claims(
    book: Rulebook, lists: list[ListRule], allow: list[Terms], passage: Passage, reading: Reading
) -> Iterator[Claim]:
    inferred = [
        (category, finding)
        for (category, lowest), finding in zip(book.lowest.items(), reading.findings, strict=True)
        if finding.score >= lowest
    ]
    listed = [(rule, matches) for rule in lists if (matches := rule.terms.find(passage))]
    if not (inferred or listed):
        return
    excused = (match for terms in allow for match in terms.find(passage, look_alikes=False))
    allowed = merged(part for match in excused for part in match.term)
    for category, finding in inferred:
        if marks := _model_marks(passage, finding, allowed):
            yield Claim(category, finding.score, finding.severity, marks, None)
    for rule, matches in listed:
        if marks := _list_marks(passage, matches, allowed):
            yield Claim(rule.category, 1.0, rule.severity, marks, rule)


def _model_marks(passage: Passage, finding: Finding, allowed: list[Range]) -> list[Mark]:
    """Empty only if allowed terms are all that the model pointed at."""
    marks = [
        Mark(passage.field, start, end, evidence.score, "fallback" if finding.fallback else "model")
        for evidence in finding.evidence
        for start, end in passage.from_normalised(evidence.start, evidence.end)
    ]
    left = [part for mark in marks for part in mark.less(passage.sent, allowed)] if allowed else marks
    # A full list of evidence may have had more behind it, so repeating an allowed term must clear nothing.
    if left or (marks and len(finding.evidence) < MAX_EVIDENCE):
        return left
    whole = passage.from_normalised(0, len(passage.normalised.text))
    marks = [Mark(passage.field, start, end, finding.score, "fallback") for start, end in whole]
    return [part for mark in marks for part in mark.less(passage.sent, allowed)]


def _list_marks(passage: Passage, matches: list[Match], allowed: list[Range]) -> list[Mark]:
    """An allowed term cancels a match only if it covers all of it."""
    return [
        Mark(passage.field, start, end, 1.0, "list")
        for match in matches
        if any(any(without(*part, allowed)) for part in match.term)
        for start, end in match.evidence
    ]


def _is_ground(rule: LabelRule | ListRule, claim: Claim) -> bool:
    if isinstance(rule, ListRule):
        return claim.source is rule
    if claim.severity < rule.min_severity or rule.every_post:
        return False
    if claim.source is None:
        return claim.category in rule.bars and claim.score >= rule.bars[claim.category]
    return rule.min_score is None and (rule.categories is None or claim.category in rule.categories)


def _fires(rule: LabelRule | ListRule, post: Post, grounds: list[Claim], flagged: set[str]) -> bool:
    if isinstance(rule, ListRule):
        return bool(grounds)
    return bool(grounds or rule.every_post) and not rule.unless_flagged & flagged and rule.covers(post)


def _verdict(fired: list[Rule], upheld: list[Claim], labels: dict[str, Label]) -> Verdict:
    """The strictest of the rules with the highest priority decides, and never goes below the floor."""
    marks: dict[str, list[Mark]] = {}
    for claim in upheld:
        label = labels[claim.category]
        severity = max(claim.severity, label.severity if label.flagged else 0)
        labels[claim.category] = Label(1.0 if label is _CLEAR else label.score, severity, True)
        marks.setdefault(claim.category, []).extend(claim.marks)
    highest = max((rule.priority for rule in fired), default=0)
    deciding = [rule for rule in fired if rule.floor or rule.priority == highest]
    action = max((rule.action for rule in deciding), key=ACTIONS.index, default=ACTIONS[0])
    tags = dict.fromkeys(tag for rule in fired for tag in rule.tags)
    reasons = dict.fromkeys(rule.reason for rule in deciding if rule.action == action and rule.reason)
    return Verdict(action, [rule.id for rule in fired], list(tags), list(reasons), labels, marks)
