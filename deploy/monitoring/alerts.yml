# No rule names a job, so they work however the pods are scraped. alerts.test.yml tests each one.
groups:
  - name: showcause
    rules:
      - alert: ShowcauseNoWorkerReady
        expr: (sum(showcause_ready unless showcause_shadow == 1) or vector(0)) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No post is being moderated. A worker's /readyz says what it waits for.

      - alert: ShowcauseWorkerStalled
        expr: >-
          sum by (instance) (showcause_lag) > 0
          and sum by (instance) (rate(showcause_records_total[5m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A worker has posts waiting and settles none, so its partitions stand still.

      - alert: ShowcausePostsExpired
        # A new worker finds the loss before its first scrape, when `increase` has nothing to compare with.
        expr: >-
          sum(increase(showcause_expired_offsets_total[15m]) > 0
          or showcause_expired_offsets_total > 0 unless showcause_expired_offsets_total offset 15m)
        labels: {severity: critical}
        annotations:
          summary: Kafka's retention removed posts before they were moderated.

      - alert: ShowcauseFallingBehind
        expr: sum(showcause_lag) / (sum(rate(showcause_records_total[5m])) > 0) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The backlog is over five minutes of work. Add partitions, workers or Triton pods.

      - alert: ShowcauseDeadLetters
        expr: sum(rate(showcause_dead_letters_total[10m])) / sum(rate(showcause_records_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of records get no decision. A producer may have changed its format.

      - alert: ShowcauseCacheFailing
        expr: sum(rate(showcause_cache_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Redis is failing, so every text goes to the model.

      - alert: ShowcausePolicyRefused
        expr: >-
          sum(increase(showcause_policy_reloads_total{result="refused"}[15m]) > 0
          or showcause_policy_reloads_total{result="refused"} > 0
          unless showcause_policy_reloads_total{result="refused"} offset 15m)
        labels: {severity: warning}
        annotations:
          summary: The policy file is wrong. Running workers keep the old one, and new workers won't start.

      - alert: ShowcauseTritonQueueing
        expr: >-
          sum(rate(nv_inference_queue_duration_us{model=~"showcause-.+"}[5m]))
          / sum(rate(nv_inference_request_success{model=~"showcause-.+"}[5m])) > 1e6
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Requests wait over a second in Triton, and scaling has not cured it.

      - alert: ShowcauseApiFailing
        expr: >-
          sum(rate(showcause_http_requests_total{status=~"5.."}[5m]))
          / sum(rate(showcause_http_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of HTTP requests fail on the server's side. Its /readyz and its log say why.

      - alert: ShowcauseApiOverloaded
        expr: >-
          sum(rate(showcause_http_requests_total{status="429"}[5m]))
          / sum(rate(showcause_http_requests_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of HTTP requests are turned away for load. Add replicas of the API.

      - alert: ShowcauseApiPolicyRefused
        expr: >-
          sum(increase(showcause_http_policy_reloads_total{result="refused"}[15m]) > 0
          or showcause_http_policy_reloads_total{result="refused"} > 0
          unless showcause_http_policy_reloads_total{result="refused"} offset 15m)
        labels: {severity: warning}
        annotations:
          summary: The policy file is wrong. Running API servers keep the old one, and new ones won't start.
