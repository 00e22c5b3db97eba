# Build deploy/Dockerfile and push it to your registry.
image:
  repository: ""
  tag: ""  # The chart's appVersion if empty.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Any setting of `herdless worker --help`, with underscores for dashes. Secrets go under `secret`.
settings:
  kafka: ""  # HOST:PORT, separated by commas.
  redis: ""  # URLs without a password, separated by commas.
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
  # kafka_key_password: key
  # redis_password: redis
  # redis_sentinel_password: sentinel

# Private certificate authorities, each as the name and key of a Secret.
authorities: {}
  # kafka: {name: kafka-ca, key: ca.crt}
  # redis: {name: redis-ca, key: ca.crt}

# Client certificates, each as the name of a Secret that holds tls.crt and tls.key.
certificates: {}
  # kafka: kafka-client
  # redis: redis-client

# For AWS_MSK_IAM, an account that is bound to an IAM role.
serviceAccountName: ""

# For files that settings name, such as kafka_token_file.
volumes: []
volumeMounts: []

replicas: 2

# Scaling on consumer lag. It needs KEDA in the cluster, and replaces `replicas`.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 8  # Up to twice settings.shards, each worker holds a part of the tables.
  lagPerReplica: 100000  # Records that the workers' consumer group has yet to read.

resources:
  requests: {cpu: "1", memory: 1Gi}
  limits: {memory: 4Gi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
