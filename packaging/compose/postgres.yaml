name: web
source:
  type: postgres
  host: ${DB_HOST:-postgres}
  port: ${DB_PORT:-5432}
  user: ${DB_USER:-cdc}
  password: ${DB_PASSWORD}
  database: shop
sink:
  brokers: ${KAFKA_BROKERS:-kafka:19092}
http:
  listen: ${HTTP_LISTEN:-0.0.0.0:8742}
