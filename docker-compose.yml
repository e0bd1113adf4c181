# A cluster on one machine, for trying out: `docker compose up`, then http://127.0.0.1:8080 as admin.
# Its worker runs tasks as its own processes. The passwords are examples, so only loopback is published.
x-medusa: &medusa
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: on-failure
  environment:
    MEDUSA_DATABASE: mysql://medusa:medusa@mysql:3306/medusa
    MEDUSA_BROKER: amqp://medusa:medusa@rabbitmq:5672/
    MEDUSA_ZOOKEEPER: zookeeper:2181
    MEDUSA_SECRET_KEY: an-example-key-that-must-not-reach-production
    MEDUSA_ADMIN_PASSWORD: change-me-please
  depends_on:
    mysql: {condition: service_healthy}
    rabbitmq: {condition: service_started}
    zookeeper: {condition: service_started}

services:
  migrate:
    <<: *medusa
    command: [db, migrate]
  scheduler:
    <<: *medusa
    command: [scheduler, --dags-folder, /dags, --base-url, "http://127.0.0.1:8080"]
    volumes: ["./dags:/dags:ro"]
  worker:
    <<: *medusa
    command: [worker, --queue, default, --runner, process, --ignore-images]
  web:
    <<: *medusa
    command: [web, --listen, "0.0.0.0:8080"]
    ports: ["127.0.0.1:8080:8080"]

  mysql:
    image: mysql:8.4
    environment: {MYSQL_DATABASE: medusa, MYSQL_USER: medusa, MYSQL_PASSWORD: medusa, MYSQL_RANDOM_ROOT_PASSWORD: "yes"}
    healthcheck: {test: [CMD, mysqladmin, ping, --host, 127.0.0.1], interval: 2s, retries: 90}
    volumes: ["mysql:/var/lib/mysql"]
  rabbitmq:
    image: rabbitmq:4
    environment: {RABBITMQ_DEFAULT_USER: medusa, RABBITMQ_DEFAULT_PASS: medusa}
  zookeeper:
    image: zookeeper:3.9

volumes:
  mysql:
