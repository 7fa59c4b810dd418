name: store
source:
  type: mysql
  host: ${DB_HOST:-mysql}
  port: ${DB_PORT:-3306}
  user: ${DB_USER:-cdc}
  password: ${DB_PASSWORD}
tables:
  include: ["shop.*"]
format:
  encoding: avro
  registry:
    url: ${REGISTRY_URL:-http://registry:8080/apis/ccompat/v6}
sink:
  brokers: ${KAFKA_BROKERS:-kafka:19092}
http:
  listen: ${HTTP_LISTEN:-0.0.0.0:8742}
