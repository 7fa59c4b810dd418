"""Running `tail`, `show` and `preview`, and reading what they print."""

import fcntl
import json
import os
import pty
import struct
import subprocess
import termios

from harness.pipeline import program


def lines(process):
    """The whole JSON lines that it has printed so far."""
    return [json.loads(line) for line in process.stdout.split("\n")[:-1]]


def follow(pipeline, *options):
    """Starts `tail`, and returns once no later event can escape it."""
    process = pipeline.command("tail", *options)
    process.wait_for_log("following pipeline")
    return process


def await_lines(process, count):
    process.wait_until(lambda: process.stdout.count("\n") >= count, f"{count} events")
    return lines(process)


def past(pipeline, count, *tables):
    """The first events of the topics."""
    process = pipeline.command("tail", *tables, "--from-start", "--json", "--count", str(count))
    process.succeed()
    return lines(process)


def show(pipeline, table, *key, code=0):
    process = pipeline.command("show", table, *key, "--json")
    assert process.wait() == code, process.log + process.stdout
    return json.loads(process.stdout)


def story(report):
    """Each event's operation, and the verdict."""
    return [event["op"] for event in report["events"]], report["verdict"]


def preview(pipeline, table, *options):
    process = pipeline.command("preview", table, "--json", *options)
    process.succeed()
    return lines(process)


def on_terminal(pipeline, command, *options, columns=100, env=None):
    """What a command prints on a terminal. The pipeline's file must have been written."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    arguments = [program(), command, pipeline.file, *options]
    with subprocess.Popen(arguments, stdout=theirs, env={"TERM": "xterm"} | (env or {})) as process:
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:  # Linux says this once the program has closed its side.
            pass
        finally:
            os.close(ours)
        assert process.wait(30) in (0, 1)
    return output.decode().replace("\r\n", "\n")
