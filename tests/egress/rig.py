"""Plays the server and abx-init for a real abx-egress, in namespaces with only loopback."""

import atexit
import ctypes
import fcntl
import functools
import http.client
import json
import os
import queue
import shutil
import socket
import ssl
import struct
import subprocess
import sys
import tempfile
import types
import unittest

import mocks

sys.path.append(os.path.join(os.path.dirname(os.path.abspath(__file__)), "../e2e"))
import harness  # noqa: E402
from harness import PATIENCE, require, until  # noqa: E402

PROGRAM = os.path.join(os.path.dirname(harness.PROGRAM), "abx-egress")
PUBLIC = "11.0.0.1"  # given to this namespace's loopback, where the mocks listen
KEY, STAND_IN = "real-made-up-key-0123456789abcdef", "stand-in-fedcba9876543210"
KEYS = [{"variable": "API_KEY", "host": "api.example.com", "stand_in": STAND_IN, "value": KEY}]
JSON, INIT_BRIDGE, INIT_DIAL, INIT_LISTENER, INIT_DIALLED = 1, 6, 7, 70, 71
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Key": "a2V5"}


def isolate(folder):
    """Enters new namespaces, in which names are looked up on their own loopback."""
    libc, uid, gid = ctypes.CDLL(None), os.geteuid(), os.getegid()
    user, mount, bind, private_tree = 0x10000000, 0x20000, 0x1000, 0x44000
    if libc.unshare(mount | (user if uid else 0)) != 0:
        return False
    maps = {"setgroups": "deny", "uid_map": f"0 {uid} 1", "gid_map": f"0 {gid} 1"} if uid else {}
    try:
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    except OSError:
        return False
    if libc.mount(None, b"/", None, private_tree, None) != 0 or not harness.leave_network():
        return False
    files = {"resolv.conf": "nameserver 127.0.0.1", "nsswitch.conf": "hosts: files dns"}
    for name, text in files.items():
        with open(f"{folder}/{name}", "w") as file:
            print(text, file=file)
        if libc.mount(file.name.encode(), f"/etc/{name}".encode(), None, bind, None) != 0:
            return False
    with socket.socket() as control:
        address = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(PUBLIC))
        fcntl.ioctl(control, 0x8916, address)  # SIOCSIFADDR
    return True


@functools.lru_cache
def world():
    """What all tests share, or None where there are no namespaces to be had."""
    folder = tempfile.mkdtemp(prefix="abx-egress-")
    atexit.register(shutil.rmtree, folder)
    if not isolate(folder):
        return None
    context = mocks.certify(folder, ["example.com", "*.example.com", "localhost"])
    return types.SimpleNamespace(
        folder=folder,
        ca=f"{folder}/ca.pem",
        context=context,
        dns=mocks.Resolver(PUBLIC),
        http=mocks.Site((PUBLIC, 80)),
        https=mocks.Site((PUBLIC, 443), context),
        local=mocks.Site(("127.0.0.1", 80)),
        local_tls=mocks.Site(("127.0.0.1", 0), context),
    )


def frame(kind, payload=b""):
    return struct.pack("<IB", len(payload), kind) + payload


def read_frame(connection):
    header = connection.recv(5, socket.MSG_WAITALL)
    if len(header) < 5:
        return None
    size, kind = struct.unpack("<IB", header)
    return kind, connection.recv(size, socket.MSG_WAITALL) if size else b""


class Proxy:
    def __init__(self, folder):
        self.folder, self.state, self.replies = folder, {}, queue.Queue()
        self.events = []
        self.init, theirs = socket.socketpair()
        with theirs, socket.socket(socket.AF_UNIX) as door, open(f"{folder}/log", "a") as log:
            door.bind(f"{folder}/control")
            door.listen()
            fds = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (door, theirs)]
            moves = [(os.POSIX_SPAWN_DUP2, *move) for move in zip([log.fileno(), *fds], (2, 3, 4))]
            self.pid = os.posix_spawn(PROGRAM, [PROGRAM], {}, file_actions=moves)
        for fd in fds:
            os.close(fd)
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
        self.address = self.listener.getsockname()
        self.url = "http://%s:%d" % self.address
        self.attach()

    def attach(self):
        self.control = socket.socket(socket.AF_UNIX)
        self.control.connect(f"{self.folder}/control")
        self.reader = mocks.background(self.read, self.control)

    def read(self, control):
        with control:
            while got := read_frame(control):
                message = json.loads(got[1])
                if "id" in message:
                    self.replies.put(message)
                elif message["event"] == "state":
                    self.state = message
                else:
                    self.events.append(message)

    def call(self, op, **fields):
        self.control.sendall(frame(JSON, json.dumps({"op": op, "id": 1, **fields}).encode()))
        return self.replies.get(timeout=PATIENCE)

    def start(self, **settings):
        self.started = self.call("start", **{"version": 1, "session": "test", **settings})
        assert "error" not in self.started, self.started
        assert read_frame(self.init) == (INIT_BRIDGE, b"")
        socket.send_fds(self.init, [frame(INIT_LISTENER)], [self.listener.fileno()])
        self.ca = f"{self.folder}/session.pem"
        with open(self.ca, "w") as file:
            file.write(self.started["ca"])

    def end(self):
        """As when the sandbox goes. Returns the exit code."""
        self.init.close()
        self.listener.close()
        if self.pid:
            self.code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self.pid = None
        self.reader.join()
        return self.code

    def log(self):
        with open(f"{self.folder}/log") as file:
            return file.read()


