# Alert rules for workers scraped under the job name "herdless". docs/monitoring.md says what to do about each.
groups:
  - name: herdless
    rules:
      - alert: HerdlessNoWorker
        expr: absent(herdless_ready{job="herdless"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No herdless worker is ready, so scores are not being updated."}

      - alert: HerdlessWorkerNotReady
        expr: herdless_ready == 0 or up{job="herdless"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Worker {{ $labels.instance }} is not ready. Its /health/ready gives the reason."}

      - alert: HerdlessFallingBehind
        expr: sum by (job) (herdless_lag_records) > 20000 and sum by (job) (deriv(herdless_lag_records[10m])) >= 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The workers are behind their input, and are not catching up."}

      - alert: HerdlessDeadLetters
        expr: >-
          sum by (job, kind) (rate(herdless_dead_letters_total[10m]))
          > 0.01 * sum by (job, kind) (rate(herdless_events_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of {{ $labels.kind }} are being refused."}

      - alert: HerdlessRefusingAll
        expr: max by (job, kind) (herdless_refusing_all) == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A worker is refusing all {{ $labels.kind }}."}

      - alert: HerdlessSettingsDiffer
        expr: herdless_settings_overruled == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Worker {{ $labels.instance }} has other settings than are in force, and ignores its own."}

      - alert: HerdlessRefitFailing
        expr: max by (job) (herdless_refit_failed) == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Refits are failing, so older models are in force."}

      - alert: HerdlessModelsStale
        expr: >-
          time() - max by (job) (herdless_refit_timestamp_seconds) > 3600
          and sum by (job) (rate(herdless_events_total[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Events are arriving, but no refit has ended for over an hour."}

      - alert: HerdlessHttpErrors
        expr: >-
          sum by (job) (rate(herdless_http_request_seconds_count{route=~"/v1/.*", status=~"5..|429"}[5m]))
          > 0.01 * sum by (job) (rate(herdless_http_request_seconds_count{route=~"/v1/.*"}[5m]))
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of API requests are failing."}
