BEGIN;
INSERT INTO orders (customer_id, total) SELECT mod(max(id), 3) + 1, 9.95 FROM orders;
UPDATE customers SET spent = spent + 9.95 WHERE id = (SELECT mod(max(id) - 1, 3) + 1 FROM orders);
DELETE FROM orders WHERE id + 1000 < (SELECT newest FROM (SELECT max(id) AS newest FROM orders) bounds);
COMMIT;
