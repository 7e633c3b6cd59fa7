type: incident
github_project: jobwatch/jobwatch

status:
  class: processor
  stability:
    alpha: [logs]
  disable_codecov_badge: true

attributes:
  processor:
    description: The processor's id.
    type: string

telemetry:
  metrics:
    incident_alerts:
      enabled: true
      stability: alpha
      description: Alerts emitted.
      unit: "{alert}"
      attributes: [processor]
      sum: {value_type: int, monotonic: true, async: true}
    incident_duplicates:
      enabled: true
      stability: alpha
      description: Records and agents' reports that were repeats.
      unit: "{record}"
      attributes: [processor]
      sum: {value_type: int, monotonic: true, async: true}
    incident_open:
      enabled: true
      stability: alpha
      description: Open incidents.
      unit: "{incident}"
      attributes: [processor]
      gauge: {value_type: int, async: true}
    incident_pending:
      enabled: true
      stability: alpha
      description: Messages that the next component has yet to accept.
      unit: "{message}"
      attributes: [processor]
      gauge: {value_type: int, async: true}
    incident_records:
      enabled: true
      stability: alpha
      description: Records examined, here or by an agent.
      unit: "{record}"
      attributes: [processor]
      sum: {value_type: int, monotonic: true, async: true}
    incident_undecided:
      enabled: true
      stability: alpha
      description: Conditions that could not be evaluated.
      unit: "{condition}"
      attributes: [processor]
      sum: {value_type: int, monotonic: true, async: true}

tests:
  host: newHost()
  # Alerts leave from the stored queue, and not in the call that caused them.
  skip_context_propagation: true
