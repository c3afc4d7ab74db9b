"""What is done inside intercepted requests: keys, data-loss prevention, the audit, pushes."""

import base64
import glob
import gzip
import json
import os
import subprocess
import urllib.parse

import mocks
from rig import KEY, KEYS, STAND_IN, UPGRADE, Case, harness, main, read_reply, require

BEARER = {"Authorization": f"Bearer {STAND_IN}"}
MASKED = b"*" * len(KEY)
TOKEN, OTHER_TOKEN = ("ghp_" + text * 3 for text in ("Zq8xK2mP0vLr", "b7TnW4cYh1Ud"))


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class Inside(Case):
    def websocket(self):
        connection = self.post("/", {**UPGRADE, **BEARER, "Sec-WebSocket-Extensions": "deflate"})
        self.assertEqual(read_reply(connection).status, 101)
        self.assertIsNone(self.https.requests[-1].headers["Sec-WebSocket-Extensions"])
        file = connection.makefile("rb")

        def say(*parts):
            for i, part in enumerate(parts):
                last = i == len(parts) - 1
                connection.sendall(mocks.write_frame(int(i == 0), part.encode(), last, True))
            return mocks.read_message(file)

        return say


class Keys(Inside):
    def test_the_real_key_goes_where_a_credential_goes(self):
        self.start(keys=KEYS)
        for name, form in (
            ("x-api-key", str),
            ("Authorization", "Bearer {}".format),
            ("Authorization", lambda key: basic("x-access-token", key)),
            ("Authorization", 'Token token="{}"'.format),
            ("Authorization", "DeepL-Auth-Key {}".format),
            ("PRIVATE-TOKEN", str),
            ("X-Key", str),
            ("X-Service-Secret", str),
        ):
            self.assertEqual(self.api(headers={name: form(STAND_IN)}).status, 200)
            self.assertEqual(self.https.requests[-1].headers[name], form(KEY))
        self.api(f"/v1?alt=sse&key={STAND_IN}")
        self.assertEqual(self.https.requests[-1].path, f"/v1?alt=sse&key={KEY}")

    def test_and_nowhere_else(self):
        self.start(keys=KEYS, model_hosts=["www.example.com"])
        elsewhere = dict.fromkeys(["User-Agent", "Idempotency-Key", "X-Author"], STAND_IN)
        self.api(f"/{STAND_IN}?q={STAND_IN}", elsewhere, STAND_IN.encode())
        self.api(headers=BEARER, host="www.example.com")
        self.assertEqual(len(self.https.requests), 2)
        for request in self.https.requests:
            self.assertNotIn(KEY, f"{request.path} {request.headers} {request.body}")

    def test_only_over_verified_tls_or_a_route(self):
        self.start(keys=KEYS, ca_files=[])
        self.refused(self.api(headers=BEARER), 502, "its certificate is not trusted")
        self.refused(self.get("api.example.com", headers=BEARER), 403, "API_KEY is sent only over")
        self.assertEqual(self.https.requests + self.http.requests, [])
        route = {"host": "api.example.com", "address": "127.0.0.1", "to_port": 80}
        self.ok("policy", policy={"default": "deny", "routes": [route]})
        self.assertEqual(self.get("api.example.com", headers=BEARER).status, 200)
        self.assertEqual(self.local.requests[0].headers["Authorization"], f"Bearer {KEY}")

    def test_a_certificate_for_another_name(self):
        self.start("allow", keys=[{**KEYS[0], "host": "*.test"}])
        self.refused(self.api(headers=BEARER, host="api.test"), 502, "hostname mismatch")

    def test_data_cannot_leave_with_someone_elses_key(self):
        self.start(keys=KEYS)
        theirs = "made-up-key-of-someone-else-0123456789"
        for path, headers in (
            ("/", {"x-api-key": theirs}),
            ("/", {"X_API_KEY": theirs, **BEARER}),
            ("/", {"authorization": f"Bearer {theirs}", **BEARER}),
            ("/", {"Authorization": f"Bearer {theirs} {STAND_IN}"}),
            ("/", {"Authorization": f"Bearer short-1 {STAND_IN}"}),
            ("/", {"Authorization": f"Bearer {STAND_IN} short-1"}),
            ("/", {"x-api-key": f"short-1 {STAND_IN}"}),
            ("/", {"X-Key": theirs}),
            ("/", {"X-Auth": theirs}),
            ("/", {"X-Api-Secret": theirs}),
            ("/", {"Authorization": basic(theirs, STAND_IN)}),
            ("/", {"Sec-WebSocket-Protocol": f"realtime, openai-insecure-api-key.{theirs}"}),
            (f"/?a=b&k%65y={theirs}", BEARER),
        ):
            reply = self.api(path, headers, b"data")
            self.refused(reply, 403, "has a foreign key")
            self.assertIn(b"$API_KEY", reply.body)
        self.assertEqual(self.https.connections, 0)
        self.api(headers={"Cookie": f"session={theirs}"})
        self.assertIsNone(self.https.requests[0].headers["Cookie"])

    def test_a_sign_in_that_was_let_in_keeps_working(self):
        self.start(keys=KEYS, foreign_ok=["api.example.com"])
        self.api(headers={"Authorization": "Bearer signed-in", "Cookie": "a=b"})
        headers = self.https.requests[0].headers
        self.assertEqual((headers["Authorization"], headers["Cookie"]), ("Bearer signed-in", "a=b"))

    def test_an_echo_of_the_key_does_not_come_back(self):
        self.start(keys=KEYS)
        text = f"bad key {KEY}.".encode()
        self.https.pages = {
            "/whole": lambda h: h.reply(text, 401, {"Echo": h.headers["Authorization"]}),
            "/bytes": lambda h: h.stream(bytes([byte]) for byte in text),
            "/gzip": lambda h: h.reply(gzip.compress(text), 200, {"Content-Encoding": "gzip"}),
        }
        reply = self.api("/whole", {**BEARER, "Accept-Encoding": "gzip"})
        self.assertEqual(self.https.requests[0].headers["Accept-Encoding"], "identity")
        self.assertEqual(reply.body, b"bad key %s." % MASKED)
        self.assertEqual(reply.headers["Echo"].encode(), b"Bearer " + MASKED)
        self.assertRegex(
            self.api("/bytes", BEARER).body, rb"^bad key .{4}\*{%d}\.$" % (len(KEY) - 4)
        )
        reply = self.api("/gzip", BEARER)
        self.assertEqual(
            (reply.body, reply.headers["Content-Encoding"]), (b"bad key %s." % MASKED, None)
        )
        echo = self.api("/whole", {"Authorization": basic("me", STAND_IN)}).headers["Echo"]
        self.assertRegex(echo, r"^Basic \*+$")
        self.assertEqual(self.websocket()("whoami"), (1, b"Bearer " + MASKED))

    def test_nor_does_an_echo_in_another_spelling(self):
        key = "made/up+key/0123456789abcdef=="
        self.start(keys=[{**KEYS[0], "value": key}])
        for text in key.replace("/", "\\/"), urllib.parse.quote(key, safe=""):
            self.https.other_page = lambda h, text=text: h.reply(text.encode())
            self.assertEqual(self.api().body, b"*" * len(text))
        for user in "a", "ab", "abc":
            self.https.other_page = lambda h, user=user: h.reply(basic(user, key).encode())
            self.assertRegex(self.api().body, rb"^Basic .{4,8}\*{36,}.{0,4}$")

    def test_each_session_has_its_own_ca(self):
        self.start(keys=KEYS)
        first = self.proxy.ca
        self.start(keys=KEYS)
        self.assertNotIn("PRIVATE", self.proxy.started["ca"])
        self.assertRaisesRegex(OSError, "VERIFY_FAILED", self.tls, "api.example.com", first)


class Inspection(Inside):
    def begin(self, action, **more):
        dlp = {"action": action, "classifier": more.pop("classifier", [])}
        self.start(keys=KEYS, model_hosts=["api.example.com"], dlp=dlp, **more)

    def prompt(self, text, encode=bytes, **headers):
        headers = {"Content-Type": "application/json", **BEARER, **headers}
        return self.post("/", headers, encode(json.dumps({"text": text}).encode()))

    def last_text(self, connection):
        self.assertEqual(read_reply(connection).status, 200)
        return json.loads(self.https.requests[-1].body)["text"]

    def test_redact(self):
        self.begin("redact")
        self.assertEqual(self.last_text(self.prompt(f"clean {STAND_IN}")), f"clean {STAND_IN}")
        zipped = self.prompt(f"a {TOKEN} b", gzip.compress, **{"Content-Encoding": "gzip"})
        self.assertRegex(self.last_text(zipped), "^a .*REDACTED.* b$")
        self.assertIsNone(self.https.requests[-1].headers["Content-Encoding"])
        self.curl("-T", "-", "https://api.example.com/", input=f"chunked {TOKEN}".encode())
        self.assertIn(b"REDACTED", self.https.requests[-1].body)
        self.assertIn(b"REDACTED", self.websocket()(TOKEN[:20], TOKEN[20:])[1])
        self.expect("findings", 1)
        self.refused(self.api(f"/?q={TOKEN}"), 403, "its query holds")
        self.assertNotIn(TOKEN, self.proxy.log())

    def test_a_models_api_is_known_by_its_path_at_a_route_or_a_keys_host(self):
        route = {"host": "model.test", "address": "127.0.0.1", "to_port": 80}
        self.start(keys=KEYS, policy={"routes": [route]}, dlp={"action": "redact"})
        body = json.dumps({"text": TOKEN}).encode()
        self.local.other_page = lambda h: h.reply(b'{"usage": {"prompt_tokens": 7}}')
        for path, inspected in (
            ("/v1/chat/completions", True),
            ("/v1/messages?beta=true", True),
            ("/v1beta/models/m:streamGenerateContent", True),
            ("/channels/1/messages", False),
            ("/upload?to=/v1/messages", False),
        ):
            self.api(path, BEARER, body)
            self.get("model.test", path, body=body)
            for site in self.https, self.local:
                self.assertEqual(b"REDACTED" in site.requests[-1].body, inspected, path)
        self.expect("tokens", {"input": 21, "output": 0})

    def test_a_key_that_was_let_in_may_sign_a_query(self):
        key = "AIza" + "Zq8xK2m" * 5
        self.start(model_hosts=["api.example.com"], dlp={"action": "redact"})
        self.assertEqual(self.api(f"/?alt=sse&key={key}").status, 200)
        self.refused(self.api(f"/?key={key}&q={TOKEN}"), 403, "its query holds github-token")

    def test_block(self):
        self.begin("block")
        self.refused(read_reply(self.prompt(TOKEN)), 403, "it holds")
        self.assertEqual(self.https.connections, 0)
        opcode, payload = self.websocket()(TOKEN)
        self.assertEqual((opcode, payload[:2], self.https.messages), (8, b"\x03\xf0", []))

    def test_what_cannot_be_inspected_does_not_pass(self):
        self.begin("redact")
        for encoding in "gzip", "made-up":
            reply = read_reply(self.prompt("x", **{"Content-Encoding": encoding}))
            self.refused(reply, 403, "it cannot be inspected")
        self.refused(self.api("/", {"Content-Length": 1 << 30}, b"x"), 403, "over 64 MiB")
        self.assertEqual(self.https.connections, 0)

    def test_ask_remembers_only_what_is_safe(self):
        self.begin("ask")
        connection = self.prompt(TOKEN)
        self.assertEqual(self.question()["kind"], "data")
        self.assertNotIn(TOKEN, str(self.proxy.state))
        self.answer("send")
        self.assertEqual(self.last_text(connection), TOKEN)
        self.assertEqual(self.last_text(self.prompt(TOKEN)), TOKEN)

        connection = self.prompt(OTHER_TOKEN)
        self.answer("block")
        self.refused(read_reply(connection), 403, "the user said no")
        connection = self.prompt(TOKEN)
        self.answer("send")
        self.assertEqual(self.last_text(connection), TOKEN)
        connection = self.prompt(OTHER_TOKEN)
        self.answer("redact")
        self.assertIn("REDACTED", self.last_text(connection))
        self.assertIn("REDACTED", self.last_text(self.prompt(OTHER_TOKEN)))

    def test_a_late_answer_holds_for_the_retry(self):
        self.begin("ask", ask_seconds=0)
        for _ in range(2):
            self.refused(read_reply(self.prompt(TOKEN)), 403, "has not answered")
        self.answer("send", 0)
        self.assertEqual(self.last_text(self.prompt(TOKEN)), TOKEN)

    def test_a_classifier(self):
        script = "case $(cat) in *ghp_*|*plan*) echo block: a plan;; *odd*) echo ask;;"
        script += " *) echo allow;; esac"
        self.begin("redact", classifier=["/bin/sh", "-c", script])
        self.assertIn("REDACTED", self.last_text(self.prompt(TOKEN)))
        self.refused(read_reply(self.prompt("the plan")), 403, "the classifier says: a plan")
        connection = self.prompt(f"odd {TOKEN}")
        self.answer("send")
        self.assertIn("REDACTED", self.last_text(connection))

    def test_tokens_are_counted(self):
        self.begin("off")
        usage = {"usage": {"input_tokens": 12, "output_tokens": 5}}
        self.https.other_page = lambda h: h.reply(json.dumps(usage).encode())
        self.assertEqual(self.last_text(self.prompt(TOKEN)), TOKEN)
        self.expect("tokens", {"input": 12, "output": 5})
        self.websocket()(json.dumps({"type": "response.completed", "response": usage}))
        self.expect("tokens", {"input": 24, "output": 10})

    def test_the_audit_has_every_flow_and_no_secret(self):
        self.begin("redact", audit={"directory": f"{self.folder}/audit"})
        self.https.other_page = lambda h: h.reply(f"{h.headers['Authorization']}".encode())
        self.last_text(self.prompt(TOKEN))
        self.curl("https://www.example.com/a?b=c")
        read_reply(self.connect("evil.test:443"))
        self.websocket()("whoami")
        self.assertEqual(self.proxy.end(), 0)
        files = {}
        for path in glob.glob(self.proxy.started["audit"] + "/*"):
            with open(path) as file:
                files[os.path.basename(path)] = file.read()
        entries = json.loads(files["flows.har"])["log"]["entries"]
        self.assertEqual(
            [(entry["request"]["url"], entry["response"]["status"]) for entry in entries],
            [
                ("https://api.example.com/", 200),
                ("https://www.example.com/a?b=c", 200),
                ("https://evil.test:443/", 403),
                ("https://api.example.com/", 101),
            ],
        )
        self.assertIn("evil.test is denied", files["proxy.log"])
        self.assertNotRegex(str(files), f"{KEY}|{TOKEN}")


class Pushes(Case):
    def serve_git(self, handler):
        path, _, query = handler.path.partition("?")
        env = {"PATH": harness.SYSTEM_PATH, "GIT_PROJECT_ROOT": self.root, "REMOTE_USER": "me"}
        env.update(GIT_HTTP_EXPORT_ALL="1", PATH_INFO=path, QUERY_STRING=query)
        env.update(REQUEST_METHOD=handler.command, CONTENT_TYPE=handler.headers.get_content_type())
        output = subprocess.check_output(["git", "http-backend"], input=handler.body, env=env)
        head, _, body = output.partition(b"\r\n\r\n")
        handler.reply(body, headers=[line.split(": ") for line in head.decode().split("\r\n")])

    def git(self, *args, **options):
        who = "-c", "user.name=Test", "-c", "user.email=test@example.com"
        return self.run_tool("git", *who, *args, **options)

    def test_a_protected_branch_cannot_be_pushed(self):
        require(harness.find("git"), "git is not installed")
        self.start(protected_branches=["main", "release/*"], git_hosts=["git.example.com"])
        self.https.other_page = self.serve_git
        self.git("init", "--bare", "far.git")
        self.git("clone", "https://git.example.com/far.git", "near")
        with open(f"{self.root}/near/big", "wb") as file:
            file.write(os.urandom(2 << 20))  # which git sends in chunks
        self.git("-C", "near", "add", "big")
        self.git("-C", "near", "commit", "-m", "Add a file")
        push = "-C", "near", "push", "origin"
        for branches in ["main"], ["topic", "release/1.0"]:
            result = self.git(*push, *(f"HEAD:refs/heads/{b}" for b in branches), check=False)
            self.assertEqual(result.returncode, 1)
            self.assertIn(
                f"{branches[-1]} (abx-tui: this branch is protected", result.stderr.decode()
            )
        self.git(*push, "HEAD:refs/heads/main-2")
        self.assertEqual(self.git("-C", "far.git", "branch").stdout, b"  main-2\n")

    def test_a_push_that_cannot_be_read_is_refused(self):
        self.start(protected_branches=["main"], git_hosts=["git.example.com"])
        for headers, body in ({"Content-Encoding": "gzip"}, b"0000"), ({}, b"zzzz"), ({}, b"00"):
            reply = self.api("/r/git-receive%2Dpack", headers, body, host="git.example.com")
            self.refused(reply, 403, "its commands cannot be read")


if __name__ == "__main__":
    main()
