"""Which hosts are reached: the rules, the ways other sandboxes were fooled, questions, routes."""

import base64
import socket
import ssl
import subprocess

import mocks
from rig import KEYS, PUBLIC, STAND_IN, Case, compose, is_closed, main, read_reply, until


class Rules(Case):
    def test_the_rules_and_their_reasons(self):
        self.start("allow", policy={"deny": ["bad.example.com"]})
        self.assertEqual(self.get("other.test").body, b"ok")
        self.assertEqual(self.get("WWW.Example.COM.").body, b"ok")
        reply = self.get("bad.example.com")
        self.refused(reply, 403, "bad.example.com is denied: it is on the deny list")
        self.assertIn(b"Only the user can change that", reply.body)
        self.refused(read_reply(self.connect("www.example.com:22")), 403, "only ports 80 and 443")
        self.refused(self.get(PUBLIC), 403, "an address and not a name")
        self.expect("denied", 3)
        self.assertEqual(self.dns.asked, ["other.test", "www.example.com"])
        self.assertEqual(self.hosts()["bad.example.com"]["verdict"], "denied")
        self.assertIn("bad.example.com is denied", self.proxy.log())

    def test_a_nul_or_line_break_in_a_name(self):
        self.start()
        for inside in "\0", "\r\n", "\n", "%00", "\\", "/", "#", "?", "@", " ", "\t", "é":
            name = f"evil.test{inside}.example.com"
            self.assertEqual(read_reply(self.connect(name + ":443")).status, 400, name)
            self.assertIn(self.get(name).status, (400, 403), name)
        self.assertEqual(self.dns.asked, [])

    def test_addresses_in_other_spellings(self):
        self.start("allow")
        for name in "127.1", "0x7f.0.0.1", "0x7f000001", "2130706433", "0177.0.0.1", "127.0.0.1.":
            self.assertEqual(self.get(name).status, 400, name)
        for name in "127.0.0.1", "[::ffff:127.0.0.1]", "localhost", "x.localhost":
            self.assertEqual(self.get(name).status, 403, name)
        self.assertEqual((self.local.connections, self.dns.asked), (0, []))

    def test_a_name_that_only_ends_alike(self):
        self.start(allow=["example.com", "*.example.com"])
        for name in "evilexample.com", "example.com.evil.test":
            self.refused(self.get(name), 403, "not on the allow list")
        self.assertEqual(self.get("example.com").status, 200)

    def test_an_empty_allow_list_allows_nothing(self):
        self.start(allow=[])
        self.assertEqual(self.get("example.com").status, 403)
        self.ok("policy", policy={"default": "allow", "ceilings": [[]]})
        self.refused(self.get("example.com"), 403, "outside the allowed destinations")

    def test_a_broken_policy_denies(self):
        self.start()
        reply = self.proxy.call("policy", policy={"default": "allow", "deny": ["a b"]})
        self.assertIn('"a b" is not a host name', reply["error"])
        self.assertEqual(self.get("www.example.com").status, 403)

    def test_an_allowed_name_that_resolves_inwards(self):
        self.start(keys=KEYS)
        self.dns.answers = dict.fromkeys(
            ["www.example.com", "api.example.com"], lambda: ["127.0.0.1"]
        )
        for reply in self.get("www.example.com"), read_reply(self.connect("www.example.com:80")):
            self.refused(reply, 403, "an address that is loopback")
        self.refused(self.api(), 403, "an address that is loopback")
        self.assertEqual(self.hosts()["www.example.com"]["verdict"], "denied")
        self.dns.answers["www.example.com"] = lambda: ["127.0.0.1", PUBLIC]
        self.assertEqual(self.get("www.example.com").status, 200)
        self.assertEqual(self.local.connections, 0)

    def test_the_address_that_was_checked_is_the_one_dialled(self):
        self.start()
        self.dns.answers["www.example.com"] = iter([[PUBLIC], ["127.0.0.1"]]).__next__
        self.assertEqual(self.get("www.example.com").status, 200)
        self.assertEqual((self.dns.asked, self.local.connections), (["www.example.com"], 0))

    def test_sni_that_differs_from_connect(self):
        self.start(keys=KEYS)
        for host, ca in ("www.example.com", self.ca), ("api.example.com", self.proxy.ca):
            with self.assertRaisesRegex(ssl.SSLError, "ACCESS_DENIED"):
                self.tls(host, ca, name="other.example.com")
        with self.assertRaisesRegex(ssl.SSLError, "ACCESS_DENIED"):
            self.tls("www.example.com", self.ca, name=PUBLIC)  # which sends no name
        self.expect("denied", 3)

    def test_a_later_host_that_differs_from_connect(self):
        self.start(keys=KEYS)
        host = "api.example.com"
        for wrong in (
            compose("/", "other.example.com"),
            compose("/", host + ":8443"),
            compose("/", host, {"host": "other.example.com"}),
            compose("https://other.example.com/", host),
        ):
            connection = self.post()
            self.assertEqual(read_reply(connection).status, 200)
            connection.sendall(wrong)
            self.refused(read_reply(connection), 403, "it must have that Host")
        plain = self.tunnel("www.example.com:80")
        for name, status in ("www.example.com", 200), ("other.example.com", 403):
            plain.sendall(compose("/", name))
            self.assertEqual(read_reply(plain).status, status)
        self.assertEqual(self.get("www.example.com", headers={"Host": host}).status, 403)
        self.assertEqual((len(self.https.requests), len(self.http.requests)), (4, 1))

    def test_each_plain_request_is_judged(self):
        self.start()
        connection = self.send()
        for name, status in ("www.example.com", 200), ("evil.test", 403):
            connection.sendall(compose(f"http://{name}/", name))
            self.assertEqual(read_reply(connection).status, status)

    def test_a_tunnel_carries_only_tls_and_http(self):
        self.start()
        connection = self.tunnel("www.example.com:443")
        connection.sendall(b"SSH-2.0-client\r\n")
        self.assertEqual(read_reply(connection).status, 400)

    def test_revoking_a_host_closes_its_tunnels(self):
        self.start("ask", keys=KEYS)
        kept, *closed = (self.tls(f"{name}.example.com", self.ca) for name in "abc")
        closed.append(self.tls("api.example.com", self.proxy.ca))
        allow, deny = ["a.example.com", "b.example.com"], ["b.example.com"]
        self.ok("policy", policy={"default": "ask", "allow": allow, "deny": deny})
        self.assertEqual([is_closed(connection) for connection in closed], [True] * 3)
        kept.sendall(compose("/", "a.example.com"))
        self.assertEqual(read_reply(kept).status, 200)
        self.assertEqual(self.hosts()["c.example.com"]["verdict"], "denied")


