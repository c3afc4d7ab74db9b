"""The API of "abx-tui web", and each thing that it refuses."""

import hashlib
import hmac
import json
import os
import random
import re
import signal
import socket
import subprocess

from site_case import Site, Socket, harness, png
from harness import Case, until
from terminals import Tmux

STRANGER = {"Authorization": None}


class Door(Site, Case):
    def sign_in(self):
        """The headers of a page that has."""
        reply = self.request("GET", f"/?t={self.token}", headers=STRANGER)
        self.assertEqual(reply.status, 303)
        self.cookie = reply.headers["Set-Cookie"]
        key = re.fullmatch("/#key=([0-9a-f]{64})", reply.headers["Location"])[1]
        own = {"Cookie": self.cookie.split(";")[0], "X-Abx-Web": key, "Origin": self.url}
        return {**STRANGER, **own}

    def test_only_a_loopback_address_is_bound(self):
        for address in "0.0.0.0", "::", "192.0.2.1", "::ffff:127.0.0.1", "example.com", "127.1", "":
            self.refused(2, "is not a loopback address", "web", "--bind", address)
        self.refused(2, "--port", "web", "--port", "65536")
        self.refused(2, "is not an origin", "web", "--port", "0", "--origin", "https://a.test/x")
        self.serve("--bind", "127.0.0.2")
        self.assertEqual((self.address.split(":")[0], self.names()), ("127.0.0.2", []))
        self.refused(1, "is in use", "web", "--bind", "127.0.0.2", "--port", str(self.port))

    def test_the_token_is_made_once_and_kept_private(self):
        self.serve()
        first = self.token
        self.assertRegex(first, "^[0-9a-f]{64}$")
        self.assertEqual(os.stat(self.token_path).st_mode & 0o777, 0o600)
        self.assertNotIn(first, self.said)
        self.serve_again()
        self.assertEqual(self.token, first)
        self.write(self.token_path, f"\ufeff {first.upper()} \r\n", 0o600)
        self.serve_again()
        self.api("GET", "sessions", headers={"Authorization": f"bearer {first}"})
        self.write(self.token_path, first, 0o644)
        self.refused(1, "is not yours alone", "web", "--port", "0")
        self.write(self.token_path, first[:-1], 0o600)
        self.refused(1, "64 hexadecimal digits", "web", "--port", "0")

    def test_nothing_but_the_page_is_served_without_the_token(self):
        self.serve()
        self.host("a", "exec sh", "--web")
        reads = "sessions", "sessions/a", "dirs", "options", "nothing"
        changes = "sessions", "sessions/a/answer", "sessions/a/image"
        for method, paths in ("GET", reads), ("POST", changes), ("DELETE", ["sessions/a"]):
            for path in paths:
                self.denied(401, "sign in", method, path, headers=STRANGER)
        for path in "live", "sessions/a/terminal":
            self.assertEqual(Socket(self, path, STRANGER).status, 401)
        other = self.token[:-1] + ("0" if self.token[-1] != "0" else "1")
        for token in other, self.token[:-1], self.token + "0", '""':
            self.denied(401, "", "GET", "sessions", headers={"Authorization": f"Bearer {token}"})
        self.denied(401, "", "GET", f"sessions?t={self.token}", headers=STRANGER)
        self.denied(401, "not the token", "POST", "login", {"token": other}, STRANGER)
        wrong = self.request("GET", f"/?t={other}", headers=STRANGER)
        self.assertEqual((wrong.status, wrong.headers["Set-Cookie"]), (401, None))
        self.assertEqual(self.names(), ["a"])

    def test_the_cookie_alone_only_lists(self):
        self.serve()
        self.host("a", "exec sh", "--web")
        page, other = self.sign_in(), self.sign_in()
        self.assertRegex(self.cookie, f"^abx_web_{self.port}=.*; HttpOnly; SameSite=Strict$")
        self.assertNotIn(self.token, self.cookie)
        for key in "1", other["X-Abx-Web"]:
            thief = {**page, "X-Abx-Web": key}
            self.assertEqual(len(self.api("GET", "sessions", headers=thief)), 1)
            self.denied(401, "without its key", "DELETE", "sessions/a", headers=thief)
            self.denied(401, "without its key", "GET", "dirs", headers=thief)
            self.assertEqual(Socket(self, "sessions/a/terminal", thief).status, 401)
        self.denied(401, "", "GET", "sessions", headers={**page, "Cookie": None})
        tossed = f"abx_web_{self.port}=junk; {other['Cookie']}; {page['Cookie']}"
        self.api("DELETE", "sessions/a", headers={**page, "Cookie": tossed})

    def test_a_sign_in_lasts_until_it_expires_or_the_token_changes(self):
        self.serve()
        page = self.sign_in()
        self.serve_again()
        self.api("GET", "options", headers=page)
        for expiry, status in (1 << 40, 200), (1000, 401):
            claim = f"{expiry}-00"
            mac = hmac.new(self.token.encode(), f"cookie 1 {claim}".encode(), hashlib.sha256)
            made = {**STRANGER, "Cookie": f"abx_web_{self.port}={claim}.{mac.hexdigest()}"}
            self.assertEqual(self.request("GET", "/api/sessions", headers=made).status, status)
        os.remove(self.token_path)
        self.serve_again()
        self.denied(401, "sign in", "GET", "sessions", headers=page)

    def test_signing_out_ends_every_copy_of_that_sign_in_and_no_other(self):
        self.serve()
        self.host("a", "exec cat", "--web")
        page, other = self.sign_in(), self.sign_in()
        copied, kept = (Socket(self, "sessions/a/terminal", each) for each in (page, other))
        self.api("POST", "logout", headers={**page, "X-Abx-Web": "1"})
        self.api("GET", "options", headers=page)
        self.api("POST", "logout", headers=page)
        self.assertEqual(copied.expect("closed")["code"], 4401)
        kept.send("size", cols=80, rows=24)
        kept.send("text", text="still here")
        kept.expect_drawn("still here")
        self.serve_again()
        self.denied(401, "sign in", "GET", "sessions", headers=page)
        self.api("GET", "options", headers=other)

    def test_a_browser_that_signs_in_again_has_only_one_sign_in_to_revoke(self):
        self.serve()
        page = self.sign_in()
        tossed = {**page, "Cookie": f"{page['Cookie']}; abx_web_{self.port}={1 << 40}-00.junk"}
        again = self.request("POST", "/api/login", {"token": self.token}, tossed)
        self.assertEqual(again.json["key"], page["X-Abx-Web"])
        self.assertEqual(again.headers["Set-Cookie"], self.cookie)
        self.api("POST", "logout", headers=page)
        fresh = self.api("POST", "login", {"token": self.token}, page)
        self.assertNotEqual(fresh["key"], page["X-Abx-Web"])

    def test_no_browser_is_let_in_while_the_sign_outs_cannot_be_read(self):
        self.serve()
        page = self.sign_in()
        os.symlink("web-signed-out", f"{self.folder('abx/state')}/web-signed-out")
        self.denied(401, "sign in", "GET", "sessions", headers=page)
        self.denied(409, "cannot look for sign-outs", "POST", "login", {"token": self.token}, page)

    def test_sign_outs_are_kept_until_they_expire_and_up_to_a_limit(self):
        self.serve()
        folder = f"{self.root}/abx/state/web-signed-out"
        stored, page, last = self.sign_in(), self.sign_in(), self.sign_in()
        claims = [re.search("=([^.]+)", each["Cookie"])[1] for each in (stored, page)]
        for claim in claims[0], "1000-00":
            self.write(f"{folder}/{claim}", "")
        self.denied(401, "sign in", "GET", "sessions", headers=stored)
        self.api("POST", "logout", headers=page)
        self.assertCountEqual(os.listdir(folder), claims)
        for number in range(9998):
            os.link(f"{folder}/{claims[0]}", f"{folder}/{1 << 40}-{number}")
        self.denied(409, "a copy of this sign-in still works", "POST", "logout", headers=last)

    def test_host_origin_and_the_custom_header(self):
        self.serve()
        self.host("a", "exec sh", "--web")
        page = self.sign_in()
        for host in (
            "evil.test",
            f"evil.test:{self.port}",
            f"127.0.0.1:{self.port + 1}",
            "localhost",
        ):
            self.denied(403, "the Host is not", "GET", "sessions", headers={"Host": host})
            self.assertEqual(self.request("GET", "/", headers={"Host": host}).status, 403)
        self.api("GET", "sessions", headers={"Host": f"LocalHost:{self.port}"})
        neighbour = f"http://127.0.0.1:{self.port + 1}"
        for origin in (
            "null",
            "http://evil.test",
            neighbour,
            f"https://{self.address}",
            self.url + "0",
        ):
            for headers in {"Origin": origin}, {**page, "Origin": origin}:
                self.denied(403, "Origin", "DELETE", "sessions/a", headers=headers)
                self.assertEqual(Socket(self, "sessions/a/terminal", headers).status, 403)
        self.denied(403, "no Origin", "DELETE", "sessions/a", headers={**page, "Origin": None})
        self.assertEqual(Socket(self, "live", {**page, "Origin": None}).status, 403)
        self.denied(403, "another site", "GET", "sessions", headers={"Sec-Fetch-Site": "same-site"})
        for method, path in ("DELETE", "sessions/a"), ("POST", "sessions"), ("POST", "login"):
            self.denied(403, "X-Abx-Web", method, path, {}, {"X-Abx-Web": None})
        self.assertEqual(Socket(self, "live", page).status, 101)
        self.assertEqual(self.names(), ["a"])

    def test_a_reverse_proxy_is_named_with_origin(self):
        self.serve("--origin", " HTTPS://Box.test:443/ ")
        for host in "box.test", self.address:
            headers = {**STRANGER, "Host": host, "Origin": "https://box.test"}
            reply = self.request("POST", "/api/login", {"token": self.token}, headers)
            self.assertTrue(reply.headers["Set-Cookie"].endswith("; Secure"))
        plain = {"Host": "box.test", "Origin": "http://box.test"}
        self.denied(403, "Origin", "GET", "sessions", headers=plain)

    def test_only_the_pages_own_files_are_served(self):
        self.serve()
        reply = self.request("GET", "/", headers=STRANGER)
        policy = reply.headers["Content-Security-Policy"]
        self.assertIn("default-src 'self';", policy)
        self.assertEqual(set(re.findall(r" (\S+?)(?:;|$)", policy)), {"'self'", "'none'"})
        self.assertEqual(self.request("HEAD", "/app.js").text, "")
        for path in "/../api.c", "/%2e%2e/package.json", "/page/app.js", "//app.js", "/web-token":
            self.assertEqual(self.request("GET", path).status, 404)
        self.denied(405, "GET, POST", "PUT", "sessions")

    def test_without_xterm_it_lists_and_says_what_is_missing(self):
        self.host("a", "exec sh", "--web")
        self.use_copy_without_xterm()
        self.serve()
        self.assertIn("xterm.js is missing", self.said)
        self.assertIn("setup.sh install", self.api("GET", "options")["missing"])
        self.assertIn("xterm.js is missing", self.request("GET", "/xterm.mjs").text)
        self.assertEqual((self.request("GET", "/app.js").status, self.names()), (200, ["a"]))


