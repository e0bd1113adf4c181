# A whole cluster on one machine, for trying out: `docker compose up --wait`, then http://127.0.0.1:8080 as admin.
# It runs what is committed under dags/ in this clone, so a commit there goes live. Tasks are the worker's own processes.
# With AIRFLOW_IMAGE=IMAGE and --build, the Airflow in that image loads the files and runs the tasks.
# The passwords are examples, so only loopback is published.
x-settings: &settings
  MEDUSA_DATABASE: mysql://medusa:medusa@mysql:3306/medusa
  MEDUSA_BROKER: amqp://medusa:medusa@rabbitmq:5672/
  MEDUSA_ZOOKEEPER: zookeeper:2181
  MEDUSA_ETCD: http://etcd:2379
  MEDUSA_GIT: /repository
  MEDUSA_DAGS_FOLDER: /var/lib/medusa/dags
  MEDUSA_BASE_URL: http://127.0.0.1:8080
  MEDUSA_LISTEN: 0.0.0.0:8080
  MEDUSA_SECRET_KEY: an-example-key-that-must-not-reach-production
  MEDUSA_ADMIN_PASSWORD: change-me-please

x-patience: &patience
  interval: 3s
  start_period: 3m

x-medusa: &medusa
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: on-failure
  init: true
  environment: *settings
  healthcheck:
    <<: *patience
    test: [CMD, python3, -c, "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])", "http://127.0.0.1:8080/readyz"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    rabbitmq: {condition: service_healthy}
    zookeeper: {condition: service_healthy}

# The services that run DAG code. airflow.env holds the variables of both, such as AIRFLOW__SECRETS__BACKEND.
x-python: &python
  <<: *medusa
  build: {context: ., dockerfile: deploy/Dockerfile, args: {BASE: "${AIRFLOW_IMAGE:-builtin}"}}
  env_file: [{path: airflow.env, required: false}]
  environment:
    <<: *settings
    MEDUSA_RUNTIME: ${MEDUSA_RUNTIME:-auto}

services:
  migrate:
    <<: *medusa
    command: [db, migrate]
    healthcheck: {disable: true}
    depends_on: {mysql: {condition: service_healthy}}
  watcher:
    <<: *medusa
    command: [watcher, --poll-interval, 1s]
    volumes: [".:/repository:ro"]
    depends_on: {etcd: {condition: service_healthy}}
  confd:
    <<: *medusa
    command: [confd, --git-subfolder, dags]
    volumes: [".:/repository:ro", "dags:/var/lib/medusa"]
    depends_on: {etcd: {condition: service_healthy}}
  scheduler:
    <<: *python
    command: [scheduler]
    volumes: ["dags:/var/lib/medusa:ro"]
  worker:
    <<: *python
    command: [worker, --queue, default, --runner, process, --ignore-images]
  web:
    <<: *medusa
    command: [web]
    ports: ["127.0.0.1:8080:8080"]

  mysql:
    image: mysql:8.4
    environment: {MYSQL_DATABASE: medusa, MYSQL_USER: medusa, MYSQL_PASSWORD: medusa, MYSQL_RANDOM_ROOT_PASSWORD: "yes"}
    healthcheck: {<<: *patience, test: [CMD, mysqladmin, ping, --host, 127.0.0.1]}
    volumes: ["mysql:/var/lib/mysql"]
  rabbitmq:
    image: rabbitmq:4
    environment: {RABBITMQ_DEFAULT_USER: medusa, RABBITMQ_DEFAULT_PASS: medusa}
    healthcheck: {<<: *patience, test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/5672"]}
  zookeeper:
    image: zookeeper:3.9
    healthcheck: {<<: *patience, test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/2181"]}
  etcd:
    build:
      dockerfile_inline: |
        FROM debian:12-slim
        RUN apt-get update && apt-get install -y --no-install-recommends etcd-server
    environment: {ETCD_UNSUPPORTED_ARCH: arm64} # 3.4 starts there only when told
    command: [etcd, --data-dir, /tmp/etcd, --listen-client-urls, "http://0.0.0.0:2379", --advertise-client-urls, "http://etcd:2379"]
    healthcheck: {<<: *patience, test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/2379"]}

volumes:
  mysql:
  dags:
