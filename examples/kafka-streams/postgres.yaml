# Rows alone, and tombstones for deletes: what a KTable takes.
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
format:
  type: flat
