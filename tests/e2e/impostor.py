"""Stands in for ssh and all that is behind it, and plays the part that $PART holds."""

import json
import os
import struct
import sys

JSON, TEXT, STREAM, BEAT = 1, 4, 128, 129
MARKER = b"\nabx-tui bridge 1\n"


def frame(kind, payload):
    return struct.pack("<IB", len(payload), kind) + payload


def read_frame(stream):
    """None at the end."""
    header = stream.read(5)
    if len(header) < 5:
        return None
    length, kind = struct.unpack("<IB", header)
    return kind, stream.read(length)


def send(kind, payload):
    sys.stdout.buffer.write(frame(kind, payload))
    sys.stdout.buffer.flush()


def say(**message):
    send(JSON, json.dumps(message).encode())


def hear():
    """The next request. All that comes is noted in the file $HEARD."""
    while got := read_frame(sys.stdin.buffer):
        with open(os.environ["HEARD"], "ab") as heard:
            heard.write(got[1] + b"\n")
        if got[0] == JSON:
            return json.loads(got[1])
    sys.exit(0)


def greet(**about):
    """Returns the request that follows the greeting."""
    os.write(1, MARKER)
    greeting = hear()
    say(**{**greeting, "reply": greeting["id"], "home": "/", **about})
    return hear()


if __name__ == "__main__":
    try:
        exec(os.environ["PART"])
        while hear():
            continue
    except (BrokenPipeError, ConnectionResetError):
        os._exit(0)
