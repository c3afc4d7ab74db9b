"""The wire formats of version 1, spelled out. Nothing here follows a change to the program."""

import json
import socket
import struct

JSON, SCREEN, PAINT, TEXT = 1, 2, 3, 4
READY, KEY, MOUSE, FOCUS, PASTE, TYPE = range(64, 70)


class Peer:
    """One end of a connection."""

    def __init__(self, connection):
        self.socket = connection
        self.fds = []

    def send(self, kind, payload=b"", fds=()):
        socket.send_fds(self.socket, [struct.pack("<IB", len(payload), kind) + payload], fds)

    def say(self, **message):
        self.send(JSON, json.dumps(message).encode())

    def read(self, size):
        data = b""
        while len(data) < size:
            more, fds, _, _ = socket.recv_fds(self.socket, size - len(data), 3)
            if not more:
                raise EOFError("the other end has gone")
            data += more
            self.fds += fds
        return data

    def frame(self):
        size, kind = struct.unpack("<IB", self.read(5))
        return kind, self.read(size)

    def hear(self, wanted=lambda message: True):
        """The next JSON message that is wanted."""
        while True:
            kind, payload = self.frame()
            if kind == JSON and wanted(message := json.loads(payload)):
                return message

    def ask(self, op, **fields):
        self.say(op=op, id=1, **fields)
        return self.hear(lambda message: "reply" in message)


def connect(path, patience):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(patience)
    try:
        connection.connect(path)
    except OSError:
        connection.close()
        raise
    return Peer(connection)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def blob(text):
    return varint(len(text.encode())) + text.encode()


def strings(items):
    return varint(len(items)) + b"".join(map(blob, items))


class Reader:
    def __init__(self, data):
        self.data = data

    def take(self, size):
        taken, self.data = self.data[:size], self.data[size:]
        return taken

    def varint(self):
        byte = self.take(1)[0]
        return byte if byte < 128 else byte & 127 | self.varint() << 7

    def blob(self):
        return self.take(self.varint()).decode()

    def strings(self):
        return [self.blob() for _ in range(self.varint())]