class Limits(Site, Case):
    def raw(self, data):
        link = self.connect()
        link.sendall(data)
        link.shutdown(socket.SHUT_WR)
        with link, link.makefile("rb") as stream:
            return stream.read()

    def head(self, line, **more):
        fields = "".join(f"{name}: {value}\r\n" for name, value in self.headers(more).items())
        return f"{line} HTTP/1.1\r\n{fields}\r\n".encode()

    def test_sizes(self):
        self.serve()
        self.host("a", "exec sh", "--web")
        self.denied(413, "256 KiB", "POST", "sessions", b" " * (256 * 1024 + 1))
        self.denied(413, "256 KiB", "POST", "sessions", iter([b" " * 65536] * 5))
        self.denied(413, "1 KiB", "POST", "login", b" " * 1025, STRANGER)
        huge = {"Content-Length": (10 << 20) + 1, "Expect": "100-continue"}
        self.assertRegex(
            self.raw(self.head("POST /api/sessions/a/image", **huge)), b"^HTTP/1.1 413"
        )
        self.denied(400, "64 KiB", "GET", "sessions", headers={"Padding": "x" * 66000})
        for body in b"", b"[]", b"{", b"[" * 100000, b'{"a": 1} x':
            self.denied(400, "not a JSON object", "POST", "sessions", body)
        for frame, code in (Socket.frame(b"{", (4 << 20) + 1), 1009), (Socket.frame(b"[]"), 1008):
            terminal = Socket(self, "sessions/a/terminal")
            terminal.link.sendall(frame)
            self.assertEqual(terminal.expect("closed")["code"], code)

    def test_rates(self):
        self.serve()
        wrong = {"Authorization": "Bearer 0"}
        until(lambda: self.request("GET", "/api/sessions", headers=wrong).status == 429, "a limit")
        self.assertEqual(self.names(), [])

        def flood(**headers):
            links = [self.connect() for _ in range(100)]
            for link in links:
                link.sendall(self.head("GET /api/nothing", **headers))
            statuses = [link.recv(12) for link in links]
            for link in links:
                link.close()
            return b"HTTP/1.1 429" in statuses

        until(lambda: flood(**STRANGER), "strangers to be held up")
        live = Socket(self, "live")
        live.link.sendall(Socket.frame(b"{}") * 200000)
        self.assertEqual(live.expect("closed")["code"], 1008)
        until(flood, "the token's holder to be held up")

    def test_connections(self):
        self.serve()
        self.assertEqual(self.names(), [])
        sockets = [Socket(self, "live") for _ in range(33)]
        self.assertEqual([one.status for one in sockets], [101] * 32 + [429])
        idle = [self.connect() for _ in range(128)]
        self.assertEqual(self.names(), [])
        self.assertEqual(idle[0].recv(1), b"")
        self.assertEqual(sockets[0].expect("sessions")["sessions"], [])
        sockets[0].close()
        until(lambda: Socket(self, "live").status == 101, "room")

    def test_mangled_requests_and_messages_do_no_harm(self):
        self.serve()
        self.recorder("a", "", "--web")
        chance = random.Random(1)
        whole = self.head("POST /api/sessions/a/answer?x=%", **{"Content-Length": 2}) + b"{}"
        for _ in range(200):
            data = bytearray(whole)
            for _ in range(3):
                at = chance.randrange(len(data))
                data[at : at + chance.randrange(3)] = chance.randbytes(chance.randrange(3))
            self.assertRegex(self.raw(data), b"^HTTP/1.1 4")
        terminal = self.terminal("a")
        values = None, -1, 1 << 62, 1e99, "", "C-", [], {}, True
        for _ in range(300):
            fields = "cols", "rows", "key", "x", "y", "button", "mods", "action", "focused"
            kind = chance.choice(
                ["size", "key", "mouse", "focus", "history", "redraw", "text", "?"]
            )
            terminal.send(kind, **{name: chance.choice(values) for name in fields})
        terminal.send("text", text="end")
        self.expect_input("a", b"end")


