# docker compose up                    Kafka on 127.0.0.1:9092, and the dashboard on http://127.0.0.1:6066
# docker compose up --scale worker=3   the same with three workers
# docker compose up demo               a simulated marketplace, on http://127.0.0.1:6067
name: herdless

x-herdless: &herdless
  build:
    context: .
    dockerfile: deploy/Dockerfile
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  stop_grace_period: 20s

x-connection: &connection
  HERDLESS_KAFKA: kafka:19092
  HERDLESS_REDIS: redis://redis:6379
  # Every port is published on 127.0.0.1 only. Set HERDLESS_HTTP_TOKEN before you change that.
  HERDLESS_PRIVATE_NETWORK: "true"

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:${HERDLESS_KAFKA_PORT:-9092}:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    environment:
      CLUSTER_ID: aGVyZGxlc3MtY29tcG9zZQ
      KAFKA_HEAP_OPTS: -Xms256m -Xmx1g
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # Clients reconnect to the advertised address, which differs between the host and the containers.
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:${HERDLESS_KAFKA_PORT:-9092},CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 4
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 4
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
    healthcheck:
      # The broker opens this port as the last step of starting. Kafka's own tools would start a JVM for each check.
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/19092"]
      interval: 3s
      start_period: 2m
    stop_grace_period: 1m

  redis:
    image: redis:8.8.0
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --save, "", --maxmemory-policy, noeviction,
              --rdbcompression, "no", --auto-aof-rewrite-min-size, 512mb]
    ports: ["127.0.0.1:${HERDLESS_REDIS_PORT:-6379}:6379"]
    volumes: [redis:/data]
    healthcheck:
      # While it loads its data, Redis answers with an error.
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 3s
      start_period: 2m

  worker:
    <<: *herdless
    restart: unless-stopped
    environment:
      <<: *connection
      HERDLESS_SCALE: ${HERDLESS_SCALE:-1:5}
      HERDLESS_HTTP_TOKEN: ${HERDLESS_HTTP_TOKEN:-}

  # Workers can be scaled only if they publish no port. Any of them answers for any item or user.
  gateway:
    image: caddy:2.10.2-alpine
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, ":6066", --to, "worker:6066"]
    ports: ["127.0.0.1:${HERDLESS_HTTP_PORT:-6066}:6066"]
    depends_on: [worker]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:6066/health/ready"]
      interval: 10s
      start_period: 2m

  # Its topics and keys start with herdless-demo, so it never touches the worker's.
  demo:
    <<: *herdless
    profiles: [demo]
    command: [demo, --external]
    ports: ["127.0.0.1:6067:6067"]
    environment:
      <<: *connection
      HERDLESS_HTTP_PORT: 6067

volumes:
  kafka:
  redis:
