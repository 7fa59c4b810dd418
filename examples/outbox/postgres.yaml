# Each row of the outbox becomes one event, on the topic of its `aggregatetype`.
name: web
source:
  type: postgres
  port: ${DB_PORT}
  user: ${DB_USER}
  password: ${DB_PASSWORD}
  database: shop
sink:
  type: kafka
  brokers: ${KAFKA_BROKERS}
  partitions: 3
tables:
  include: [public.outbox]
  rules:
    - match: public.outbox
      outbox:
        topic: "web.events.{1}"
        expand_json: true
        headers: {type: type}
format:
  key: {encoding: string}
