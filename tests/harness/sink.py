"""Reading back what a pipeline has committed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from harness.system import Json


@dataclass(slots=True)
class Record:
    topic: str
    key: Any
    value: Any  # None in a tombstone.
    headers: Json = field(default_factory=dict)
    # Records of one log are in order: a Kafka partition, or the whole file.
    log: tuple[str, int] = ("", 0)
    # Rises along a log at each place where a commit is known to have ended.
    commit: int = 0
    # From Kafka alone.
    key_bytes: bytes | None = None
    value_bytes: bytes | None = None
    timestamp_ms: int = 0

    @property
    def table(self) -> str:
        return self.topic.rpartition(".")[2]

    @property
    def event(self) -> Any:
        """The envelope, without any schema around it."""
        return self.value.get("payload", self.value)

    @property
    def op(self) -> str:
        return "tombstone" if self.value is None else str(self.event["op"])

    @property
    def after(self) -> Any:
        return None if self.value is None else self.event.get("after")


class Sink(ABC):
    @abstractmethod
    def settings(self) -> Json:
        """The `sink` section of a configuration."""

    @abstractmethod
    def scan(self, *, settled: bool = True) -> Iterator[Record]:
        """Every committed record, each log's in order. If `settled`, waits for commits under way."""

    @abstractmethod
    def mark(self) -> int:
        """The present end of the output, for committed_since()."""

    @abstractmethod
    def committed_since(self, mark: int) -> int:
        """About how many records were written after the mark and are committed. It is cheap to ask."""

    def records(self, table: str | None = None, *, settled: bool = True) -> list[Record]:
        return [record for record in self.scan(settled=settled) if table in (None, record.table)]
