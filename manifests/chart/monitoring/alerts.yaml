# A Prometheus rule file. It expects usher's replicas to be scraped as job="usher".
groups:
  - name: usher
    rules:
      - alert: UsherDown
        expr: absent(usher_ready{job="usher"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No usher replica is ready.
          description: New pods that a policy could touch are refused, or under failurePolicy Ignore admitted unplaced.
      - alert: UsherReplicaUnready
        expr: up{job="usher"} == 0 or usher_ready{job="usher"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An usher replica is unready or unreachable.
          description: "/readyz on {{ $labels.instance }} says what it lacks."
      - alert: UsherCannotDecide
        expr: sum by (job, subject, outcome) (increase(usher_reviews_total{job="usher", outcome=~"failed_.*"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: usher could not apply its policies to a request.
          description: "A {{ $labels.subject }} review ended as {{ $labels.outcome }}. The log's 'cannot decide' record has the cause."
      - alert: UsherRejectsRequests
        expr: sum by (job, reason) (rate(usher_rejected_requests_total{job="usher"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests to usher keep getting no decision.
          description: "The reason is {{ $labels.reason }}. The log's 'request rejected' records say more."
      - alert: UsherHandshakesFail
        expr: rate(usher_tls_handshake_failures_total{job="usher"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: TLS handshakes with usher keep failing.
          description: "If the peer in the log of {{ $labels.instance }} is the API server, caBundle does not match the certificate."
      - alert: UsherSlow
        expr: histogram_quantile(0.99, sum by (job, hook, le) (rate(usher_review_duration_seconds_bucket{job="usher"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: usher is slow to answer.
          description: "One review in a hundred on /{{ $labels.hook }} takes {{ $value | humanizeDuration }} or more."
      - alert: UsherWatchStale
        expr: max by (job, instance) (usher_watch_age_seconds{job="usher"}) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: usher is deciding on old policies, namespaces or nodes.
          description: "A watch of {{ $labels.instance }} last heard from the API server {{ $value | humanizeDuration }} ago."
      - alert: UsherCertificateExpiring
        expr: usher_certificate_expiry_timestamp_seconds{job="usher"} - time() < 7 * 24 * 3600
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: usher's certificate expires within a week, and has not been renewed.
          description: "The certificate of {{ $labels.instance }} has {{ $value | humanizeDuration }} left. After that the API server cannot call it."
      - alert: UsherInvalidPolicy
        expr: max by (job) (usher_invalid_policies{job="usher"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A stored policy is invalid, or over its namespace's limits.
          description: "kubectl get usher -A shows which is not Accepted, and its status says why."
      - alert: UsherReloadFailing
        expr: usher_reload_failing{job="usher"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: usher cannot load its changed files, and still uses the last good ones.
          description: "The log of {{ $labels.instance }} says what is wrong with the {{ $labels.files }}."
