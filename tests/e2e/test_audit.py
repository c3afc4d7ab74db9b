"""DLP, token counts, the audit and learning: a real sandbox and proxy, before a mock model API."""

import glob
import gzip
import http.client
import json
import os
import signal
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import harness
from harness import PATIENCE, find, require, until
from mocks import Handler, Server
from terminals import Tmux

MODEL = "api.model.test"
REAL_KEY = "canary-real-key-0123456789"
TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT" + "u5Wx7Yz9Ab1Cd3Ef"
PROMPT = json.dumps({"content": f"see:\n{TOKEN}\n", "signature": "c2ln/AKIA" + "Q" * 16})
AGENT = f"version: 1\ncommand: [sh]\nkeys: [BOT_KEY]\nkey_hosts: [{MODEL}]\n"
EVENTS = (
    b'data: {"message":{"usage":{"input_tokens":10,"output_tokens":1}}}\n\n',
    b'data: {"usage":{"output_tokens":42}}\n\n',
)
COMPLETED = b'{"response":{"usage":{"input_tokens":7,"output_tokens":3}}}'
VALIDATE = """require("har-validator").har(JSON.parse(require("fs").readFileSync(0, "utf8")))
    .catch(failure => { console.error(failure.errors); process.exit(1) })"""


def frame(payload, masked):
    """A text frame of under 126 bytes. A mask of zeros leaves it as it is."""
    return bytes([0x81, len(payload) | 0x80 * masked]) + bytes(4 * masked) + payload


def read_frame(stream):
    _, size = stream.read(2)
    mask = stream.read(4) if size & 0x80 else bytes(4)
    return bytes(byte ^ mask[i % 4] for i, byte in enumerate(stream.read(size & 0x7F)))


class Api(Handler):
    def answer(self, body, **headers):
        self.send_response(200)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers, body))
        if self.path == "/recall":
            self.answer(self.server.requests[0][2])
        elif self.path == "/stream":
            self.answer(EVENTS[0], **{"Content-Length": len(b"".join(EVENTS))})
            self.server.go_on.wait(PATIENCE)
            self.wfile.write(EVENTS[1])
        else:
            key = self.headers.get("X-Api-Key", "")
            self.answer(json.dumps({"your_key": key}).encode(), X_Echo=key)

    def do_GET(self):
        if self.path == "/socket":
            self.wfile.write(
                b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
            )
            self.server.requests.append((self.path, self.headers, read_frame(self.rfile)))
            self.wfile.write(frame(COMPLETED, False))
            self.close_connection = True
        else:
            self.answer(gzip.compress(b"\x00\xffbinary"), Content_Encoding="gzip")


class ProxyCase(harness.SandboxCase):
    def setUp(self):
        super().setUp()
        self.write(f"{self.root}/abx/config/agents/bot/agent.yaml", AGENT)
        self.logs = f"{self.root}/logs"


