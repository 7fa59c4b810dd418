"""Throw-away servers, and tailrace as a process, for the demo, the integration tests and the benchmark.

Whatever holds a process or a folder is a context manager, and leaves nothing behind.
"""