class Sharing(Site, Case):
    def test_the_list_is_that_of_list_less_the_unshared(self):
        self.serve()
        self.host("private")
        self.host("shared", "exit 3", "--web")
        self.wait_exit("shared")
        self.assertEqual(self.api("GET", "sessions"), [self.sessions()["shared"]])
        self.assertEqual(self.api("GET", "sessions/shared"), self.sessions()["shared"])

    def test_an_unshared_session_reads_as_absent(self):
        self.serve()
        self.host("hidden")
        for name in "hidden", "absent", str(self.sessions()["hidden"]["id"]):
            said = f"no session is named {name}"
            self.denied(404, said, "GET", f"sessions/{name}")
            self.denied(404, said, "DELETE", f"sessions/{name}")
            self.denied(404, said, "POST", f"sessions/{name}/answer", {"question": 1})
            self.denied(404, said, "POST", f"sessions/{name}/image", png())
            self.assertEqual(Socket(self, f"sessions/{name}/terminal").status, 404)
        self.assertEqual(list(self.sessions()), ["hidden"])

    def test_unsharing_cuts_what_is_open(self):
        self.serve()
        self.recorder("a")
        live = Socket(self, "live")
        self.assertEqual(live.headers["Sec-WebSocket-Accept"], "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=")
        self.assertEqual(live.expect("sessions")["sessions"], [])
        self.assertIn("has no sandbox", self.call("web", "share", "a").stderr)
        live.expect("sessions", lambda message: message["sessions"])
        terminal = self.terminal("a")
        terminal.expect_drawn("ready")
        self.abx("web", "unshare", "a")
        self.assertEqual(terminal.expect("closed")["code"], 4404)
        terminal.send("text", text="late")
        live.expect("sessions", lambda message: not message["sessions"])
        self.abx("send", "a", "end")
        self.expect_input("a", b"end")

    def test_input_that_is_under_way_does_not_outlast_unsharing(self):
        self.serve()
        self.recorder("a", "", "--web")
        terminal = self.terminal("a")
        terminal.expect_drawn("ready")
        self.web.send_signal(signal.SIGSTOP)
        try:
            until(lambda: ") T " in self.read(f"/proc/{self.web.pid}/stat"), "it to stand still")
            terminal.send("text", text="late")
            self.abx("web", "unshare", "a")
        finally:
            self.web.send_signal(signal.SIGCONT)
        self.assertEqual(terminal.expect("closed")["code"], 4404)
        self.abx("send", "a", "end")
        self.expect_input("a", b"end")

    def test_the_cockpit_shares(self):
        self.serve()
        self.host("a")
        cockpit = Tmux(self, "abx-tui attach a")
        cockpit.expect("UNSANDBOXED")
        cockpit.prefix("W")
        cockpit.expect("on the web")
        self.assertEqual(self.names(), ["a"])
        cockpit.prefix("W")
        cockpit.expect_gone("on the web")
        self.assertEqual(self.names(), [])

    def test_sharing_outlasts_restarts(self):
        self.serve()
        self.host("on")
        self.host("off", "exec sh", "--web")
        self.abx("web", "share", "on")
        self.abx("web", "unshare", "off")
        terminal = self.terminal("on")
        terminal.expect("screen")
        self.abx("server", "restart")
        self.assertEqual(terminal.expect("closed")["code"], 1012)
        self.assertEqual(self.names(), ["on"])
        for name in "on", "off":
            self.abx("restart", name)
        self.assertEqual(self.names(), ["on"])

    def test_an_open_page_does_not_undo_server_stop(self):
        self.serve()
        self.host("a", "exec sh", "--web")
        self.abx("server", "stop")
        self.assertEqual(Socket(self, "live").status, 503)
        self.assertEqual(self.names(), ["a"])

    def test_no_default_shares_the_host(self):
        launch = ("run", "--sandbox", "off", "--detach", "--name", "a", "--", "sh")
        self.assertIn("only --web shares", self.call(*launch, env={"AI_SANDBOX_WEB": "1"}).stderr)
        self.assertFalse(self.sessions()["a"]["web"])
        self.write(".abx.yaml", "web: on")
        self.refused(1, "set web to on", "shell", "--dry-run")

    def test_overlaps_name_no_unshared_session(self):
        harness.require(harness.find("git"), "git is not installed")
        self.serve()
        self.write("../.gitconfig", "[user]\nname = Test User\nemail = user@example.com\n")
        for command in ["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Begin"]:
            subprocess.run(["git", *command], cwd=self.project, env=self.env, check=True)
        self.host("hidden", "echo 1 >file", "--worktree")
        self.host("shared", "echo 2 >file", "--worktree", "--web")
        until(lambda: self.sessions()["shared"]["workspace"]["overlaps"], "the overlap")
        (session,) = self.api("GET", "sessions")
        self.assertEqual(session["workspace"]["files_changed"], 1)
        self.assertNotIn("hidden", json.dumps(session))