class ModelCase(ProxyCase):
    def setUp(self):
        super().setUp()
        self.api = Server(self, Api, names=[MODEL])
        self.api.go_on = threading.Event()
        self.addCleanup(self.api.go_on.set)
        self.env["SSL_CERT_FILE"] = self.api.certificate
        self.abx("secret", "set", "BOT_KEY", "--file", input=REAL_KEY)

    def start(self, *options):
        route = f"{MODEL}={self.api.address}"
        self.abx("bot", "--detach", "--name", "s", "--route", route, *options)
        self.read_stand_ins()

    def read_stand_ins(self):
        said = self.inside("s", "echo $BOT_KEY; cat $NODE_EXTRA_CA_CERTS")
        self.stand_in, authority = said.split("\n", 1)
        self.trust = ssl.create_default_context(cadata=authority)

    def connect(self):
        """To the model's host, by way of a relay inside the sandbox."""
        ours, theirs = socket.socketpair()
        with theirs:
            relay = self.spawn(
                "exec",
                "s",
                "--",
                "nc",
                "127.0.0.1",
                "3128",
                stdin=theirs,
                stdout=theirs,
                stderr=subprocess.DEVNULL,
            )
        self.addCleanup(relay.wait)
        self.addCleanup(relay.kill)
        ours.settimeout(PATIENCE)
        ours.sendall(f"CONNECT {MODEL}:443 HTTP/1.1\r\nHost: {MODEL}:443\r\n\r\n".encode())
        with ours.makefile("rb") as stream:
            self.assertIn(b" 200 ", stream.readline())
            http.client.parse_headers(stream)
        connection = http.client.HTTPConnection(MODEL, 443)
        connection.sock = self.trust.wrap_socket(ours, server_hostname=MODEL)
        self.addCleanup(connection.close)
        return connection

    def request(self, body, path="/v1/messages", headers={}):
        connection = self.connect()
        method = "GET" if body is None else "POST"
        connection.request(method, path, body, {"X-Api-Key": self.stand_in, **headers})
        return connection.getresponse()

    def post(self, *args, **options):
        with self.request(*args, **options) as response:
            return response.status, response.read().decode(errors="replace")

    def exchange_messages(self, message):
        stream = self.connect().sock.makefile("rwb")
        upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
        with stream:
            stream.write(f"GET /socket HTTP/1.1\r\nHost: {MODEL}\r\n{upgrade}\r\n\r\n".encode())
            stream.flush()
            self.assertIn(b" 101 ", stream.readline())
            http.client.parse_headers(stream)
            stream.write(frame(message.encode(), True))
            stream.flush()
            return read_frame(stream)

    def bodies(self):
        return [body.decode() for _, _, body in self.api.requests]

    def answer_next(self, answer, body):
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(self.post, body)
            questions = until(lambda: self.sessions()["s"]["questions"], "a question")
            self.abx("answer", "s", answer)
            return reply.result()[0], json.dumps(questions)


