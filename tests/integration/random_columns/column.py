"""A kind of column, and the random values that both databases take."""

import base64
import json
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

_ALPHABET = "abZ09 '\"\\\t\n\r\x01\x1f\x7f,{}%éßñ€ЖяΩ中文あア한\u2028\uffff🌊"


def _same(value):
    return value


@dataclass(frozen=True)
class Column:
    type: str
    literal: Callable[[], str]  # A new random value, in SQL.
    select: str = "{}"  # Has the server work out the value that an event should hold.
    from_server: Callable = _same  # Finishes that, for a value that is not null.
    from_event: Callable = _same


def to_base64(data):
    return base64.b64encode(data).decode()


def to_float32(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def integer(rng, low, high):
    """Of any magnitude, and often at an end of the range."""
    near_zero = rng.getrandbits(rng.randint(1, high.bit_length())) * rng.choice([1, -1])
    return rng.choice([low, high, rng.randint(low, high), *[min(max(near_zero, low), high)] * 3])


def real(rng, code):
    """Any finite bit pattern of struct's `f` or `d`, or a plain number."""
    (number,) = struct.unpack(code, rng.randbytes(struct.calcsize(code)))
    return number if math.isfinite(number) and rng.random() < 0.7 else rng.randint(-9999, 9999) / 100


def decimal(rng, precision, scale):
    digits = f"{integer(rng, 0, 10**precision - 1):0{precision + 1}}"
    point = len(digits) - scale
    return f"{rng.choice(['', '-'])}{digits[:point]}.{digits[point:]}".rstrip(".")


def text(rng, length_max):
    return "".join(rng.choices(_ALPHABET, k=integer(rng, 0, length_max)))


def moment(rng, first_year, last_year, decimals):
    first, last = datetime(first_year, 1, 1), datetime(last_year, 12, 31)
    value = first + timedelta(microseconds=rng.randrange((last - first) // timedelta(microseconds=1)))
    return value.isoformat(" ", "microseconds")[: 20 + decimals].rstrip(".")


def document(rng):
    def value(depth):
        kinds = [
            lambda: rng.choice([None, True, False]),
            lambda: integer(rng, -(2**63), 2**64 - 1),
            lambda: real(rng, "d"),
            lambda: text(rng, 200),
            lambda: [value(depth + 1) for _ in range(rng.randrange(5))],
            lambda: {text(rng, 6): value(depth + 1) for _ in range(rng.randrange(5))},
        ]
        return rng.choice(kinds if depth < 4 else kinds[:4])()

    return json.dumps(value(0), ensure_ascii=False)
