# A node that is short of memory evicts pods of low priority first, and an evicted agent stops cleanly, which raises no alert.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: jobwatch
value: 1000000
# No game server is ended to make room for jobwatch.
preemptionPolicy: Never
