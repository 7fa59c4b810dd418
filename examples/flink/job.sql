-- Without scan.bounded.mode the job runs for ever, and keeps both results up to date.

CREATE TABLE customers (id INT, country STRING) WITH (
  'connector' = 'kafka', 'topic' = 'web.public.customers', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${KAFKA_BROKERS}', 'properties.isolation.level' = 'read_committed',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'
);

CREATE TABLE orders (id INT, customer_id INT, cents INT) WITH (
  'connector' = 'kafka', 'topic' = 'store.shop.orders', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${KAFKA_BROKERS}', 'properties.isolation.level' = 'read_committed',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'
);

-- Payments are only ever inserted, so they are read as events. A timestamp(3) arrives as milliseconds.
CREATE TABLE web_payments (
  after ROW<cents INT, paid_at BIGINT>,
  paid_at AS TO_TIMESTAMP_LTZ(after.paid_at, 3),
  WATERMARK FOR paid_at AS paid_at - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka', 'topic' = 'web.public.payments', 'format' = 'json',
  'properties.bootstrap.servers' = '${KAFKA_BROKERS}', 'properties.isolation.level' = 'read_committed',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'
);

CREATE TABLE store_payments WITH ('topic' = 'store.shop.payments') LIKE web_payments (OVERWRITING OPTIONS);

CREATE VIEW payments AS
SELECT after.cents, paid_at FROM web_payments UNION ALL SELECT after.cents, paid_at FROM store_payments;

-- A view over both databases.
SELECT country, count(*), sum(cents) FROM orders JOIN customers ON customers.id = customer_id GROUP BY country;

-- An event-time window over both.
SELECT DATE_FORMAT(window_start, 'HH:mm'), count(*), sum(cents)
FROM TUMBLE(TABLE payments, DESCRIPTOR(paid_at), INTERVAL '1' MINUTE) GROUP BY window_start, window_end;
