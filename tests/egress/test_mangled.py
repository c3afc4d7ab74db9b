"""Seeded: damaged requests and replies, connections that break off, and policies that change.

The proxy must live through it, give no real key away, and be left with no connection open.
"""

import concurrent.futures
import glob
import gzip
import itertools
import os
import random
import socket
import struct

import mocks
from rig import KEY, KEYS, STAND_IN, UPGRADE, Case, compose, main, until

ROUNDS = int(os.environ.get("ABX_TESTS_ROUNDS", 300))
TOKEN = b'{"text": "ghp_' + b"Zq8xK2mP0vLr" * 3 + b'"}'
SPLINTERS = [b"\r\n", b"\n", b"\0", b" ", b":", b"%", b"?", b"0", b"f" * 17, b"\x16\x03\x01"]
CHUNKED = b"3;x=y\r\nabc\r\n0\r\nTrailer: %s\r\n\r\n"
PUSH = b"0076%s %s refs/heads/main\0 report-status0000PACK" % (b"0" * 40, b"1" * 40)


def mangle(dice, data):
    for _ in range(dice.choice([0, 0, 1, 1, 2, 5])):
        at = dice.randrange(len(data) + 1)
        new = dice.choice([b"", dice.randbytes(1), dice.choice(SPLINTERS), data[at:][:40] * 2])
        data = data[:at] + new + data[at:][dice.choice([0, 1, 9]) :]
    return data


def make_request(dice, prefix, host):
    frames = mocks.write_frame(1, TOKEN, False, True) + mocks.write_frame(0, b"x", True, True)
    method, path, headers, body, after = dice.choice(
        [
            ("GET", f"/?key={STAND_IN}", {}, None, b""),
            ("HEAD", "/", {"Connection": "close"}, None, b""),
            ("POST", "/v1/messages", {"Expect": "100-continue"}, TOKEN, b""),
            ("POST", "/", {"Content-Encoding": "gzip"}, gzip.compress(TOKEN, mtime=0), b""),
            ("PUT", "/", {"Transfer-Encoding": "chunked"}, b"", CHUNKED % b"x"),
            ("POST", "/git-receive-pack", {}, PUSH, b""),
            ("GET", "/", UPGRADE, None, frames),
        ]
    )
    headers = {"X-Api-Key": STAND_IN, **headers}
    return mangle(dice, compose(prefix + path, host, headers, body, method) + after)


class Echoes(dict):
    """Every path's page. It sends the key back, whole, in a reply that is otherwise damaged."""

    seeds = itertools.count()

    def __contains__(self, path):
        return True

    def __missing__(self, path):
        return self.page

    def page(self, handler):
        dice, key = random.Random(next(self.seeds)), KEY.encode()
        head, body = dice.choice(
            [
                (b"200 OK\r\nContent-Length: %d" % len(key), key),
                (b"200 OK\r\nTransfer-Encoding: chunked", CHUNKED % key),
                (b"200 OK\r\nContent-Encoding: gzip", gzip.compress(key, mtime=0)),
                (b"103 Hints\r\n\r\nHTTP/1.1 204 None", b""),
            ]
        )
        if handler.headers["Upgrade"]:
            head, body = b"101 OK\r\nUpgrade: websocket", mocks.write_frame(1, key)
        key_is_known = KEY in str(handler.headers)
        reply = mangle(dice, b"HTTP/1.1 " + head) + b"\r\n\r\n" + (body if key_is_known else b"")
        handler.wfile.write(reply)
        handler.close_connection = dice.random() < 0.7


class Mangled(Case):
    def visit(self, seed):
        dice, got, connection = random.Random(seed), b"", None
        host = dice.choice(["api.example.com", "api.example.com", "www.example.com", "ask.test"])
        way = dice.choice(["http://", "https://", "tunnel", "tls"])
        try:
            if way == "tls":
                connection = self.tls("api.example.com", self.proxy.ca)
            else:
                connection = self.send()
            if way == "tunnel":
                connection.sendall(mangle(dice, compose(f"{host}:80", host, method="CONNECT")))
            for _ in range(dice.randint(1, 3)):
                data = make_request(dice, way + host if "/" in way else "", host)
                cut = dice.randrange(len(data) + 1)
                connection.sendall(data[:cut])
                connection.sendall(data[cut:])
            if dice.random() < 0.2:
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            else:
                connection.settimeout(0.1)
                while piece := connection.recv(65536):
                    got += piece
        except (OSError, AssertionError):
            pass  # refused, or closed by a new policy
        if connection:
            connection.close()
        return got

    def test_nothing_breaks_it(self):
        policy = {"default": "ask", "allow": ["*.example.com"]}
        self.start(
            **policy,
            keys=KEYS,
            ask_seconds=0,
            model_hosts=["api.example.com"],
            dlp={"action": "redact"},
            protected_branches=["main"],
            git_hosts=["*.example.com"],
            audit={"directory": f"{self.folder}/mangled"},
        )
        self.http.raw_pages = self.https.raw_pages = Echoes()
        replies = []
        with concurrent.futures.ThreadPoolExecutor(16) as pool:
            for reply in pool.map(self.visit, range(ROUNDS)):
                replies.append(reply)
                if len(replies) % 50 == 0:
                    self.ok("policy", policy={"default": "deny"})
                    self.ok("policy", policy=policy)
        self.assertEqual([seed for seed, got in enumerate(replies) if KEY.encode() in got], [])
        self.https.reset()
        self.https.other_page = lambda h: h.reply(h.headers["X-Api-Key"].encode())
        self.assertEqual(self.api(headers={"X-Api-Key": STAND_IN}).body, b"*" * len(KEY))
        self.ok("policy", policy={"default": "deny"})
        until(lambda: not any(host["open"] for host in self.hosts().values()), self.hosts)
        self.assertEqual(self.proxy.end(), 0)
        for path in glob.glob(self.proxy.started["audit"] + "/*"):
            with open(path, "rb") as file:
                self.assertNotIn(KEY.encode(), file.read(), path)


if __name__ == "__main__":
    main()
