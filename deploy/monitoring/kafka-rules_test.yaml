# promtool test rules kafka-rules_test.yaml
rule_files: [kafka-rules.yaml]
tests:
  - name: a member that reads raises nothing, though it skipped a message long ago
    interval: 1m
    input_series:
      - {series: 'otelcol_kafka_broker_connects', values: 1x60}
      - {series: 'otelcol_kafka_receiver_records', values: 0+10x60}
      - {series: 'otelcol_kafka_receiver_unmarshal_failed_log_records', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS', eval_time: 60m, exp_samples: []}

  - name: a first skipped message and a later one each raise the alert
    interval: 1m
    input_series:
      - {series: 'otelcol_kafka_receiver_unmarshal_failed_log_records{topic="first"}', values: _x55 1x5}
      - {series: 'otelcol_kafka_receiver_unmarshal_failed_log_records{topic="later"}', values: 1x55 2x4}
    promql_expr_test:
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 60m
        exp_samples: [{value: 2, labels: '{alertname="JobwatchKafkaMessagesSkipped"}'}]

  - name: a member that has never read a message raises the alert
    interval: 1m
    input_series:
      - {series: 'otelcol_kafka_broker_connects', values: 1x60}
    promql_expr_test:
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 30m
        exp_samples: [{value: 1, labels: '{alertname="JobwatchKafkaNothingRead"}'}]
