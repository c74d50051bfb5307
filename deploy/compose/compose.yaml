# A whole installation on one machine, fed with made-up events:
#   docker compose --file deploy/compose/compose.yaml up --build
name: nbstream

x-nbstream: &nbstream
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  environment:
    NBSTREAM_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
    NBSTREAM_KAFKA__STARTUP_TIMEOUT: "0"
    NBSTREAM_TOPICS__CREATE: "true"
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  kafka:
    image: docker.io/apache/kafka:4.2.2
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,STACK://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,STACK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,STACK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: "4"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"  # the worker creates them, so that the training topic keeps everything
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: "1"
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped

  worker:  # publishes no port, so that --scale worker=3 works
    <<: *nbstream
    volumes: ["snapshots:/data"]
    stop_grace_period: 60s
    depends_on: [kafka]

  feed:
    <<: *nbstream
    entrypoint: [python, /feed.py]
    volumes: ["./feed.py:/feed.py:ro"]
    healthcheck: {disable: true}
    depends_on: [worker]

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: docker.io/grafana/grafana:12.3.1
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"  # to look; editing needs a login
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/nbstream.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/dashboard.json:/etc/grafana/dashboards/nbstream.json:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/nbstream.yml:ro
      - ./grafana-datasources.yml:/etc/grafana/provisioning/datasources/nbstream.yml:ro
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  kafka:
  prometheus:
  snapshots:
