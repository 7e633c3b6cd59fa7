type: file_storage
github_project: jobwatch/jobwatch

status:
  class: extension
  stability:
    alpha: [extension]
  disable_codecov_badge: true

tests:
  config:
    directory: .