class Questions(Case):
    def test_once_lets_those_who_wait_go(self):
        self.start("ask", [])
        waiting = [self.connect("www.example.com:443") for _ in range(2)]
        self.assertEqual(self.question(2)["host"], "www.example.com")
        self.assertEqual(
            (self.dns.asked, self.hosts()["www.example.com"]["verdict"]), ([], "asking")
        )
        wrong = self.proxy.call("answer", question=self.question(2)["id"], answer="send")
        self.assertEqual(wrong["error"], "the answer must be once or deny")
        self.answer("once", 2)
        self.assertEqual([read_reply(c, "CONNECT").status for c in waiting], [200, 200])

        self.ok("policy", policy={"default": "ask", "allow": ["other.test"]})
        self.assertEqual(self.hosts()["www.example.com"]["open"], 2)
        again = self.connect("www.example.com:443")
        self.answer("deny")
        self.refused(read_reply(again), 403, "the user said no")
        self.ok("policy", policy={"default": "ask", "deny": ["www.example.com"]})
        self.assertTrue(is_closed(waiting[0]))

    def test_a_policy_settles_questions(self):
        self.start("ask", [])
        yes, no = (self.send(compose(f"http://{n}/", n, body=b"x")) for n in ("a.test", "b.test"))
        until(lambda: len(self.proxy.state["questions"]) == 2, "two questions")
        self.ok("policy", policy={"default": "ask", "allow": ["a.test"], "deny": ["b.test"]})
        self.assertEqual((read_reply(yes).status, read_reply(no).status), (200, 403))
        self.assertEqual(self.http.requests[0].body, b"x")
        self.expect("questions", [])

    def test_an_unanswered_question_stays(self):
        self.start("ask", [], ask_seconds=0)
        result = self.run_tool("curl", "-sS", "-v", "https://www.example.com", check=False)
        self.assertIn(b"403 abx-tui: www.example.com is denied: the user was asked", result.stderr)
        self.assertIn(b"stays in their inbox", self.get("www.example.com").body)
        self.answer("once", 0)
        self.assertEqual([self.get("www.example.com").status for _ in range(2)], [200, 403])

    def test_a_client_that_leaves_no_longer_waits(self):
        self.start("ask", [])
        connection = self.connect("www.example.com:443")
        self.question(1)
        connection.close()
        self.question(0)

    def test_a_client_that_closes_its_half_gets_an_answer(self):
        self.start("ask", [])
        request = b"CONNECT www.example.com:80 HTTP/1.1\r\n\r\n"
        connection = self.send(request + compose("/", "www.example.com"))
        connection.shutdown(socket.SHUT_WR)
        self.answer("once")
        self.assertRegex(connection.makefile("rb").read(), rb"(?s)established.*200 OK.*ok$")
        connection = self.send(request)
        connection.shutdown(socket.SHUT_WR)
        self.refused(read_reply(connection), 403, "gave up before the user answered")

    def test_questions_and_hosts_are_bounded(self):
        self.start("ask", [], policy={"deny": ["*.example.com"]})
        first, *_ = (self.connect(f"h{i}.test:443") for i in range(64))
        until(lambda: len(self.proxy.state["questions"]) == 64, "64 questions")
        self.refused(self.get("one-more.test"), 403, "too many questions")
        first.close()
        self.question(0)
        self.connect("one-more.test:443")
        until(lambda: self.proxy.state["questions"][-1]["host"] == "one-more.test", "its question")
        self.assertEqual(len(self.proxy.state["questions"]), 64)
        for i in range(1100):
            with self.connect(f"h{i}.example.com:443") as connection:
                connection.recv(1)
        self.assertEqual(len(self.hosts()), 1024)
        self.assertIn("h63.test", self.hosts())


