# dibs checks its own manifests. Nothing under docs/ is an owner unless it is named here.
cluster: example
deploys:
  - path: docs/kubernetes
