# MySQL logs old rows anyway.
name: store
source:
  type: mysql
  port: ${DB_PORT}
  user: ${DB_USER}
  password: ${DB_PASSWORD}
sink:
  type: kafka
  brokers: ${KAFKA_BROKERS}
  partitions: 3
tables:
  include: ["shop.*"]
