"""Every metric of the worker. A test keeps the table in docs/metrics.md equal to these."""

from prometheus_client import Counter, Gauge, Histogram

from showcause.decision import ACTIONS

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

RECORDS = Counter("showcause_records_total", "Records read and settled, whatever came of them.")
DECISIONS = Counter("showcause_decisions_total", "Decisions that the broker confirmed.", ["action"])
FLAGS = Counter("showcause_flags_total", "Confirmed decisions that flag the category.", ["category"])
DEAD_LETTERS = Counter("showcause_dead_letters_total", "Records that could not be decided.", ["reason"])
SKIPPED = Counter(
    "showcause_skipped_total", "Records that need no decision: `tombstone` or `filtered`.", ["kind"]
)
CACHE_LOOKUPS = Counter("showcause_cache_lookups_total", "Cache lookups: `hit` or `miss`.", ["result"])
CACHE_ERRORS = Counter("showcause_cache_errors_total", "Calls to Redis that failed or timed out.")
INFERENCES = Counter("showcause_inferences_total", "Texts that the model read.")
RETRIES = Counter("showcause_retries_total", "Failed tries of a step: `deciding` or `delivery`.", ["step"])
EXPIRED = Counter(
    "showcause_expired_offsets_total", "Offsets that retention removed before they were read. Alert on any."
)
REBALANCES = Counter("showcause_rebalances_total", "Times that partitions were assigned to this worker.")
POLICY_RELOADS = Counter("showcause_policy_reloads_total", "Policy changes: `ok` or `refused`.", ["result"])
LAG = Gauge(
    "showcause_lag",
    "Offsets between the group's commit and the end of an assigned partition.",
    ["topic", "partition"],
)
READY = Gauge("showcause_ready", "1 while `/readyz` answers 200, else 0.")
SHADOW = Gauge("showcause_shadow", "1 in shadow mode, else 0.")
STAGE_SECONDS = Histogram(
    "showcause_stage_seconds",
    "Time in a stage: `decode`, `normalise`, `cache`, `model`, `policy` or `deliver`.",
    ["stage"],
    buckets=SECONDS,
)
BATCH_RECORDS = Histogram("showcause_batch_records", "Records in a batch.", buckets=(1, 4, 16, 64, 256, 512))

# A series that appears at 1 has no increase for an alert to see.
for _counter, _values in {
    DECISIONS: ACTIONS,
    CACHE_LOOKUPS: ("hit", "miss"),
    RETRIES: ("deciding", "delivery"),
    POLICY_RELOADS: ("ok", "refused"),
}.items():
    for _value in _values:
        _counter.labels(_value)


class EngineMetrics:
    """The engine's `Observer`."""

    def stage(self, name: str, seconds: float) -> None:
        STAGE_SECONDS.labels(name).observe(seconds)

    def looked_up(self, hits: int, misses: int, inferred: int) -> None:
        CACHE_LOOKUPS.labels("hit").inc(hits)
        CACHE_LOOKUPS.labels("miss").inc(misses)
        INFERENCES.inc(inferred)
