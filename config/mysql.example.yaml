# yaml-language-server: $schema=tailrace.schema.json
# One pipeline from MySQL or MariaDB to Kafka. docs/mysql.md describes the server's side.
# Try it with: tailrace check config/mysql.example.yaml

name: shop                        # Topics are shop.<database>.<table>.

source:
  type: mysql                     # For MariaDB too.
  host: ${DB_HOST:-127.0.0.1}
  port: 3306
  # hosts: [db1:3306, db2:3306]   # in place of host and port: the primary among them is read
  user: cdc
  password: ${DB_PASSWORD:-}
  tls:
    mode: prefer                  # prefer | disable | require | verify-ca | verify-full

tables:
  include: ["shop.*"]             # database.table, as a glob or a /regex/.
  on_drop: keep                   # keep | delete: the records of a table that is dropped or renamed away

sink:
  brokers: ${KAFKA_BROKERS:-127.0.0.1:9092}

# http:
#   listen: 127.0.0.1:8742      # the live page, probes and metrics
