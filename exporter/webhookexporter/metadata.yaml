type: webhook
display_name: Webhook exporter
github_project: jobwatch/jobwatch

status:
  class: exporter
  stability:
    alpha: [logs]
  disable_codecov_badge: true

sending_queue:
  support: omitted
  rationale: Alerts wait in the exporter's own durable outbox. The README lists the `sending_queue` keys that configure it.

attributes:
  class:
    description: The class of a request's answer.
    type: string
    enum: [delivered, rate_limited, server_error, timeout, network, rejected, unauthorized]
  data_type:
    description: The signal, as a stock exporter gives it.
    type: string
    enum: [logs]
  exporter:
    description: The component's id, followed by `/fallback` for its fallback.
    type: string
  on_time:
    description: Whether the alert was delivered within `deadline`. A replayed one never is.
    type: string
    enum: ["true", "false"]
  state:
    description: How a delivery ended.
    type: string
    enum: [delivered, failed, silenced, folded, waiting, skipped]

telemetry:
  metrics:
    exporter_enqueue_failed_log_records:
      enabled: true
      stability: alpha
      description: Alerts that were refused, because the queue was full or storage failed.
      unit: "{record}"
      sum: {value_type: int, monotonic: true}
      attributes: [exporter]
    exporter_queue_capacity:
      enabled: true
      stability: alpha
      description: The most pending alerts that the queue takes.
      unit: "{alert}"
      gauge: {value_type: int, async: true}
      attributes: [data_type, exporter]
    exporter_queue_size:
      enabled: true
      stability: alpha
      description: Pending alerts.
      unit: "{alert}"
      gauge: {value_type: int, async: true}
      attributes: [data_type, exporter]
    exporter_send_failed_log_records:
      enabled: true
      stability: alpha
      description: Alerts that could not be delivered.
      unit: "{record}"
      sum: {value_type: int, monotonic: true}
      attributes: [exporter]
    exporter_sent_log_records:
      enabled: true
      stability: alpha
      description: Alerts that were delivered.
      unit: "{record}"
      sum: {value_type: int, monotonic: true}
      attributes: [exporter]
    webhook_attempts:
      enabled: true
      stability: alpha
      description: Requests, by the class of their answer.
      unit: "{request}"
      sum: {value_type: int, monotonic: true}
      attributes: [class, exporter]
    webhook_deliveries:
      enabled: true
      stability: alpha
      description: Alerts, by how they ended and whether they were delivered within the deadline.
      unit: "{alert}"
      sum: {value_type: int, monotonic: true}
      attributes: [exporter, on_time, state]
    webhook_failing:
      enabled: true
      stability: alpha
      description: 1 while the destination is failing, and otherwise 0.
      unit: "{destination}"
      gauge: {value_type: int, async: true}
      attributes: [exporter]
    webhook_failures:
      enabled: true
      stability: alpha
      description: Failed alerts, by the class of their last answer.
      unit: "{alert}"
      sum: {value_type: int, monotonic: true}
      attributes: [class, exporter]
    webhook_oldest_pending_seconds:
      enabled: true
      stability: alpha
      description: How long the oldest pending alert has waited.
      unit: s
      gauge: {value_type: double, async: true}
      attributes: [exporter]

tests:
  host: newHost()
  config:
    url: https://hooks.example.invalid/hook
    middlewares: [{id: harness}]
