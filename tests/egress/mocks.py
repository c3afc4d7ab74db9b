"""The other ends: a name server, web servers, and an upstream proxy. All are threads."""

import base64
import collections
import hashlib
import http.server
import os
import select
import socket
import socketserver
import ssl
import struct
import subprocess
import threading

Request = collections.namedtuple("Request", "method path headers body")


def background(function, *args):
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread


def certify(folder, names):
    """Makes ca.pem, and site.pem with its key for those names. Returns the server's context."""

    def request(name, *options):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        files = ["-subj", f"/CN=mock {name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(
            [*command.split(), *files, *options], cwd=folder, check=True, capture_output=True
        )

    request("ca", "-addext", "keyUsage=keyCertSign")
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext".split()
    request("site", *signed, "subjectAltName=" + ",".join("DNS:" + name for name in names))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{folder}/site.pem", f"{folder}/site.key")
    return context


class Resolver:
    """`answers` maps a name to a function that gives its addresses. Others get `default`."""

    def __init__(self, default):
        self.default, self.answers, self.asked = default, {}, []
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 53))
        background(self.serve)

    def serve(self):
        while True:
            query, client = self.socket.recvfrom(512)
            labels, at = [], 12
            while query[at]:
                labels.append(query[at + 1 :][: query[at]].decode())
                at += query[at] + 1
            name, addresses = ".".join(labels), []
            if query[at + 2] == 1:
                self.asked.append(name)
                addresses = self.answers.get(name, lambda: [self.default])()
            reply = query[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
            reply += query[12:][: at - 7]
            for address in addresses:
                reply += struct.pack("!3HIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(address)
            self.socket.sendto(reply, client)


def write_frame(opcode, payload, last=True, masked=False):
    size, key = len(payload), os.urandom(4) if masked else b""
    form, short = ("", size) if size < 126 else ("H", 126) if size < 65536 else ("Q", 127)
    head = struct.pack("!BB" + form, last << 7 | opcode, masked << 7 | short, *[size][: len(form)])
    return head + key + apply_mask(payload, key)


def apply_mask(payload, key):
    return bytes(byte ^ key[i % 4] for i, byte in enumerate(payload)) if key else payload


def read_message(file):
    """The opcode and the payload, or None at the end."""
    opcode, message = 0, b""
    while len(head := file.read(2)) == 2:
        size = head[1] & 127
        if size >= 126:
            size = int.from_bytes(file.read(2 if size == 126 else 8), "big")
        key = file.read(4) if head[1] & 128 else b""
        opcode, message = opcode or head[0] & 15, message + apply_mask(file.read(size), key)
        if head[0] & 128:
            return opcode, message
    return None


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def read_body(self):
        if not self.headers["Transfer-Encoding"]:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self):
        if self.path in self.server.raw_pages:
            return self.server.raw_pages[self.path](self)
        self.body = self.read_body()
        self.server.requests.append(Request(self.command, self.path, self.headers, self.body))
        if self.headers["Upgrade"]:
            return self.echo_messages()
        return self.server.pages.get(self.path, self.server.other_page)(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_CONNECT = answer

    def reply(self, body=b"ok", status=200, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def stream(self, pieces):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def echo_messages(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Connection", "Upgrade")
        self.send_header("Upgrade", "websocket")
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest())
        self.send_header("Sec-WebSocket-Accept", accept.decode())
        self.end_headers()
        while message := read_message(self.rfile):
            self.server.messages.append(message[1])
            whoami = message[1] == b"whoami" and self.headers["Authorization"].encode()
            self.wfile.write(write_frame(message[0], whoami or message[1]))
        self.close_connection = True

    def relay(self):
        """As an upstream proxy does."""
        if self.command != "CONNECT":
            return self.reply(b"relayed")
        with socket.create_connection(self.server.behind) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            ends = {self.connection: far, far: self.connection}
            while data := (ready := select.select(ends, [], [])[0][0]).recv(65536):
                ends[ready].sendall(data)
        self.close_connection = True


class Site(socketserver.ThreadingTCPServer):
    """`pages` maps a path to a function of the handler; `raw_pages` read the body themselves."""

    daemon_threads = allow_reuse_address = True
    request_queue_size = 1024

    def __init__(self, address, context=None):
        super().__init__(address, Handler)
        self.context, self.port = context, self.server_address[1]
        self.reset()
        background(self.serve_forever)

    def reset(self):
        self.requests, self.messages, self.pages, self.raw_pages = [], [], {}, {}
        self.other_page, self.connections = Handler.reply, 0

    def finish_request(self, request, client):
        self.connections += 1
        try:
            with self.context.wrap_socket(request, True) if self.context else request as wrapped:
                super().finish_request(wrapped, client)
        except OSError:
            pass
