"""A real "abx-tui web" on a free port, and clients for its API and its WebSockets."""

import base64
import http.client
import json
import os
import re
import shutil
import socket
import struct
import sys
import types
import zlib

sys.path.append(os.path.join(os.path.dirname(os.path.abspath(__file__)), "../e2e"))
import harness  # noqa: E402
from harness import PATIENCE, until  # noqa: E402
from mocks import Server  # noqa: E402

TEXT, CLOSE, PING = 1, 8, 9


def png():
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4, "big")
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"\0\xff\0\0"))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


class Socket:
    """The client's end of a WebSocket. `status` is that of the handshake."""

    def __init__(self, case, path, headers=None):
        self.link = case.connect()
        self.stream = self.link.makefile("rb")
        case.addCleanup(self.close)
        fields = {
            "Upgrade": "websocket",
            "Connection": "Upgrade",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": base64.b64encode(b"the sample nonce").decode(),
            **case.headers(headers),
        }
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.link.sendall(f"GET /api/{path} HTTP/1.1\r\n{lines}\r\n".encode())
        self.status = int(self.stream.readline().split()[1])
        self.headers = http.client.parse_headers(self.stream)

    def close(self):
        self.stream.close()
        self.link.close()

    @staticmethod
    def frame(payload, size=None):
        """With a mask of zeros."""
        size = size or len(payload)
        if size < 126:
            return struct.pack(">BBI", 0x80 | TEXT, 0x80 | size, 0) + payload
        if size < 65536:
            return struct.pack(">BBHI", 0x80 | TEXT, 0xFE, size, 0) + payload
        return struct.pack(">BBQI", 0x80 | TEXT, 0xFF, size, 0) + payload

    def send(self, type, **fields):
        self.link.sendall(self.frame(json.dumps({"type": type, **fields}).encode()))

    def receive(self):
        """The end reads as a message of the type "closed"."""
        first, size = self.stream.read(2)
        if size >= 126:
            size = int.from_bytes(self.stream.read(2 if size == 126 else 8), "big")
        payload = self.stream.read(size)
        if first & 15 == CLOSE:
            return {"type": "closed", "code": int.from_bytes(payload[:2], "big")}
        return self.receive() if first & 15 == PING else json.loads(payload)

    def expect(self, type, holds=lambda message: True):
        while (message := self.receive())["type"] != type or not holds(message):
            assert message["type"] != "closed", message
            if message["type"] == "screen":
                self.send("ready")
        if type == "screen":
            self.send("ready")
        return message

    def expect_drawn(self, text):
        return self.expect("screen", lambda message: text in message["draw"])


class Site:
    """Goes before a Case among a test's bases."""

    def setUp(self):
        super().setUp()
        self.token_path = f"{self.root}/abx/config/web-token"

    def serve(self, *options, env=None):
        log = f"{self.root}/web.log"
        with open(log, "w") as output:
            self.web = self.spawn("web", "--port", "0", *options, env=env, stdout=output, stderr=-2)
        self.addCleanup(self.end_web, self.web)
        until(lambda: "The token is in" in self.read(log), lambda: self.read(log))
        self.said = self.read(log)
        self.address = re.search(r"http://(\S+)/", self.said)[1]
        self.port = int(self.address.rsplit(":")[-1])
        self.url = f"http://{self.address}"
        self.token = self.read(self.token_path).strip()

    def end_web(self, process):
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 0)

    def serve_again(self):
        self.end_web(self.web)
        self.serve("--port", str(self.port))

    def use_copy_without_xterm(self):
        """For a server that runs already."""
        places = dict(line.split(" ", 1) for line in self.abx("version", "-v").splitlines())
        tools, copy = os.path.dirname(places["init"]), self.folder("bare")
        for program in harness.PROGRAM, f"{tools}/abx-web", f"{tools}/abx-egress":
            shutil.copy(program, copy)
        shutil.copytree(f"{places['data']}/backend/web/page", f"{copy}/abx-data/backend/web/page")
        self.program = f"{copy}/abx-tui"

    def connect(self):
        link = socket.create_connection((self.address.rsplit(":", 1)[0].strip("[]"), self.port))
        link.settimeout(4 * PATIENCE)
        self.addCleanup(link.close)
        return link

    def headers(self, changes=None):
        """Those of a script that has the token. None removes one."""
        own = {"Host": self.address, "Authorization": f"Bearer {self.token}", "X-Abx-Web": "1"}
        return {name: value for name, value in {**own, **(changes or {})}.items() if value}

    def request(self, method, path, body=None, headers=None):
        client = http.client.HTTPConnection(self.address)
        client.sock = self.connect()
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        client.request(method, path, body, self.headers(headers))
        with client.getresponse() as response:
            text = response.read().decode()
        client.close()
        is_json = text and response.headers["Content-Type"] == "application/json"
        return types.SimpleNamespace(
            status=response.status,
            headers=response.headers,
            text=text,
            json=json.loads(text) if is_json else None,
        )

    def api(self, method, path, body=None, headers=None):
        reply = self.request(method, f"/api/{path}", body, headers)
        self.assertIn(reply.status, (200, 201), reply.text)
        return reply.json

    def denied(self, status, message, method, path, body=None, headers=None):
        reply = self.request(method, f"/api/{path}", body, headers)
        self.assertEqual(reply.status, status, reply.text)
        self.assertIn(message, reply.json["error"])

    def names(self):
        return [session["name"] for session in self.api("GET", "sessions")]

    def terminal(self, name, cols=80, rows=24):
        terminal = Socket(self, f"sessions/{name}/terminal")
        self.assertEqual(terminal.status, 101)
        terminal.send("size", cols=cols, rows=rows)
        return terminal

    def size(self, name):
        session = self.sessions()[name]
        return session["cols"], session["rows"]

    def mock_world(self):
        """Every public host is played by one mock, which the user's own http_proxy names."""
        harness.require(harness.has_only_loopback(), "it needs a network with only loopback")
        self.env["http_proxy"] = f"http://{Server(self).address}"