class Dlp(ModelCase):
    def test_secrets_are_redacted_alike_in_every_kind_of_body(self):
        require(find("zstd"), "zstd is not installed")
        self.start()
        packed = subprocess.check_output(["zstd"], input=PROMPT.encode())
        self.post(PROMPT)
        self.post(gzip.compress(PROMPT.encode()), headers={"Content-Encoding": "gzip"})
        self.post(packed, headers={"Content-Encoding": "zstd"})
        self.post(iter([PROMPT[:30].encode(), PROMPT[30:].encode()]))
        self.exchange_messages(PROMPT)
        sent = self.bodies()
        self.assertEqual(sent, [sent[0]] * 5)
        self.assertRegex(json.loads(sent[0])["content"], r"^see:\n\[REDACTED:github-token:\w+\]\n$")
        self.assertEqual(json.loads(sent[0])["signature"], json.loads(PROMPT)["signature"])
        self.assertFalse([seen for seen in self.api.requests if "Content-Encoding" in seen[1]])

        self.post(f"{self.stand_in} {REAL_KEY} bob@example.com")
        self.assertEqual(self.bodies()[-1], f"{self.stand_in} [REDACTED:BOT_KEY] bob@example.com")
        self.assertEqual(self.api.requests[-1][1]["X-Api-Key"], REAL_KEY)
        until(lambda: self.sessions()["s"]["network"]["findings"] == 2, self.sessions)

        status, text = self.post(packed[:-4], headers={"Content-Encoding": "zstd"})
        self.assertEqual((status, len(self.api.requests)), (403, 6))
        self.assertIn("cannot be inspected", text)

    def test_placeholders_outlast_restarts_and_go_with_the_session(self):
        self.start()
        self.post(PROMPT)
        (path,) = until(lambda: glob.glob(f"{self.state}/sessions/*/redactions.json"), "the map")
        self.assertEqual(os.stat(path).st_mode & 0o777, 0o600)
        mounts = json.loads(self.podman("inspect", self.sessions()["s"]["container"]))[0]["Mounts"]
        self.assertEqual([m for m in mounts if path.startswith(m["Source"] + "/")], [])
        self.abx("restart", "s")
        until(lambda: self.call("server", "restart").returncode == 0, "the relay to end")
        self.read_stand_ins()
        self.assertNotIn(TOKEN, self.bodies()[0])
        self.assertEqual(json.loads(self.post("{}", "/recall")[1]), json.loads(PROMPT))
        self.abx("stop", "s")
        self.assertFalse(os.path.exists(path))

    def test_a_subscribers_secret_is_sent_unchanged_in_the_project_that_allows_it(self):
        body = json.dumps({"system": "x-anthropic-billing-header: cch=1f2e3;", "content": TOKEN})

        def post():
            token = {"Authorization": f"Bearer {self.stand_in}", "anthropic-beta": "oauth-1"}
            return self.post(body, headers=token)[0]

        def answer(word):
            with ThreadPoolExecutor() as pool:
                status = pool.submit(post)
                (question,) = until(lambda: self.sessions()["s"]["questions"], "a question")
                self.assertEqual(question["answers"], ["send", "always", "block"])
                self.abx("answer", "s", word)
                return status.result()

        for word, status in ("block", 403), ("send", 200), ("always", 200), (None, 200):
            self.start()
            self.assertEqual((answer(word) if word else post(), post()), (status, status))
            self.abx("stop", "s")
        self.assertEqual(self.bodies(), [body] * 6)
        (record,) = glob.glob(f"{self.state}/sent-secrets/*")
        self.assertNotIn(TOKEN, self.read(record))
        self.start(self.folder("elsewhere"))
        self.assertEqual(answer("block"), 403)

    def test_the_cockpit_shows_each_new_finding_by_its_kind(self):
        self.start()
        terminal = Tmux(self, "abx-tui attach s", cols=150)
        terminal.expect_gone("outer$")
        terminal.type("echo at$((1 + 1))")
        terminal.expect("at2")
        self.post(PROMPT)
        terminal.expect(f"s: redacted github-token in a request to {MODEL}")
        self.post(f"{TOKEN} postgres://app:hunter2!@db")
        terminal.expect("s: redacted password in a request")

    def test_blocking_sends_nothing_and_names_only_the_kind(self):
        self.start("--dlp", "block", "--dlp-personal", "on")
        status, text = self.post(PROMPT)
        self.assertEqual((status, "github-token" in text, TOKEN in text), (403, True, False))
        self.assertIn("email", self.post("bob@example.com")[1])
        self.assertIn(b"github-token", self.exchange_messages(PROMPT))
        self.assertEqual(self.post("harmless")[0], 200)
        self.assertEqual(self.bodies(), ["harmless"])

    def test_asking_waits_for_the_user(self):
        self.start("--dlp", "ask")
        status, question = self.answer_next("send", f"{TOKEN}1")
        self.assertEqual(
            (status, "github-token" in question, TOKEN in question), (200, True, False)
        )
        self.assertEqual(self.post(f"again {TOKEN}1")[0], 200)
        self.assertEqual(self.answer_next("block", f"{TOKEN}2")[0], 403)
        self.assertEqual(self.answer_next("redact", f"{TOKEN}2")[0], 200)
        self.assertEqual([TOKEN in body for body in self.bodies()], [True, True, False])

    def test_a_classifier_judges_the_redacted_text(self):
        script = f"""#!/bin/sh
            case $(tee -a {self.root}/judged) in
            *plans*) echo "block: plans for $ABX_HOST" ;; *crash*) exit 1 ;; *maybe*) echo ask ;;
            *) echo allow ;; esac"""
        self.start("--dlp-classifier", self.write(f"{self.root}/judge", script, 0o755))
        self.assertEqual(self.post(PROMPT)[0], 200)
        self.assertEqual(self.read(f"{self.root}/judged"), self.bodies()[0])
        self.assertIn(f"refused: the classifier says: plans for {MODEL}", self.post("plans")[1])
        self.assertIn("refused: the classifier failed", self.post("crash")[1])
        self.assertEqual(self.answer_next("send", "maybe")[0], 200)
        self.assertEqual(self.bodies()[1:], ["maybe"])

    def test_tokens_are_counted_as_they_stream(self):
        def expect(total):
            until(lambda: self.sessions()["s"]["tokens"] == total, self.sessions)

        self.start()
        with self.request("{}", "/stream") as response:
            self.assertEqual(response.read(len(EVENTS[0])), EVENTS[0])
            expect({"input": 10, "output": 1})
            self.api.go_on.set()
            self.assertEqual(response.read(), EVENTS[1])
        self.assertEqual(self.exchange_messages("{}"), COMPLETED)
        expect({"input": 17, "output": 45})