class Terminal(Site, Case):
    def test_only_cells_reach_the_page(self):
        self.serve()
        play = self.player("a", "--web")
        terminal = self.terminal("a")
        play(
            "\x1bP$qm\x1b\\\x1b]0;t\x07\x1b]1337;File=x\x07\x1b[?1004h\x1b[=2w\x1b[31mred\x1b[m 語 "
        )
        play("\x1b]8;;javascript:x\x1b\\a\x1b]8;;https://a.test/\x1b\\b\x1b]8;;\x1b\\ end")
        terminal.expect_drawn("end")
        terminal.send("redraw")
        first_row = terminal.expect_drawn("\x1b[24H")["draw"].split("\x1b[2H")[0]
        self.assertEqual(
            first_row,
            "\x1b[1H\x1b[2K\x1b[0;31mred\x1b[0m \x1b[=2w語\x1b[=0w a"
            "\x1b]8;id=1;https://a.test/\x1b\\b\x1b]8;;\x1b\\ end",
        )

    def test_input_is_encoded_as_the_program_asked(self):
        self.serve()
        self.recorder("a", "\x1b[?2004h\x1b[>1u\x1b[?1000;1006h", "--web")
        terminal = self.terminal("a")
        self.assertEqual(terminal.expect("screen")["mouse"], 2)
        terminal.send("key", key="S-Enter")
        terminal.send("paste", text="a\x1b[201~\nb")
        terminal.send("mouse", x=2, y=3, button=0)
        terminal.send("text", text="é")
        self.expect_input("a", "\x1b[13;2u\x1b[200~a[201~\nb\x1b[201~\x1b[<0;3;4Mé".encode())

    def test_a_small_browser_shrinks_nobody(self):
        self.serve()
        self.recorder("a", "", "--web")
        phone = self.terminal("a", 40, 20)
        phone.expect("screen", lambda screen: screen["cols"] == 40)
        cockpit = Tmux(self, "abx-tui attach a")
        cockpit.expect("ready")
        cockpit.text("1")
        self.expect_input("a", b"1")
        held = self.size("a")
        self.assertGreater(held[0], 40)
        phone.send("size", cols=41, rows=20)
        phone.send("text", text="2")
        self.expect_input("a", b"12")
        self.assertEqual(self.size("a"), held)

        desktop = self.terminal("a", 200, 50)
        desktop.send("text", text="3")
        desktop.expect("screen", lambda screen: screen["cols"] == 200)
        desktop.send("size", cols=50, rows=20)
        desktop.expect("screen", lambda screen: (screen["cols"], screen["rows"]) == held)
        cockpit.prefix("d")
        phone.expect("screen", lambda screen: screen["cols"] == 50)
        desktop.close()
        phone.expect("screen", lambda screen: screen["cols"] == 41)

    def test_a_tall_phone_does_not_hold_a_desktop_at_its_width(self):
        self.serve()
        self.recorder("a", "", "--web")
        phone = self.terminal("a", 50, 44)
        phone.expect("screen", lambda screen: screen["cols"] == 50)
        self.terminal("a", 120, 40).send("text", text="1")
        self.expect_input("a", b"1")
        phone.send("text", text="2")
        self.expect_input("a", b"12")
        self.assertEqual(self.size("a"), (120, 40))


if __name__ == "__main__":
    harness.main()
