"""The default rules, a file's base and its communities, each laid over the last to give rulebooks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec
from msgspec import structs

from showcause.policy.judge import TRUNCATED
from showcause.policy.mistakes import MistakeError, Place, PolicyError, unknown
from showcause.policy.rules import LabelRule, ListRule, MetaTest, Rulebook
from showcause.policy.schema import Choices, Common, Comparison, Layer, ListTable, RuleTable, Score, checked
from showcause.policy.terms import Terms
from showcause.post import spelled

MAX_RULE_BYTES = 100_000
"""Of the ids, tags, reasons and categories that one decision could repeat, since its size is bounded."""

ReadTerms = Callable[[str], tuple[str, str]]
"""A term file's name as the policy gives it, to its path and its text."""


@dataclass(frozen=True)
class Stack:
    """The thresholds and rules in force after some layers."""

    bundle_thresholds: Mapping[str, float]
    own_categories: tuple[str, ...]
    thresholds: Mapping[str, float]
    rules: Mapping[str, LabelRule | ListRule] = field(default_factory=dict)
    allow: tuple[Terms | None, ...] = ()

    def under(self, layer: Layer, place: Place, read_terms: ReadTerms) -> Self:
        """This stack with one more layer on top. Raises `MistakeError`."""
        own = self._thresholds(layer, place)
        thresholds = {**self.thresholds, **own}
        rules = {id: _inherited(rule, own) for id, rule in self.rules.items()}
        for index, id in enumerate(layer.disable):
            self._changeable(id, (*place, "disable", index), must_exist=True)
            rules.pop(id, None)
        seen = {TRUNCATED.id}
        kinds: dict[str, Sequence[ListTable | RuleTable]] = {"lists": layer.lists, "rules": layer.rules}
        for key, tables in kinds.items():
            for index, table in enumerate(tables):
                at = (*place, key, index)
                if table.id in seen:
                    raise MistakeError((*at, "id"), f"the id {table.id!r} is already in use")
                seen.add(table.id)
                self._changeable(table.id, (*at, "id"), must_exist=False)
                if isinstance(table, ListTable):
                    rules[table.id] = _list_rule(table, at, read_terms)
                else:
                    rules[table.id] = self._label_rule(table, at, thresholds)
        allow = _allow_list(layer.allow, (*place, "allow"))
        return replace(self, thresholds=thresholds, rules=rules, allow=(*self.allow, allow))

    def with_floor(self, ids: list[str]) -> Self:
        rules = dict(self.rules)
        for index, id in enumerate(ids):
            if id not in rules:
                raise MistakeError(("floor", index), unknown("rule", id, rules), id)
            rules[id] = structs.replace(rules[id], floor=True)
        return replace(self, rules=rules)

    def rulebook(self, place: Place, base: Rulebook | None = None) -> Rulebook:
        repeated = [(rule.id, rule.tags, rule.reason) for rule in self.rules.values()]
        if len(msgspec.json.encode(repeated)) + 150 * len(self.own_categories) > MAX_RULE_BYTES:
            raise MistakeError(place, f"ids, tags and reasons come to over {MAX_RULE_BYTES:,} bytes")
        rules = tuple(rule for rule in self.rules.values() if isinstance(rule, LabelRule))
        allow, community_allow = (*self.allow, None)[:2]
        return Rulebook(
            thresholds=self.thresholds,
            bundle_thresholds=self.bundle_thresholds,
            lowest={
                category: min([threshold, *(rule.bars.get(category, 1) for rule in rules)])
                for category, threshold in self.thresholds.items()
            },
            own_categories=self.own_categories,
            rules=rules,
            every_post=any(rule.every_post for rule in rules),
            lists=tuple(rule for rule in self.rules.values() if isinstance(rule, ListRule)),
            allow=allow,
            community_allow=community_allow,
            base=base,
        )

    def _thresholds(self, layer: Layer, place: Place) -> dict[str, float]:
        own: dict[str, float] = {}
        for category, value in layer.thresholds.items():
            at = (*place, "thresholds", category)
            if category not in self.thresholds:
                raise MistakeError(at, unknown("category", category, self.thresholds))
            own[category] = checked(value, Score, at)
        return own

    def _changeable(self, id: str, place: Place, *, must_exist: bool) -> None:
        if id not in self.rules:
            if must_exist:
                raise MistakeError(place, unknown("rule", id, self.rules), id)
        elif self.rules[id].floor:
            raise MistakeError(place, f"{id!r} is part of the floor, which a community can't change", id)

    def _label_rule(self, table: RuleTable, place: Place, thresholds: Mapping[str, float]) -> LabelRule:
        known = (*thresholds, *self.own_categories)
        for key, names in (("categories", table.categories or []), ("unless_flagged", table.unless_flagged)):
            for index, name in enumerate(names):
                if name not in known:
                    raise MistakeError((*place, key, index), unknown("category", name, known), name)
        if table.every_post and (table.categories or table.min_score or table.min_severity):
            message = "every_post can't go with categories, min_score or min_severity"
            raise MistakeError((*place, "every_post"), message)
        scored = [] if table.every_post else [c for c in table.categories or thresholds if c in thresholds]
        if table.min_score and not scored:
            raise MistakeError((*place, "min_score"), "only lists flag these categories, and give no score")
        return LabelRule(
            **_common(table, place),
            action=table.action,
            categories=tuple(table.categories) if table.categories else None,
            min_score=table.min_score,
            min_severity=table.min_severity,
            unless_flagged=frozenset(table.unless_flagged),
            every_post=table.every_post,
            bars={category: table.min_score or thresholds[category] for category in scored},
        )


