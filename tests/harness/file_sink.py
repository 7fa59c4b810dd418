"""A pipeline's file, up to the length that its state calls committed."""

import bisect
from collections.abc import Iterator
from pathlib import Path

import orjson

from harness.sink import Record, Sink
from harness.system import HarnessError, Json

_BLOCK_BYTES = 1 << 20


def parse_line(line: bytes | str, commit: int = 0) -> Record:
    return Record(**orjson.loads(line), commit=commit)


class FileSink(Sink):
    """The file does not show where commits ended, so each look at the state is remembered as one such end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.state_path = path.with_name(path.name + ".state")
        self._commit_ends = [0]
        self._counted_bytes = 0
        self._counted_lines = 0

    def settings(self) -> Json:
        return {"type": "file", "path": str(self.path)}

    def committed_bytes(self) -> int:
        if not self.state_path.exists():
            return 0
        length = int(orjson.loads(self.state_path.read_bytes())["length_bytes"])
        if length < self._commit_ends[-1]:
            raise HarnessError(f"the committed length fell from {self._commit_ends[-1]} to {length}")
        if length > self._commit_ends[-1]:
            self._commit_ends.append(length)
        return length

    def mark(self) -> int:
        length = self.committed_bytes()
        if self._counted_bytes < length:
            with self.path.open("rb") as file:
                file.seek(self._counted_bytes)
                while block := file.read(min(_BLOCK_BYTES, length - self._counted_bytes)):
                    self._counted_bytes += len(block)
                    self._counted_lines += block.count(b"\n")
        return self._counted_lines

    def committed_since(self, mark: int) -> int:
        return self.mark() - mark

    def scan(self, *, settled: bool = True) -> Iterator[Record]:
        length, offset = self.committed_bytes(), 0
        if length == 0:
            return
        with self.path.open("rb") as file:
            while offset < length:
                line = file.readline()
                commit = bisect.bisect_right(self._commit_ends, offset)
                offset += len(line)
                if not line.endswith(b"\n") or offset > length:
                    raise HarnessError(f"the committed length, {length}, is not the end of a line")
                yield parse_line(line, commit)
