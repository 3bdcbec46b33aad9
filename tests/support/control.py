"""Talking to a control socket byte by byte, and what the reference was recorded to say on its own."""

import json
import socket
from pathlib import Path

RECORDINGS = Path(__file__).parents[1] / "data" / "reference"
EXCHANGES = [json.loads(line) for line in (RECORDINGS / "exchanges.jsonl").read_text().splitlines()]
EVENT_LINES = (RECORDINGS / "events.jsonl").read_bytes().splitlines()

# The two nodes and the repository in those recordings.
A = "z6Mkv1o2GEgtXjFdEMfLtupcKhGRydM8V7VHzii7Uh4aHoqH"
B = "z6MkntaQFR9zY9LjFFWSCVgKz66kj1oWKiGx3tZQta2UHuWH"
NOTES = "rad:z3gavCdYbXD4nt67k8tfP9vAEArdE"


def call(path, request=b""):
    """A connection on which `request`, bytes or a dict, has been sent."""
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(20)
    connection.connect(str(path))
    if request:
        connection.sendall(request if isinstance(request, bytes) else json.dumps(request).encode() + b"\n")
    return connection


def answer(connection):
    with connection, connection.makefile("rb") as lines:
        return json.loads(lines.readline())


def exchange(path, request):
    return answer(call(path, request))


def leaves(value, path=()):
    """The shape of a JSON value: the path to each leaf in it, with the leaf's type."""
    if isinstance(value, dict):
        return {leaf for key, item in value.items() for leaf in leaves(item, (*path, _generic(key)))}
    if isinstance(value, list):
        return {leaf for item in value for leaf in leaves(item, (*path, "[]"))}
    return {(*path, type(value).__name__)}


def _generic(key):
    return "NID" if key.startswith("z6Mk") else key
