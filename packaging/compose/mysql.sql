CREATE USER cdc IDENTIFIED BY 'cdc';
GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO cdc;
GRANT SELECT, LOCK TABLES ON shop.* TO cdc;

CREATE TABLE customers (id int PRIMARY KEY, name varchar(40) NOT NULL, spent decimal(12,2) NOT NULL);
CREATE TABLE orders (id serial PRIMARY KEY, customer_id int NOT NULL, total decimal(8,2) NOT NULL);
INSERT INTO customers VALUES (1, 'North shop', 0), (2, 'South shop', 0), (3, 'Web shop', 0);
INSERT INTO orders (customer_id, total) VALUES (1, 0), (2, 0), (3, 0);
