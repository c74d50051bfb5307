# Generated from prometheus/alerts.yml by `make -C deploy rules`.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: nbstream
spec:
  groups:
    - name: nbstream-keeping-up
      rules:
        - alert: NbstreamDown
          expr: |
            max by (job) (max_over_time(up{job=~".*nbstream.*"}[1d])) unless on (job) up == 1
            or absent_over_time(up{job=~".*nbstream.*"}[1d])
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica answers Prometheus.
            runbook: docs/alerts.md#nbstreamdown
        - alert: NbstreamReplicaDown
          expr: avg_over_time(up{job=~".*nbstream.*"}[10m]) < 0.5 and up and on (job) up == 1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.instance }} is down, or keeps restarting."
            runbook: docs/alerts.md#nbstreamreplicadown
        - alert: NbstreamKafkaUnreachable
          expr: max by (job) (nbstream_broker_up) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica can reach Kafka and its topics.
            runbook: docs/alerts.md#nbstreamkafkaunreachable
        - alert: NbstreamKafkaFailures
          expr: rate(nbstream_kafka_failures_total[5m]) > 0 and on (job, instance) nbstream_broker_up == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.instance }} keeps failing to read, write or commit the {{ $labels.stream }} stream."
            runbook: docs/alerts.md#nbstreamkafkafailures
        - alert: NbstreamNotScoring
          expr: |
            max by (job) (nbstream_lag_events{stream="score"} and on (job, instance) nbstream_broker_up == 1) > 0
            unless on (job) nbstream_ready == 1
          for: 15m
          labels: {severity: critical}
          annotations:
            summary: "{{ $value | humanize }} events are waiting, and no replica is ready to score."
            runbook: docs/alerts.md#nbstreamnotscoring
        - alert: NbstreamScoringBehind
          expr: |
            max by (job) (nbstream_lag_events{stream="score"} and on (job, instance) nbstream_ready == 1)
            > 100 + 60 * sum by (job) (rate(nbstream_events_total{stream="score"}[5m]))
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanize }} events are waiting to be scored: more than a minute's work."
            runbook: docs/alerts.md#nbstreamscoringbehind
        - alert: NbstreamTrainingBehind
          expr: |
            max by (job, instance) (nbstream_lag_events{stream="train"} and on (job, instance) nbstream_broker_up == 1)
            > 100 + 300 * sum by (job, instance) (rate(nbstream_events_total{stream="train"}[5m]))
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.instance }} has {{ $value | humanize }} events to learn: more than five minutes' work."
            runbook: docs/alerts.md#nbstreamtrainingbehind
        - alert: NbstreamEventsExpired
          expr: sum by (job) (increase(nbstream_expired_offsets_total[1h])) > 0
          labels: {severity: critical}
          annotations:
            summary: Kafka deleted events before they were scored.
            runbook: docs/alerts.md#nbstreameventsexpired
    - name: nbstream-quality
      rules:
        - record: job:nbstream_accuracy_ratio:avg
          expr: avg by (job) (nbstream_accuracy_ratio and nbstream_quality_window_events >= 500)
        - alert: NbstreamWorseThanGuessing
          expr: |
            job:nbstream_accuracy_ratio:avg
            < avg by (job) (nbstream_majority_accuracy_ratio and nbstream_quality_window_events >= 500)
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Accuracy is {{ $value | humanizePercentage }}, below that of always naming the commonest class.
            runbook: docs/alerts.md#nbstreamworsethanguessing
        - alert: NbstreamAccuracyDropped
          expr: avg_over_time(job:nbstream_accuracy_ratio:avg[1d] offset 1h) - job:nbstream_accuracy_ratio:avg > 0.1
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Accuracy is {{ $value | humanizePercentage }} below its average over the day before.
            runbook: docs/alerts.md#nbstreamaccuracydropped
        - alert: NbstreamModelFull
          expr: |
            max by (job) (nbstream_model_evicted_values)
            - max by (job) (max_over_time(nbstream_model_evicted_values[1h] offset 1h)) > 0
          labels: {severity: info}
          annotations:
            summary: The model dropped {{ $value | humanize }} values lately, to stay within model.memory_limit.
            runbook: docs/alerts.md#nbstreammodelfull
    - name: nbstream-drift
      rules:
        - record: job:nbstream_results:enough
          expr: |
            sum by (job) (increase(nbstream_confidence_ratio_count[1h])) >= 1000
            and sum by (job) (increase(nbstream_confidence_ratio_count[1d] offset 1h)) >= 1000
        - record: job_class:nbstream_predictions:share1h
          expr: |
            sum by (job, class) (increase(nbstream_predictions_total[1h]))
            / on (job) group_left sum by (job) (increase(nbstream_predictions_total[1h]))
        - record: job_class:nbstream_predictions:share1d_before
          expr: |
            sum by (job, class) (increase(nbstream_predictions_total[1d] offset 1h))
            / on (job) group_left sum by (job) (increase(nbstream_predictions_total[1d] offset 1h))
        - alert: NbstreamClassMixChanged
          expr: |
            sum by (job) (clamp_min(
              job_class:nbstream_predictions:share1h - job_class:nbstream_predictions:share1d_before
              or job_class:nbstream_predictions:share1h, 0
            )) > 0.2
            and job:nbstream_results:enough
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of the results have moved to other classes."
            runbook: docs/alerts.md#nbstreamclassmixchanged
        - alert: NbstreamConfidenceDropped
          expr: |
            sum by (job) (increase(nbstream_confidence_ratio_sum[1d] offset 1h))
              / sum by (job) (increase(nbstream_confidence_ratio_count[1d] offset 1h))
            - sum by (job) (increase(nbstream_confidence_ratio_sum[1h]))
              / sum by (job) (increase(nbstream_confidence_ratio_count[1h]))
            > 0.1 and job:nbstream_results:enough
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Mean confidence has fallen by {{ $value | humanizePercentage }}.
            runbook: docs/alerts.md#nbstreamconfidencedropped
        - alert: NbstreamUnseenValuesRose
          expr: |
            sum by (job) (increase(nbstream_unseen_values_total[1h]))
              / sum by (job) (increase(nbstream_scored_values_total[1h]))
            - sum by (job) (increase(nbstream_unseen_values_total[1d] offset 1h))
              / sum by (job) (increase(nbstream_scored_values_total[1d] offset 1h))
            > 0.1 and job:nbstream_results:enough
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The share of values that training never saw has risen by {{ $value | humanizePercentage }}.
            runbook: docs/alerts.md#nbstreamunseenvaluesrose
    - name: nbstream-rejections
      rules:
        - alert: NbstreamEventsRejected
          expr: |
            sum by (job, stream) (rate(nbstream_events_total{outcome="dead_letter"}[10m]))
            / sum by (job, stream) (rate(nbstream_events_total[10m])) > 0.01
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of the {{ $labels.stream }} stream goes to the dead-letter topic."
            runbook: docs/alerts.md#nbstreameventsrejected
    - name: nbstream-snapshots
      rules:
        - alert: NbstreamChangesUnsaved
          expr: nbstream_unsaved_age_seconds > 600
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.instance }} has not saved what it learned {{ $value | humanizeDuration }} ago."
            runbook: docs/alerts.md#nbstreamchangesunsaved
        - alert: NbstreamSnapshotFailures
          expr: increase(nbstream_snapshot_failures_total[15m]) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.instance }} keeps failing to write or prune snapshots."
            runbook: docs/alerts.md#nbstreamsnapshotfailures
        - alert: NbstreamSnapshotDamaged
          expr: max by (job) (nbstream_damaged_snapshots) > 0
          labels: {severity: warning}
          annotations:
            summary: A replica passed over a damaged snapshot when it started.
            runbook: docs/alerts.md#nbstreamsnapshotdamaged
