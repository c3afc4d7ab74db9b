"""HTTP, tunnels and WebSockets pass whole, at once, and only as fast as they are read."""

import os
import queue
import socket
import threading

import mocks
from rig import KEYS, PATIENCE, UPGRADE, Case, compose, is_closed, main, read_reply, until


class Flood:
    """A chunked body that ends soon after the connection has stopped taking it."""

    def __init__(self):
        self.sent, self.stalled = bytearray(), threading.Event()

    def pour(self, connection):
        connection.settimeout(0.1)
        while not self.stalled.is_set():
            assert len(self.sent) < 256 << 20, "nothing holds it back"
            block = os.urandom(1 << 20)
            self.sent += block
            rest = memoryview(b"%x\r\n%s\r\n" % (len(block), block))
            while rest:
                try:
                    rest = rest[connection.send(rest[:16384]) :]
                except socket.timeout:
                    connection.settimeout(PATIENCE)
                    self.stalled.set()
        connection.sendall(b"0\r\n\r\n")


class Traffic(Case):
    def setUp(self):
        super().setUp()
        self.start(keys=KEYS)

    def ways(self):
        """Intercepted, tunnelled and plain: the connection, its host, a prefix, and the site."""
        yield self.tls("api.example.com", self.proxy.ca), "api.example.com", "", self.https
        yield self.tls("www.example.com", self.ca), "www.example.com", "", self.https
        yield self.tunnel("www.example.com:80"), "www.example.com", "", self.http
        yield self.send(), "www.example.com", "http://www.example.com", self.http

    def test_curl_uploads_and_downloads_every_way(self):
        data = os.urandom(3 << 20)
        self.http.other_page = self.https.other_page = lambda h: h.reply(h.body)
        for url in "https://api.example.com", "http://www.example.com":
            for options in [], ["-H", "Transfer-Encoding: chunked"], ["--http1.0"]:
                got = self.curl("--data-binary", "@-", *options, url, input=data)
                self.assertTrue(got == data, (url, options, got[:200]))
        got = self.curl("--cacert", self.ca, "-T", "-", "https://www.example.com/", input=data)
        self.assertTrue(got == data)
        host = self.hosts()["api.example.com"]
        self.assertEqual((host["verdict"], host["requests"]), ("allowed", 3))
        self.assertGreater(min(host["sent"], host["received"]), 3 * len(data))

    def test_connections_are_kept_and_requests_may_be_pipelined(self):
        for connection, host, prefix, site in self.ways():
            site.other_page = lambda h: h.reply(f"<{h.path}>".encode())
            before = site.connections
            connection.sendall(b"".join(compose(f"{prefix}/{i}", host) for i in range(50)))
            got = b""
            while b"</49>" not in got:
                got += connection.recv(65536) or self.fail(got)
            self.assertEqual(got.count(b"200 OK"), 50)
            self.assertLessEqual(site.connections, before + 1)

    def test_replies_without_a_body_or_a_length(self):
        def raw(data, close=False):
            return lambda h: (h.wfile.write(data), setattr(h, "close_connection", close))

        self.https.pages = {
            "/304": raw(b"HTTP/1.1 304\r\nContent-Length: 9\r\nEmpty:\r\nLast: x \r\n\r\n"),
            "/103": raw(b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 204 None\r\n\r\n"),
            "/eof": raw(b"HTTP/1.0 200 OK\r\n\r\nto the end", True),
        }
        connection = self.tls("api.example.com", self.proxy.ca)

        def ask(path, method="GET"):
            connection.sendall(compose(path, "api.example.com", method=method))
            return read_reply(connection, method)

        self.assertEqual(ask("/", "HEAD").headers["Content-Length"], "2")
        reply = ask("/304")
        self.assertEqual(
            (reply.status, reply.headers["Empty"], reply.headers["Last"]), (304, "", "x")
        )
        self.assertEqual(ask("/103").status, 204)
        self.assertEqual(ask("/eof").body, b"to the end")
        self.assertEqual(ask("/").body, b"ok")

    def test_a_reply_that_is_cut_short_is_seen_to_be(self):
        def page(handler):
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n")
            handler.close_connection = True

        self.https.other_page = page
        result = self.run_tool("curl", "-sS", "https://api.example.com", check=False)
        self.assertEqual((result.returncode, result.stdout), (18, b"ab"))

    def test_each_piece_arrives_before_the_next_is_sent(self):
        for connection, host, prefix, site in self.ways():
            pieces = queue.Queue()
            site.other_page = lambda h, pieces=pieces: h.stream(iter(pieces.get, None))
            connection.sendall(compose(prefix + "/", host))
            # The second ends as the real key begins.
            for piece in b"data: one\n\n", b"for real", b"x":
                pieces.put(piece)
                got = b""
                while piece not in got:
                    got += connection.recv(4096) or self.fail(got)
            pieces.put(None)

    def test_a_slow_reader_holds_the_sender_back(self):
        for connection, host, prefix, site in self.ways():
            flood = Flood()

            def page(handler, flood=flood):
                handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
                flood.pour(handler.connection)

            site.other_page = page
            connection.sendall(compose(prefix + "/", host))
            self.assertTrue(flood.stalled.wait(PATIENCE))
            self.assertTrue(read_reply(connection).body == flood.sent)

    def test_a_slow_server_holds_the_client_back(self):
        for connection, host, prefix, site in self.ways():
            flood = Flood()

            def page(handler, flood=flood):
                flood.stalled.wait()
                handler.reply(b"%d" % (handler.read_body() == flood.sent))

            site.raw_pages["/"] = page
            connection.sendall(compose(prefix + "/", host, {"Transfer-Encoding": "chunked"}, b""))
            flood.pour(connection)
            self.assertEqual(read_reply(connection).body, b"1")

    def test_an_early_answer_reaches_a_client_that_is_still_sending(self):
        self.https.raw_pages["/"] = lambda h: h.reply(b"too big", 413)
        connection = self.post("/", {"Content-Length": 1 << 30}, b"x" * 1000)
        self.assertEqual(read_reply(connection).body, b"too big")

    def test_the_server_is_dropped_when_the_client_leaves(self):
        ended = threading.Event()
        self.https.other_page = lambda h: (h.rfile.read(1), ended.set())
        connection = self.post()
        until(lambda: self.https.requests, "the request")
        connection.close()
        self.assertTrue(ended.wait(PATIENCE))
        self.assertEqual(self.hosts()["api.example.com"]["open"], 0)

    def test_a_plain_client_may_ask_for_https_and_close_its_half(self):
        connection = self.send(compose("https://www.example.com?q", "www.example.com"))
        connection.shutdown(socket.SHUT_WR)
        self.assertEqual(read_reply(connection).body, b"ok")
        self.assertEqual(self.https.requests[0].path, "/?q")

    def test_headers_for_the_proxy_go_no_further(self):
        local = {"Proxy-Authorization": "x", "Connection": "a, upgrade", "A": 1, "Upgrade": "h2c"}
        self.assertEqual(self.get("www.example.com", headers={**local, "B": 2}).body, b"ok")
        self.assertEqual(self.http.requests[0].headers.keys(), ["Host", "B"])

    def test_a_missing_host_is_supplied(self):
        for connection, host, prefix, site in list(self.ways())[2:]:
            connection.sendall(f"GET {prefix}/ HTTP/1.1\r\n\r\n".encode())
            self.assertEqual(read_reply(connection).body, b"ok")
            self.assertEqual(site.requests[-1].headers["Host"], host)

    def test_websockets_every_way(self):
        big = os.urandom(300000)
        for connection, host, prefix, _ in self.ways():
            connection.sendall(compose(prefix + "/", host, UPGRADE))
            self.assertEqual(read_reply(connection).status, 101)
            file = connection.makefile("rb")
            for opcode, payload in (1, b"hello"), (9, b"ping"), (1, b""), (2, big):
                connection.sendall(mocks.write_frame(opcode, payload, masked=True))
                self.assertTrue(mocks.read_message(file) == (opcode, payload))
            parts = mocks.write_frame(1, b"ab", False, True) + mocks.write_frame(
                0, b"c", True, True
            )
            for byte in parts:
                connection.sendall(bytes([byte]))
            self.assertEqual(mocks.read_message(file), (1, b"abc"))

    def test_what_could_be_read_two_ways_is_refused(self):
        start = b"POST http://www.example.com/ HTTP/1.1\r\nHost: www.example.com\r\n"
        for rest in (
            b"Content-Length: 1\r\nTransfer-Encoding: chunked",
            b"Content-Length: 1\r\nContent-Length: 2",
            b"Content-Length: -1",
            b"Transfer-Encoding: gzip, chunked",
            b"Transfer-Encoding: identity",
            b"Transfer-Encoding : chunked",
            b"A: b\x00c",
            b"A: b\rHost: evil.test",
            b": nameless",
            b"A: " + b"x" * 70000,
            b"A: b\r\n" * 300 + b"A: b",
        ):
            connection = self.send(start + rest + b"\r\n\r\n")
            self.assertEqual(read_reply(connection).status, 400, rest[:50])
            self.assertTrue(is_closed(connection))
        self.refused(read_reply(self.send(compose("/", "www.example.com"))), 400, "absolute URL")
        self.assertEqual(self.http.connections, 0)

    def test_failures_on_the_way_are_explained(self):
        self.dns.answers = {"no.example.com": list, "shut.example.com": lambda: ["11.0.0.2"]}
        self.refused(self.get("no.example.com"), 502, "the name does not resolve")
        self.refused(self.get("shut.example.com"), 502, "Connection refused")
        self.http.other_page = lambda h: h.wfile.write(b"SSH-2.0\r\n")
        self.refused(self.get("www.example.com"), 502, "the reply from www.example.com is no good")
        connection = self.tls("api.example.com", self.proxy.ca)
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self.refused(read_reply(connection), 400, "it is HTTP/2")
        route = {"host": "api.example.com", "address": "127.0.0.1", "to_port": 80}
        self.ok("policy", policy={"default": "deny", "routes": [route]})
        self.refused(self.api(), 502, "it does not speak TLS; try http://")

    def test_the_next_address_is_tried(self):
        self.dns.answers["www.example.com"] = lambda: ["11.0.0.2", self.dns.default]
        self.assertEqual(self.get("www.example.com").body, b"ok")


if __name__ == "__main__":
    main()
