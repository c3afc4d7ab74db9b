"""Remote servers, on the test's own loopback."""

import http.server
import json
import socket
import ssl
import subprocess
import threading
import urllib.parse

from harness import find, require


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def reply(self, body, kind="text/plain"):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Greeter(Handler):
    """Greets whatever it is asked as, so it also stands for an upstream proxy and all behind it."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, self.headers, body))
        path = urllib.parse.urlsplit(self.path).path
        if path == "/endless":
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"the beginning\n")
            self.close_connection = not self.rfile.read(1)
        elif path.endswith("/messages"):
            usage = {"input_tokens": 1200, "output_tokens": 34}
            self.reply(json.dumps({"type": "message", "usage": usage}), "application/json")
        else:
            self.reply(f"hello from {self.headers['Host']}\n")

    do_POST = do_GET

    def do_CONNECT(self):
        """Leads every tunnel to the server's `behind`."""
        self.server.requests.append((self.path, self.headers, b""))
        self.close_connection = True
        self.send_response(200)
        self.end_headers()
        with socket.create_connection(("127.0.0.1", self.server.behind.port)) as far:
            back = threading.Thread(target=pump, args=(far, self.connection), daemon=True)
            back.start()
            pump(self.connection, far)
            back.join()


def pump(source, sink):
    try:
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        pass


class Server(http.server.ThreadingHTTPServer):
    """With `names` it speaks TLS, under the self-signed `certificate`."""

    def __init__(self, case, handler=Greeter, names=(), behind=None):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.address = f"127.0.0.1:{self.port}"
        self.requests = []
        self.behind = behind
        if names:
            self.secure(case, names)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        case.addCleanup(self.server_close)
        case.addCleanup(self.shutdown)

    def server_bind(self):
        """Without the look-up of its own name."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def handle_error(self, request, address):
        """A client that hangs up is what some tests are about."""

    def secure(self, case, names):
        require(find("openssl"), "openssl is not installed")
        self.certificate, key = f"{case.root}/{self.port}.pem", f"{case.root}/{self.port}.key"
        alternatives = "subjectAltName=" + ",".join(f"DNS:{name}" for name in names)
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        files = ["-keyout", key, "-out", self.certificate]
        subject = ["-subj", "/CN=mock", "-addext", alternatives]
        subprocess.run(command.split() + files + subject, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self.socket = context.wrap_socket(
            self.socket, server_side=True, do_handshake_on_connect=False
        )
