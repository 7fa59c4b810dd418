"""The application behind the examples."""

import json
import random
from datetime import datetime, timedelta

from harness.source import Database

COUNTRIES = ["BR", "DE", "IN", "JP", "US"]
CUSTOMERS = 20


class Shop:
    def __init__(self, database: Database) -> None:
        self.db = database
        kind = database.settings()["type"]
        self._random = random.Random(kind)
        self._steps = 0
        time = "timestamp(3)" if kind == "postgres" else "datetime(3)"
        database.execute(
            "CREATE TABLE customers (id int PRIMARY KEY, country text)",
            "CREATE TABLE orders (id int PRIMARY KEY, customer_id int, cents int)",
            f"CREATE TABLE payments (id int PRIMARY KEY, customer_id int, cents int, paid_at {time})",
            "CREATE TABLE outbox"
            " (id int PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload text)",
            f"INSERT INTO customers SELECT n, 'US' FROM {database.series(1, CUSTOMERS)}",
        )
        if kind == "postgres":
            database.execute("ALTER TABLE customers REPLICA IDENTITY FULL")

    def step(self) -> None:
        """One transaction, a second after the last by the shop's clock. One in ten is rolled back."""
        self._steps += 1
        n, pick = self._steps, self._random.randint
        customer, cents = pick(1, CUSTOMERS), pick(1, 9999)
        paid_at = datetime(2025, 1, 1) + timedelta(seconds=n)
        event = json.dumps({"payment": n, "cents": cents})
        self.db.execute(
            "BEGIN",
            f"INSERT INTO orders VALUES ({n}, {customer}, {cents})",
            f"UPDATE orders SET cents = cents + 1 WHERE id = {pick(1, n)}",
            f"DELETE FROM orders WHERE id = {pick(1, 4 * n)}",
            f"UPDATE customers SET country = '{self._random.choice(COUNTRIES)}' WHERE id = {customer}",
            f"INSERT INTO payments VALUES ({n}, {customer}, {cents}, '{paid_at}')",
            f"INSERT INTO outbox VALUES ({n}, 'customer', '{customer}', 'paid', '{event}')",
            "DELETE FROM outbox",
            "ROLLBACK" if pick(1, 10) == 1 else "COMMIT",
        )
