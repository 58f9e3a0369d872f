"""What each training method means: the heads that it serves, and the stages that it trains in."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from showcause_models.errors import SettingError
from showcause_models.manifest import Heads
from showcause_training.data.row import Row
from showcause_training.recipe import Method, Schedule

_TOKEN_ONLY = ("token", "sequential")
_CHUNKS: dict[Method, Literal["fixed", "adaptive"]] = {
    "cal-advanced": "fixed",
    "cal-advanced-predicted": "fixed",
    "cal-advanced-adaptive": "adaptive",
}


class Stage(NamedTuple):
    rows: Sequence[Row]
    schedule: Schedule

    def part(self, share: float) -> "Stage":
        """With that share of the minutes and the epochs."""
        minutes, epochs = self.schedule.minutes, self.schedule.epochs
        return Stage(
            self.rows, replace(self.schedule, minutes=minutes * share, epochs=epochs and epochs * share)
        )


def heads_for(method: Method | None, start: Heads, *, trained: bool) -> Heads:
    """`trained` says that `start` is a parent bundle's, whose token head is kept."""
    if method is None:
        return start
    token_only = method in _TOKEN_ONLY
    if trained and token_only != start.token_only:
        raise SettingError(
            f"the method {method} needs another token head than the parent bundle has: "
            "give a recipe with a backbone, and no --model"
        )
    exit_layers = () if token_only else start.exit_layers
    return replace(start, chunks=_CHUNKS.get(method, "none"), token_only=token_only, exit_layers=exit_layers)


def stages(rows: Sequence[Row], schedule: Schedule, heads: Heads) -> list[Stage]:
    """They share the schedule's minutes and epochs equally."""
    if schedule.method == "single-task":
        return [Stage(rows, replace(schedule, span_weight=0))]
    if not heads.token_only:
        return [Stage(rows, schedule)]

    marked = {row.source for row in rows if row.has_given_spans}
    with_spans = [row for row in rows if row.source in marked or row.spans or not marked]
    if not any(row.spans for row in with_spans):
        raise SettingError("a token head learns from spans, and no row has any: add some, or --weak-spans")
    if schedule.method != "sequential":
        return [Stage(with_spans, replace(schedule, label_weight=0))]
    without_spans = [row for row in rows if row.source not in marked] or rows
    return [
        Stage(without_spans, replace(schedule, span_weight=0)).part(0.5),
        Stage(with_spans, replace(schedule, label_weight=0)).part(0.5),
    ]
