# promtool test rules alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: the last ready worker goes away
    interval: 1m
    input_series:
      - {series: 'showcause_ready{instance="a"}', values: 1x10 stale}
      - {series: 'showcause_ready{instance="b"}', values: 0x30}
    alert_rule_test:
      - {alertname: ShowcauseNoWorkerReady, eval_time: 15m, exp_alerts: []}
      - alertname: ShowcauseNoWorkerReady
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No post is being moderated. A worker's /readyz says what it waits for.

  - name: only a shadow worker is left
    interval: 1m
    input_series:
      - {series: 'showcause_ready{instance="live"}', values: 1x10 stale}
      - {series: 'showcause_shadow{instance="live"}', values: 0x10 stale}
      - {series: 'showcause_ready{instance="trial"}', values: 1x30}
      - {series: 'showcause_shadow{instance="trial"}', values: 1x30}
    alert_rule_test:
      - {alertname: ShowcauseNoWorkerReady, eval_time: 10m, exp_alerts: []}
      - alertname: ShowcauseNoWorkerReady
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No post is being moderated. A worker's /readyz says what it waits for.

  - name: every worker is gone
    interval: 1m
    input_series:
      - {series: 'showcause_ready', values: 1x10 stale}
    alert_rule_test:
      - {alertname: ShowcauseNoWorkerReady, eval_time: 15m, exp_alerts: []}
      - alertname: ShowcauseNoWorkerReady
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No post is being moderated. A worker's /readyz says what it waits for.

  - name: one worker stalls while another idles
    interval: 1m
    input_series:
      - {series: 'showcause_lag{instance="a"}', values: 9x30}
      - {series: 'showcause_records_total{instance="a"}', values: 0+60x10 600x20}
      - {series: 'showcause_lag{instance="b"}', values: 0x30}
      - {series: 'showcause_records_total{instance="b"}', values: 5x30}
    alert_rule_test:
      - {alertname: ShowcauseWorkerStalled, eval_time: 15m, exp_alerts: []}
      - alertname: ShowcauseWorkerStalled
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: A worker has posts waiting and settles none, so its partitions stand still.

  - name: a running worker finds posts expired
    interval: 1m
    input_series:
      - {series: 'showcause_expired_offsets_total', values: 0x20 7x10}
    alert_rule_test:
      - {alertname: ShowcausePostsExpired, eval_time: 20m, exp_alerts: []}
      - alertname: ShowcausePostsExpired
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Kafka's retention removed posts before they were moderated.

  - name: a worker starts with posts expired, and the alert ends
    interval: 1m
    input_series:
      - {series: 'showcause_expired_offsets_total', values: _x5 7x40}
    alert_rule_test:
      - {alertname: ShowcausePostsExpired, eval_time: 30m, exp_alerts: []}
      - alertname: ShowcausePostsExpired
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Kafka's retention removed posts before they were moderated.

  - name: the backlog grows past five minutes of work
    interval: 1m
    input_series:
      - {series: 'showcause_lag', values: 2000x20 4000x20}
      - {series: 'showcause_records_total', values: 0+600x41}
    alert_rule_test:
      - {alertname: ShowcauseFallingBehind, eval_time: 20m, exp_alerts: []}
      - alertname: ShowcauseFallingBehind
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The backlog is over five minutes of work. Add partitions, workers or Triton pods.

  - name: dead letters go from 0.5% to 10%
    interval: 1m
    input_series:
      - {series: 'showcause_dead_letters_total{reason="not_json"}', values: 0+5x20 200+100x20}
      - {series: 'showcause_records_total', values: 0+1000x41}
    alert_rule_test:
      - {alertname: ShowcauseDeadLetters, eval_time: 20m, exp_alerts: []}
      - alertname: ShowcauseDeadLetters
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 1% of records get no decision. A producer may have changed its format.

  - name: Redis fails once, and later for good
    interval: 1m
    input_series:
      - {series: 'showcause_cache_errors_total', values: 0 1x20 2+30x20}
    alert_rule_test:
      - {alertname: ShowcauseCacheFailing, eval_time: 20m, exp_alerts: []}
      - alertname: ShowcauseCacheFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Redis is failing, so every text goes to the model.

  - name: a policy is refused for the first time
    interval: 1m
    input_series:
      - {series: 'showcause_policy_reloads_total{result="ok"}', values: 0+1x30}
      - {series: 'showcause_policy_reloads_total{result="refused"}', values: _x20 1x10}
    alert_rule_test:
      - {alertname: ShowcausePolicyRefused, eval_time: 19m, exp_alerts: []}
      - alertname: ShowcausePolicyRefused
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The policy file is wrong. Running workers keep the old one, and new workers won't start.

  - name: the wait goes from 0.1 s to 2 s
    interval: 1m
    input_series:
      - {series: 'nv_inference_queue_duration_us{model="showcause-1"}', values: 0+1000000x20 40000000+20000000x25}
      - {series: 'nv_inference_request_success{model="showcause-1"}', values: 0+10x46}
    alert_rule_test:
      - {alertname: ShowcauseTritonQueueing, eval_time: 20m, exp_alerts: []}
      - alertname: ShowcauseTritonQueueing
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Requests wait over a second in Triton, and scaling has not cured it.

  - name: the API refuses bad requests throughout, is overloaded, and then loses its model
    interval: 1m
    input_series:
      - {series: 'showcause_http_requests_total{api="decisions", status="200"}', values: 0+1000x60}
      - {series: 'showcause_http_requests_total{api="decisions", status="400"}', values: 0+100x60}
      - {series: 'showcause_http_requests_total{api="openai", status="429"}', values: _x20 50+50x19 1000x20}
      - {series: 'showcause_http_requests_total{api="decisions", status="503"}', values: _x40 50+50x20}
    alert_rule_test:
      - {alertname: ShowcauseApiOverloaded, eval_time: 25m, exp_alerts: []}
      - alertname: ShowcauseApiOverloaded
        eval_time: 39m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 1% of HTTP requests are turned away for load. Add replicas of the API.
      - {alertname: ShowcauseApiFailing, eval_time: 39m, exp_alerts: []}
      - {alertname: ShowcauseApiOverloaded, eval_time: 60m, exp_alerts: []}
      - alertname: ShowcauseApiFailing
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over 1% of HTTP requests fail on the server's side. Its /readyz and its log say why.

  - name: the API refuses a policy for the first time
    interval: 1m
    input_series:
      - {series: 'showcause_http_policy_reloads_total{result="ok"}', values: 0+1x30}
      - {series: 'showcause_http_policy_reloads_total{result="refused"}', values: _x20 1x10}
    alert_rule_test:
      - {alertname: ShowcauseApiPolicyRefused, eval_time: 19m, exp_alerts: []}
      - alertname: ShowcauseApiPolicyRefused
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The policy file is wrong. Running API servers keep the old one, and new ones won't start.
