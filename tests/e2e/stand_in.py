"""A far server that says whatever a test wants. A stand-in for ssh leads to it."""

import json
import socket
import struct
import sys
import threading

from harness import until

JSON, SCREEN, PAINT, TEXT, CLIPBOARD = 1, 2, 3, 4, 6
INPUT = (65, 66, 68, 69)  # keys, the mouse, pastes and typed bytes
RELAY = """
import os, socket, sys, threading
far = socket.socket(socket.AF_UNIX)
far.connect(os.path.dirname(sys.argv[0]) + "/" + sys.argv[-2])
def up():
    while data := os.read(0, 65536):
        far.sendall(data)
    os._exit(0)
threading.Thread(target=up, daemon=True).start()
while data := far.recv(65536):
    sys.stdout.buffer.write(data)
    sys.stdout.flush()
os._exit(0)
"""


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def blob(data):
    return varint(len(data)) + data


def frame(kind, payload=b""):
    return struct.pack("<IB", len(payload), kind) + payload


def message(**fields):
    return frame(JSON, json.dumps(fields).encode())


def picture(session, *rows, title=b"", cols=80, height=24):
    header = varint(cols) + varint(height) + bytes(7) + blob(title)
    body = b"".join(varint(y) + blob(b"\0" + row) for y, row in enumerate(rows))
    return frame(SCREEN, struct.pack("<I", session) + blob(header) + body) + frame(PAINT)


def session(number, name, **more):
    return {"id": number, "name": name, "agent": "run", "dir": "/work", "state": "idle", **more}


class StandIn:
    """`answers` maps an operation to its reply; any other gets none. `heard` has every frame."""

    def __init__(self, case, name, *sessions):
        case.write(f"{case.root}/ssh/ssh", f"#!{sys.executable}{RELAY}", 0o755)
        case.env["PATH"] = f"{case.root}/ssh:{case.env['PATH']}"
        ours = json.loads(case.abx("server", "status", "--json"))
        self.answers = {"bridge": {**ours, "home": "/home/far"}, "watch": {}}
        self.sessions, self.heard, self.links, self.link = list(sessions), [], 0, None
        self.lock = threading.Lock()
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(f"{case.root}/ssh/{name}")
        self.listener.listen()
        self.thread = threading.Thread(target=self.accept)
        self.thread.start()
        case.addCleanup(self.close)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.hang_up()
        self.thread.join()
        self.listener.close()

    def hang_up(self):
        try:
            self.link and self.link.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass

    def accept(self):
        while True:
            try:
                self.link, _ = self.listener.accept()
            except OSError:
                return
            self.links += 1
            with self.link, self.link.makefile("rb") as stream:
                try:
                    self.serve(stream)
                except OSError:
                    pass

    def serve(self, stream):
        self.send(b"\nabx-tui bridge 1\n")
        while len(header := stream.read(5)) == 5:
            size, kind = struct.unpack("<IB", header)
            payload = stream.read(size)
            request = json.loads(payload) if kind == JSON else {}
            self.heard.append((kind, request or payload))
            if request.get("op") == "watch":
                self.list(*self.sessions)
            if "id" in request and request["op"] in self.answers:
                self.send(message(reply=request["id"], **self.answers[request["op"]]))

    def send(self, *frames):
        with self.lock:
            self.link.sendall(b"".join(frames))

    def list(self, *sessions):
        self.sessions = list(sessions)
        self.send(message(event="sessions", sessions=sessions))

    def requests(self, op):
        return [request for kind, request in self.heard if kind == JSON and request["op"] == op]

    def expect_request(self, op):
        return until(lambda: self.requests(op), f"the request {op}")[-1]

    def inputs(self):
        return [payload for kind, payload in self.heard if kind in INPUT]