def default_stack(default: Layer, thresholds: Mapping[str, float], own_categories: tuple[str, ...]) -> Stack:
    """The default rules as they fit a bundle, which may lack some categories and have others."""
    tables = [table for table in default.rules if set(table.categories or ()) <= thresholds.keys()]
    for table in tables:
        table.unless_flagged = [category for category in table.unless_flagged if category in thresholds]
    named = {category for table in tables for category in table.categories or ()}
    tables += (
        RuleTable(
            id=f"{category}-review",
            categories=[category],
            action="review",
            reason=f"This post may break the rules on {category.replace('_', ' ')}.",
        )
        for category in thresholds
        if category not in named
    )
    empty = Stack(thresholds, own_categories, thresholds)
    rules = {t.id: _inherited(empty._label_rule(t, (), thresholds), thresholds) for t in tables}
    return replace(empty, rules=rules)


def _inherited(rule: LabelRule | ListRule, thresholds: Mapping[str, float]) -> LabelRule | ListRule:
    """A layer's thresholds hold for the rules that it inherits too, but can't raise the floor's."""
    if isinstance(rule, ListRule) or not thresholds.keys() & rule.bars.keys():
        return rule
    bars = dict(rule.bars)
    for category in thresholds.keys() & bars.keys():
        bar = max(thresholds[category], rule.min_score or 0)
        bars[category] = min(bar, bars[category]) if rule.floor else bar
    return structs.replace(rule, bars=bars)


def _common(table: Common, place: Place) -> dict[str, Any]:
    return {
        "id": table.id,
        "tags": tuple(table.tags),
        "reason": table.reason,
        "priority": table.priority,
        "communities": None if table.communities is None else _spellings(table.communities),
        "meta": tuple(_meta_test(path, test, (*place, "meta", path)) for path, test in table.meta.items()),
    }


def _meta_test(path: str, value: object, place: Place) -> MetaTest:
    test: Choices | Comparison = checked(value, Choices | Comparison, place)
    if test in ([], Comparison()):
        raise MistakeError(place, f"the test of {path!r} is empty")
    if not isinstance(test, Comparison):
        return MetaTest(path, one_of=_spellings(test))
    none_of = _spellings([] if test.none_of is None else test.none_of)
    return MetaTest(path, none_of=none_of, at_least=test.at_least, below=test.below)


def _spellings(choices: object) -> frozenset[str]:
    return frozenset(spelled(each) or "" for each in (choices if isinstance(choices, list) else [choices]))


def _list_rule(table: ListTable, place: Place, read_terms: ReadTerms) -> ListRule:
    if not (table.terms or table.patterns or table.file):
        raise MistakeError(place, f"the list {table.id!r} needs terms, patterns or a file")
    terms = Terms()
    _add_each(terms.add_term, table.terms, (*place, "terms"))
    _add_each(terms.add_pattern, table.patterns, (*place, "patterns"))
    if table.file:
        try:
            path, text = read_terms(table.file)
        except PolicyError as error:
            raise MistakeError((*place, "file"), str(error)) from None
        for number, line in enumerate(text.split("\n"), 1):
            try:
                if line.strip() and line.split()[0] != "#":
                    terms.add_term(line)
            except ValueError as error:
                raise PolicyError(f"{path}, line {number}: {error}") from None
    terms.seal()
    details = _common(table, place)
    return ListRule(
        **details, action=table.action, category=table.category, severity=table.severity, terms=terms
    )


def _allow_list(entries: list[str], place: Place) -> Terms | None:
    if not entries:
        return None
    terms = Terms()
    _add_each(terms.add_term, entries, place)
    terms.seal()
    return terms


def _add_each(add: Callable[[str], None], entries: Iterable[str], place: Place) -> None:
    for index, entry in enumerate(entries):
        try:
            add(entry)
        except ValueError as error:
            raise MistakeError((*place, index), str(error), entry) from None
