# Prometheus rules for the members of examples/kafka-agent.yaml. Their gateway sees neither of these faults.
groups:
  - name: jobwatch-kafka
    rules:
      - alert: JobwatchKafkaMessagesSkipped
        # The series appears with the first such message, which increase() alone would miss.
        expr: |
          sum by (topic) (
            increase(otelcol_kafka_receiver_unmarshal_failed_log_records[15m]) > 0
              or (otelcol_kafka_receiver_unmarshal_failed_log_records unless otelcol_kafka_receiver_unmarshal_failed_log_records offset 15m)
          )
        labels: {severity: critical}
        annotations:
          summary: "Messages of {{ $labels.topic }} could not be decoded, so their errors reach no one. Check the receiver's encoding."

      # Raise the time for a topic that can be quiet for longer.
      - alert: JobwatchKafkaNothingRead
        expr: count(otelcol_kafka_broker_connects) unless sum(increase(otelcol_kafka_receiver_records[5m])) > 0
        for: 25m
        labels: {severity: critical}
        annotations:
          summary: No member has read a message for 30 minutes. Check the brokers, the topic's name and the members' access to it.
