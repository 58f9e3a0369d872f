"""A policy in the form that is applied to posts: one rulebook for the base, and one a community."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from showcause.decision import Action
from showcause.policy.terms import Terms
from showcause.post import Post, spelled, value_at


class MetaTest(Struct, frozen=True):
    path: str
    one_of: frozenset[str] | None = None
    none_of: frozenset[str] = frozenset()
    at_least: float | None = None
    below: float | None = None

    def holds(self, meta: Any) -> bool:
        value = value_at(meta, self.path)
        values = {spelled(each) for each in (value if isinstance(value, list) else [value])}
        if values & self.none_of or (self.one_of is not None and not values & self.one_of):
            return False
        if self.at_least is None and self.below is None:
            return True
        return (
            type(value) in (int, float)
            and (self.at_least is None or value >= self.at_least)
            and (self.below is None or value < self.below)
        )


class Rule(Struct, frozen=True, kw_only=True):
    id: str
    action: Action
    tags: tuple[str, ...] = ()
    reason: str = ""
    priority: int = 0
    floor: bool = False
    communities: frozenset[str] | None = None
    meta: tuple[MetaTest, ...] = ()

    def covers(self, post: Post) -> bool:
        if self.communities is not None and spelled(post.community) not in self.communities:
            return False
        return all(test.holds(post.meta) for test in self.meta)


class LabelRule(Rule, frozen=True, kw_only=True):
    categories: tuple[str, ...] | None = None
    """None: any category."""
    min_score: float | None = None
    min_severity: int = 0
    unless_flagged: frozenset[str] = frozenset()
    every_post: bool = False
    bars: Mapping[str, float] = {}
    """The model's score at which the rule fires, for each of its categories that the model has."""


class ListRule(Rule, frozen=True, kw_only=True):
    category: str
    severity: int
    terms: Terms


class Rulebook(Struct, frozen=True, kw_only=True):
    thresholds: Mapping[str, float]
    """For each of the bundle's categories, in its order."""
    bundle_thresholds: Mapping[str, float]
    lowest: Mapping[str, float]
    """Below this score, neither a threshold nor a rule can flag the category."""
    own_categories: tuple[str, ...]
    """Those that only lists flag."""
    rules: tuple[LabelRule, ...]
    every_post: bool
    """Whether any rule can fire with nothing flagged."""
    lists: tuple[ListRule, ...]
    allow: Terms | None
    """The base's allow list."""
    community_allow: Terms | None
    """It has no hold on the floor's rules."""
    base: "Rulebook | None"
    """In a community's rulebook, the one that it is laid over."""