class Audit(ModelCase):
    def configure(self, retention="{}"):
        redact = "{headers: [x-private], query_parameters: [sig]}"
        audit = f"{{log_directory: {self.logs}, retention: {retention}, redact: {redact}}}"
        self.settings(f"version: 1\nnetwork:\n  audit: {audit}\n")

    def runs(self):
        return sorted(glob.glob(f"{self.logs}/*"))

    def entries(self, run):
        har = until(lambda: self.read(f"{run}/flows.har"), "the HAR")
        env = {"NODE_PATH": os.environ.get("NODE_PATH", "") + ":/usr/share/nodejs"}
        node = find("node")
        present = node and not subprocess.call([node, "-e", 'require("har-validator")'], env=env)
        require(present, "node's har-validator is not installed")
        for text, status in ((har, 0), (har.replace('"timings"', '"other"'), 1)):
            check = subprocess.run(
                [node, "-e", VALIDATE], input=text, env=env, text=True, capture_output=True
            )
            self.assertEqual(check.returncode, status, check.stderr)
        return json.loads(har)["log"]["entries"]

    def test_a_run_is_recorded_in_private_without_secrets(self):
        self.configure()
        self.start("--deny", "denied.test")
        headers = {"X-Private": "hidden-1", "X-Plain": "shown", "Content-Encoding": "gzip"}
        self.post(gzip.compress(PROMPT.encode()), "/v1?sig=hidden-2&Sig=a|b", headers)
        self.post(None, "/file")
        self.exchange_messages("hello")
        self.inside("s", "wget -q -O- http://denied.test/page || true")
        path, sent, body = self.api.requests[0]
        self.assertEqual((path, sent["X-Private"]), ("/v1?sig=hidden-2&Sig=a|b", "hidden-1"))
        self.abx("stop", "s")

        (run,) = self.runs()
        post, download, websocket, denied = self.entries(run)
        self.assertRegex(os.path.basename(run), r"^\d{8}T\d{6}\.\d{3}Z-s$")
        self.assertEqual(os.stat(run).st_mode & 0o777, 0o700)
        self.assertEqual(sorted(os.listdir(run)), ["flows.har", "flows.jsonl", "proxy.log"])
        for path in glob.glob(f"{run}/*"):
            self.assertEqual(os.stat(path).st_mode & 0o777, 0o600)
            self.assertNotRegex(self.read(path), f"{REAL_KEY}|{TOKEN}|hidden-")
        self.assertEqual(post["request"]["url"], f"https://{MODEL}/v1?sig=%5BREDACTED%5D&Sig=a%7Cb")
        self.assertIn({"name": "X-Plain", "value": "shown"}, post["request"]["headers"])
        self.assertIn({"name": "X-Private", "value": "[REDACTED]"}, post["request"]["headers"])
        self.assertEqual(post["request"]["postData"]["text"], body.decode())
        self.assertEqual(post["response"]["content"]["text"], '{"your_key": "[REDACTED:BOT_KEY]"}')
        self.assertEqual(download["response"]["content"]["text"], "AP9iaW5hcnk=")
        messages = [message["data"] for message in websocket["_webSocketMessages"]]
        self.assertEqual(messages, ["hello", COMPLETED.decode()])
        self.assertEqual(denied["request"]["url"], "http://denied.test/page")
        self.assertEqual(denied["response"]["status"], 403)
        self.assertIn("denied.test", self.read(f"{run}/proxy.log"))

    def test_a_real_key_that_was_let_in_stays_out_of_prompts_and_the_record(self):
        self.configure()
        self.env["REGION"] = "europe-west1"
        self.start("--allow-key", "BOT_KEY", "--allow-key", "REGION")
        self.assertEqual(self.stand_in, REAL_KEY)
        self.assertEqual(self.post("{}", f"/v1?q={REAL_KEY}")[0], 403)
        self.assertEqual(self.post("signed", f"/v1?key={REAL_KEY}")[0], 200)
        self.post(f"{REAL_KEY} in europe-west1", headers={"X-Other": REAL_KEY})
        self.assertRegex(
            "|".join(self.bodies()), r"^signed\|\[REDACTED:BOT_KEY:\w+\] in europe-west1$"
        )
        log = self.read(f"{self.runs()[0]}/flows.jsonl")
        self.assertEqual((REAL_KEY in log, "europe-west1" in log), (False, True))

    def writer_of(self, log):
        for link in glob.glob("/proc/[0-9]*/fd/*"):
            try:
                if os.readlink(link) == log:
                    return int(link.split("/")[2])
            except OSError:
                pass
        require(False, "only root can tell which proxy is this test's")

    def test_a_crash_loses_nothing_and_old_runs_go(self):
        self.configure("{max_runs: 2}")
        self.start()
        self.request("under way", "/stream").close()
        (crashed,) = self.runs()
        proxy = self.writer_of(f"{crashed}/flows.jsonl")
        os.kill(proxy, signal.SIGKILL)
        until(lambda: not harness.is_alive(proxy), "the proxy to end")
        self.abx("stop", "s")
        self.assertFalse(os.path.exists(f"{crashed}/flows.har"))

        mine = self.folder("logs/2020-my-notes")
        self.abx("run", "--", "true")
        (entry,) = self.entries(crashed)
        self.assertEqual(entry["request"]["postData"]["text"], "under way")
        self.abx("run", "--", "true")
        self.assertEqual((len(self.runs()), mine in self.runs()), (3, True))
        self.assertNotIn(crashed, self.runs())
        self.assertTrue(os.path.exists(f"{self.runs()[-1]}/flows.har"))

    def test_a_launch_that_cannot_be_audited_fails(self):
        self.configure()
        self.write(self.logs, "a file")
        self.refused(1, self.logs, "run", "--", "echo", "ran")