def memory_of(pid, measure):
    with open(f"/proc/{pid}/status") as status:
        return 1024 * int(status.read().split(measure + ":")[1].split()[0])


def read_reply(connection, method="GET"):
    reply = http.client.HTTPResponse(connection, method=method)
    reply.begin()
    reply.body = b"" if reply.status == 101 or method == "CONNECT" else reply.read()
    return reply


def compose(target, host, headers=(), body=None, method=None):
    headers = {"Host": host, **({"Content-Length": len(body)} if body else {}), **dict(headers)}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    method = method or ("GET" if body is None else "POST")
    return f"{method} {target} HTTP/1.1\r\n{lines}\r\n".encode() + (body or b"")


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except (ConnectionError, ssl.SSLError):
        return True


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        require(harness.find("openssl") and harness.find("curl"), "openssl or curl is missing")
        require(world(), "no network and mount namespaces can be made")
        vars(self).update(vars(world()))
        for site in self.http, self.https, self.local, self.local_tls:
            site.reset()
        self.dns.answers, self.dns.asked = {}, []

    def launch(self, code=0):
        self.root = tempfile.mkdtemp(dir=self.folder)
        proxy = self.proxy = Proxy(self.root)
        self.addCleanup(lambda: self.assertEqual(proxy.end(), code, proxy.log()))

    def start(self, default="deny", allow=("*.example.com",), policy=(), **settings):
        self.launch()
        policy = {"default": default, "allow": list(allow), **dict(policy)}
        self.proxy.start(policy=policy, **{"ca_files": [self.ca], **settings})

    def ok(self, op, **fields):
        reply = self.proxy.call(op, **fields)
        self.assertNotIn("error", reply)
        return reply

    def hosts(self):
        return {host["host"]: host for host in self.ok("hosts")["hosts"]}

    def expect(self, name, value):
        until(lambda: self.proxy.state.get(name) == value, lambda: f"{value}: {self.proxy.state}")

    def question(self, waiting=1):
        def find():
            return [q for q in self.proxy.state["questions"] if q["waiting"] == waiting]

        return until(find, lambda: f"{waiting} waiting in {self.proxy.state}")[0]

    def answer(self, word, waiting=1):
        self.ok("answer", question=self.question(waiting)["id"], answer=word)
        self.expect("questions", [])

    def send(self, data=b"", address=None):
        connection = socket.create_connection(address or self.proxy.address, PATIENCE)
        self.addCleanup(connection.close)
        connection.sendall(data)
        return connection

    def connect(self, authority):
        return self.send(f"CONNECT {authority} HTTP/1.1\r\n\r\n".encode())

    def tunnel(self, authority):
        connection = self.connect(authority)
        reply = read_reply(connection, "CONNECT")
        self.assertEqual(reply.status, 200, reply.reason)
        return connection

    def tls(self, host, ca, name=None, port=443):
        """`ca` tells whether the tunnel is expected to be intercepted."""
        context = ssl.create_default_context(cafile=ca)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        connection = context.wrap_socket(
            self.tunnel(f"{host}:{port}"), False, True, True, name or host
        )
        self.addCleanup(connection.close)
        return connection

    def post(self, path="/", headers=(), body=None, host="api.example.com"):
        """Sends to an intercepted host, and returns the connection."""
        connection = self.tls(host, self.proxy.ca)
        connection.sendall(compose(path, host, headers, body))
        return connection

    def api(self, *args, **options):
        return read_reply(self.post(*args, **options))

    def get(self, host, path="/", **options):
        return read_reply(self.send(compose(f"http://{host}{path}", host, **options)))

    def refused(self, reply, status, words):
        self.assertEqual(reply.status, status, reply.reason)
        self.assertIn(words, reply.reason)

    def run_tool(self, *command, check=True, **options):
        env = {"PATH": harness.SYSTEM_PATH, "HOME": self.root, "GIT_CONFIG_NOSYSTEM": "1"}
        env.update(http_proxy=self.proxy.url, https_proxy=self.proxy.url)
        env.update(CURL_CA_BUNDLE=self.proxy.ca, GIT_SSL_CAINFO=self.proxy.ca)
        result = subprocess.run(
            command, env=env, cwd=self.root, capture_output=True, timeout=PATIENCE, **options
        )
        self.assertFalse(check and result.returncode, result.stderr)
        return result

    def curl(self, *args, **options):
        return self.run_tool("curl", "-sS", *args, **options).stdout


main = harness.main
