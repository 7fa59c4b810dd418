"""Where each fuzzer starts: a few sound inputs, and a dictionary of words to put into them."""

from pathlib import Path

ROOT = Path(__file__).parents[3]


def made_of(options, *pieces):
    """An input, as tests/fuzz/support.h takes it apart."""
    return bytes([options]) + b"|~|".join(as_bytes(piece) for piece in pieces)


def as_bytes(text):
    return text.encode() if isinstance(text, str) else text
