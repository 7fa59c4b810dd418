# yaml-language-server: $schema=tailrace.schema.json
# One pipeline from PostgreSQL to Kafka. docs/configuration.md describes every key.
# Try it with: tailrace check config/tailrace.example.yaml

name: shop                        # Topics are shop.<schema>.<table>. Another name is another pipeline.

source:
  type: postgres
  host: ${DB_HOST:-127.0.0.1}     # From the environment, with a default.
  port: 5432
  # hosts: [db1:5432, db2:5432]   # in place of host and port: the primary among them is read
  user: cdc
  password: ${DB_PASSWORD:-}      # Or one of these two, which are read again on every connect:
  # password_file: /run/secrets/db_password
  # password_command: vault kv get -field=password secret/cdc
  database: shop
  # slot: tailrace_shop           # Both default to tailrace_<name>.
  # publication: tailrace_shop
  # silence_timeout: 10           # Seconds until a connection that is silent, and not at work, is replaced.
  tls:
    mode: prefer                  # prefer | disable | require | verify-ca | verify-full
    # ca: /etc/tailrace/ca.pem
    # cert: /etc/tailrace/client.pem
    # key: /etc/tailrace/client.key

tables:
  include: ["public.*"]           # schema.table, as a glob or a /regex/. Default: all user tables.
  exclude: ["*.schema_migrations"]
  on_drop: keep                   # keep | delete: the records of a table that is dropped or renamed away

snapshot:
  mode: initial                   # initial | never | only
  workers: 4

# backfill:
#   rows_per_second: 20000        # default: no limit

sink:
  type: kafka                     # kafka | file (with path) | stdout
  brokers: ${KAFKA_BROKERS:-127.0.0.1:9092}
  create_topics: true
  # partitions: 3                 # These three apply to new topics. Default: the broker's settings.
  # replication_factor: 3
  # topic_config: {min.insync.replicas: 2}
  # properties:                   # Passed to librdkafka.
  #   security.protocol: SASL_SSL
  #   sasl.mechanism: SCRAM-SHA-512
  #   sasl.username: tailrace
  #   sasl.password: ${KAFKA_PASSWORD}
  # oauth_token_command: get-token  # For OAUTHBEARER, in place of the last three: see docs/security.md.

format:
  schemas: false                  # true wraps keys and values as {schema, payload}.
  decimals: string                # string | precise | double

# http:
#   listen: 127.0.0.1:8742      # the live page, probes and metrics
