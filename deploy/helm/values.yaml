# Build deploy/Dockerfile and push it to your registry.
image:
  repository: ""
  tag: ""  # The chart's appVersion if empty.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Any setting of `herdless worker --help`, with underscores for dashes. Secrets go under `secret`.
settings:
  kafka: ""  # HOST:PORT, separated by commas.
  redis: ""  # A URL without a password.
  prefix: herdless
  scale: "1:5"
  shards: 8
  log_format: json
  # Set this to true to serve HTTP without a token.
  private_network: false

# A Secret of yours, and the key in it that holds each secret setting. Leave out those that you do not use.
secret:
  name: ""
  keys: {}
  # http_token: token
  # kafka_password: kafka
  # redis_password: redis

# Private certificate authorities, each as the name and key of a Secret.
authorities: {}
  # kafka: {name: kafka-ca, key: ca.crt}
  # redis: {name: redis-ca, key: ca.crt}

replicas: 2

# Scaling on consumer lag. It needs KEDA in the cluster, and replaces `replicas`.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 8  # Capped at settings.shards, since further workers would idle.
  lagPerReplica: 100000  # Records that the workers' consumer group has yet to read.

resources:
  requests: {cpu: "1", memory: 1Gi}
  limits: {memory: 4Gi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
