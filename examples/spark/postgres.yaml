# The defaults: Debezium's envelope, as plain JSON.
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
