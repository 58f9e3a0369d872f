"""All of the server's metrics. No label takes a value from a request."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "showcause_http_requests",
            "Requests answered. `429` is overload.",
            ["api", "status"],
            registry=registry,
        )
        self.seconds = Histogram(
            "showcause_http_request_seconds", "Time to answer with a result.", ["api"], registry=registry
        )
        self.decisions = Counter("showcause_http_decisions", "Posts decided.", ["action"], registry=registry)
        self.pending = Gauge(
            "showcause_http_pending_posts", "Work in hand, as --max-pending counts it.", registry=registry
        )
        self.dropped = Counter(
            "showcause_http_dropped_connections",
            "Closed to keep within --max-connections.",
            registry=registry,
        )
        self.batch = Histogram(
            "showcause_http_batch_posts",
            "Posts that shared a batch.",
            buckets=(1, 2, 4, 8, 16, 32, 64),
            registry=registry,
        )
        self.reloads = Counter(
            "showcause_http_policy_reloads",
            "Policy changes: `ok` or `refused`.",
            ["result"],
            registry=registry,
        )

    def reloaded(self, ok: bool) -> None:
        self.reloads.labels("ok" if ok else "refused").inc()