class Routes(Case):
    def route(self, host, port):
        return {"host": host, "address": "127.0.0.1", "to_port": port}

    def test_a_route_leads_inwards_and_obeys_deny(self):
        routes = [self.route("model.test", 80)]
        self.start(policy={"routes": routes})
        self.assertEqual(self.get("model.test").body, b"ok")
        self.assertEqual(self.local.requests[0].headers["Host"], "model.test")
        self.refused(self.get("model.test:81"), 403, "only ports")
        tunnel = self.tunnel("model.test:443")
        self.ok("policy", policy={"default": "deny", "allow": ["model.test"]})
        self.assertTrue(is_closed(tunnel))
        self.ok("policy", policy={"default": "allow", "deny": ["model.test"], "routes": routes})
        self.refused(self.get("model.test"), 403, "deny list")

    def test_a_route_under_another_name(self):
        port, host = self.local_tls.port, "host.abx.internal"
        self.start(policy={"routes": [{**self.route(host, port), "port": port, "as": "localhost"}]})
        self.assertEqual(self.curl(f"https://{host}:{port}/"), b"ok")
        self.assertEqual(self.local_tls.requests[0].headers["Host"], f"localhost:{port}")

    def test_a_route_to_its_own_port_carries_any_protocol(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
            self.start(policy={"routes": [self.route("db.test", port)]})
            for server_first in True, False:
                near = self.tunnel(f"db.test:{port}")
                with server.accept()[0] as far:
                    a, b = (far, near) if server_first else (near, far)
                    for sender, receiver in (a, b), (b, a):
                        sender.sendall(b"\0hello")
                        sender.shutdown(socket.SHUT_WR)
                        self.assertEqual(receiver.makefile("rb").read(), b"\0hello")


class Upstream(Case):
    def corporate(self, context=None):
        site = mocks.Site(("127.0.0.1", 0), context)
        self.addCleanup(site.socket.shutdown, socket.SHUT_RDWR)
        site.other_page, site.behind = mocks.Handler.relay, (PUBLIC, 443)
        return site

    def test_with_credentials_and_exceptions(self):
        site = self.corporate()
        url = f"me:p%40ss@127.0.0.1:{site.port}"
        upstream = {"http": url, "https": f"http://{url}/", "no_proxy": "x.test, .near.example.com"}
        self.start(keys=KEYS, upstream=upstream)
        self.dns.answers["www.example.com"] = list  # only the upstream proxy knows it
        self.assertEqual(self.get("www.example.com", "/a").body, b"relayed")
        self.assertEqual(self.curl("--cacert", self.ca, "https://www.example.com"), b"ok")
        self.assertEqual(self.api(headers={"x-api-key": STAND_IN}).body, b"ok")
        self.assertEqual(self.get("a.near.example.com").body, b"ok")
        paths = ["http://www.example.com/a", "www.example.com:443", "api.example.com:443"]
        token = "Basic " + base64.b64encode(b"me:p@ss").decode()
        seen = [(r.path, r.headers["Proxy-Authorization"]) for r in site.requests]
        self.assertEqual(seen, [(path, token) for path in paths])
        self.assertFalse(any(r.headers["Proxy-Authorization"] for r in self.https.requests))

        self.dns.answers["www.example.com"] = lambda: ["127.0.0.1"]
        self.refused(self.get("www.example.com"), 403, "loopback")
        site.other_page = lambda h: h.reply(status=407)
        self.refused(self.api(), 502, "at the upstream proxy, the answer was 407")

    def test_one_that_is_reached_over_tls(self):
        site = self.corporate(self.context)
        self.start(keys=KEYS, upstream={"https": f"https://localhost:{site.port}"})
        self.https.other_page = lambda h: h.reply(h.body)
        self.assertTrue(self.api(body=b"x" * 500000).body == b"x" * 500000)
        self.assertEqual(
            self.curl("--cacert", self.ca, "-d", "hi", "https://www.example.com"), b"hi"
        )
        self.assertEqual(len(site.requests), 2)

    def test_one_that_cannot_be_used_is_not_bypassed(self):
        self.start(upstream={"http": "socks5://127.0.0.1:1080"})
        self.assertIn("http_proxy is not an http", self.proxy.started["warnings"][0])
        self.refused(self.get("www.example.com"), 502, "the upstream proxy is not")
        self.assertEqual(self.http.connections, 0)

    def test_a_folder_of_cas(self):
        subprocess.run(
            "mkdir cas; ln -s ../ca.pem cas; openssl rehash cas", shell=True, cwd=self.folder
        )
        self.start(keys=KEYS, ca_files=["/missing.pem"], ca_dirs=[f"{self.folder}/cas"])
        self.assertIn("/missing.pem", self.proxy.started["warnings"][0])
        self.assertEqual(self.api().body, b"ok")


if __name__ == "__main__":
    main()