class Learn(ProxyCase):
    FILE = "version: 1\nnetwork:\n  policy:\n    default: deny\n    deny: [b.test]\n"
    VISIT = "for h in b.test A.test b.test c.test; do wget -q -O/dev/null http://$h/; done; exit 7"
    SNIPPET = "providers:\n  bot:\n    network:\n      allow:\n        - a.test\n        - b.test\n"

    def setUp(self):
        super().setUp()
        # As the user's own proxy, the mock stands for every host.
        self.env["http_proxy"] = f"http://{Server(self).address}"
        self.write(".abx.yaml", self.FILE)
        self.write("visit", self.VISIT)

    def test_a_failed_agent_still_gives_its_hosts_and_its_code(self):
        result = self.call("network", "learn", "bot", "--deny", "c.test", "visit")
        self.assertEqual((result.returncode, result.stdout), (7, self.SNIPPET), result.stderr)
        self.assertIn("c.test:80 was refused", result.stderr)
        self.assertEqual((self.read(".abx.yaml"), self.sessions()), (self.FILE, {}))

        self.write(".abx.yaml", self.FILE + result.stdout)
        self.abx("trust", "--yes")
        self.abx("bot", "--", "-c", "wget -q -O/dev/null http://a.test/")

    def test_the_ceiling_of_a_policy_still_holds(self):
        policy = f"policy: {{destinations: [a.test, b.test, {MODEL}]}}"
        self.write(f"{self.root}/abx/config/policy.yaml", policy)
        result = self.call("network", "learn", "bot", "visit")
        self.assertEqual(result.stdout, self.SNIPPET, result.stderr)
        self.assertIn("c.test:80 was refused", result.stderr)

    def test_on_a_terminal_it_returns_to_the_shell(self):
        terminal = Tmux(self, "abx-tui network learn bot --deny c.test -- visit; echo code $?")
        terminal.expect(self.SNIPPET + "code 7")
        self.assertEqual(self.sessions(), {})

    def test_detaching_gives_the_list_so_far(self):
        terminal = Tmux(self, "abx-tui network learn bot --name s")
        until(
            lambda: self.sessions().get("s", {}).get("state") not in (None, "starting"), "a start"
        )
        terminal.type("wget -q -O/dev/null http://a.test/; echo done $?")
        terminal.expect("done 0")
        terminal.prefix("d")
        terminal.expect("s still runs with every host allowed", "- a.test")

    def test_no_host_and_wrong_usage(self):
        self.assertIn("allow: []\n", self.abx("network", "learn", "bot", "--", "-c", "true"))
        self.refused(2, "network learn AGENT", "network", "learn")
        self.refused(2, 'did you mean "bot"', "network", "learn", "boot")
        self.refused(2, "needs --network proxy", "network", "learn", "bot", "--network", "open")


if __name__ == "__main__":
    harness.main()
