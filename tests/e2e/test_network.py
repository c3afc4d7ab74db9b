"""The proxy as its users meet it: real sandboxes, the commands and the cockpit."""

import json
import os
import signal
import socket
import subprocess
import urllib.request

from harness import BUSYBOX_IMAGE, SandboxCase, has_only_loopback, is_alive, main, require, until
from mocks import Server
from terminals import Tmux

CANARY = "sk-ant-api03-made-up-canary-0123456789"


class NetworkCase(SandboxCase):
    """Every public host is played by one mock, which the user's own http_proxy names."""

    def setUp(self):
        require(has_only_loopback(), "it needs a network namespace with only loopback")
        super().setUp()
        self.world = Server(self)
        self.env["http_proxy"] = f"http://{self.world.address}"

    def start(self, name, *options, agent="shell", **more):
        self.abx(agent, "--detach", "--name", name, *options, **more)

    def fetching(self, name, url, *options):
        process = self.spawn("exec", name, "--", "wget", "-qO-", *options, url, stderr=-2)
        self.addCleanup(process.stdout.close)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def outcome(self, process):
        return process.communicate(timeout=60)[0].decode()

    def fetch(self, name, url, *options):
        return self.outcome(self.fetching(name, url, *options))

    def reaches(self, name, host):
        self.assertEqual(self.fetch(name, f"http://{host}/"), f"hello from {host}\n")

    def is_refused(self, name, host):
        before = len(self.world.requests)
        self.assertIn(" 403 ", self.fetch(name, f"http://{host}/"))
        self.assertEqual(len(self.world.requests), before)

    def questions(self, name):
        return {q["subject"]: q for q in json.loads(self.abx("answer", name, "--json"))}

    def asking(self, name, host):
        process = self.fetching(name, f"http://{host}/")
        until(lambda: self.questions(name).get(host, {}).get("waiting"), f"a question on {host}")
        return process

    def status(self, name):
        return json.loads(self.abx("network", "status", name, "--json"))

    def proxy_pid(self):
        """Of the latest session."""
        return int(
            subprocess.check_output(["pgrep", f"-P{self.server_pid()}", "-nx", "abx-egress"])
        )

    def expect_warning(self, name, text):
        def look():
            lines = self.call("list").stderr.splitlines()
            return any(line.startswith(f"abx-tui: {name}: ") and text in line for line in lines)

        until(look, lambda: f"{text} in {self.sessions()[name]['warnings']}")

    def own_agent(self, parent="claude"):
        text = f"extends: {parent}\nimage: {BUSYBOX_IMAGE}\ncommand: [sh, -c, cat, sh]\nsetup:\n"
        self.write(f"{self.root}/abx/config/agents/{parent}/agent.yaml", text)


class Rules(NetworkCase):
    def test_a_sandbox_has_only_loopback_and_both_spellings(self):
        self.start("a")
        self.assertEqual(self.inside("a", "ls /sys/class/net"), "lo\n")
        told = self.inside("a", "echo $HTTP_PROXY $http_proxy $HTTPS_PROXY $https_proxy")
        self.assertEqual(told.split(), ["http://127.0.0.1:3128"] * 4)
        self.assertEqual(self.sessions()["a"]["protections"]["network"], "proxy")
        self.assertIn("BEGIN CERTIFICATE", self.inside("a", "cat $NODE_EXTRA_CA_CERTS"))
        self.assertEqual(self.inside("a", "grep -rl PRIVATE /run/abx-tui; true"), "")
        self.refused(1, "Read-only", "exec", "a", "--", "touch", "/run/abx-tui/x")

    def test_the_users_own_cas_are_trusted_inside(self):
        in_file, in_folder = (Server(self, names=["a.test"]).certificate for _ in range(2))
        self.write("../cas/0123abcd.0", self.read(in_folder))
        self.start("a", env={"SSL_CERT_FILE": in_file, "SSL_CERT_DIR": f"{self.home}/cas"})
        for path in in_file, in_folder:
            self.assertIn(self.read(path), self.inside("a", "cat $NODE_EXTRA_CA_CERTS"))

    def test_each_session_has_a_ca_of_its_own(self):
        self.start("a")
        self.start("b")
        self.assertNotEqual(*(self.inside(name, "cat /run/abx-tui/ca.pem") for name in "ab"))

    def test_agbxs_policy_holds_exactly(self):
        self.own_agent()
        self.write(
            ".agbx.yaml",
            "network:\n  policy:\n    default: deny\n    allow: ['*.example.com', Exact.test.]\n"
            "    deny: [bad.example.com]\n"
            "providers:\n  claude:\n    network: {allow: [own.test, bad.example.com]}\n",
        )
        self.abx("trust")
        started = self.call("claude", "--detach", "--name", "a")
        self.assertIn("claude cannot reach api.anthropic.com", started.stderr)
        for host in ("a.b.example.com", "exact.test", "own.test"):
            self.reaches("a", host)
        for host in ("example.com", "evilexample.com", "bad.example.com", "a.example.com:8080"):
            self.is_refused("a", host)
        self.is_refused("a", "api.anthropic.com")
        self.refused(1, "in a configuration file", "network", "allow", "a", "bad.example.com")
        self.start("b")
        self.is_refused("b", "own.test")

    def test_an_agents_own_hosts_and_presets_need_no_question(self):
        self.own_agent()
        self.start("a", "--preset", "NPM", "--policy", "deny", agent="claude")
        self.reaches("a", "claude.ai")
        self.assertIn("pypi.org", self.abx("network", "presets"))
        self.is_refused("a", "pypi.org")
        self.abx("network", "preset", "a", "python")
        self.reaches("a", "pypi.org")
        self.reaches("a", "nodejs.org")

    def test_bad_rules_are_refused_with_the_reason(self):
        for option, value, reason in [
            ("--allow", "https://example.com/", "leave out the scheme"),
            ("--deny", "10.0.0.1", "is not a host name"),
            ("--route", "a.test=127.0.0.1", "is not HOST=ADDRESS:PORT"),
            ("--forward", "70000", "from 1 to 65535"),
            ("--preset", "nmp", "there are npm"),
            ("--secret", "TOKEN", "TOKEN=api.github.com"),
        ]:
            self.refused(2, reason, "shell", "--dry-run", option, value)
        self.refused(1, "secret set TOKEN", "shell", "--dry-run", "--secret", "TOKEN=a.test")
        self.refused(2, "takes no --json", "network", "allow", "a", "b.test", "--json")
        self.sandbox("off")
        self.refused(1, "has no proxy", "network", "allow", "off", "b.test")

    def test_revoking_a_host_closes_its_connections(self):
        self.start("a", "--allow", "a.test", "--policy", "deny")
        download = self.fetching("a", "http://a.test/endless")
        until(lambda: [h for h in self.status("a")["hosts"] if h["received"]], "the first bytes")
        self.assertIsNone(download.poll())
        self.refused(1, "no rule for b.a.test", "network", "forget", "a", "b.a.test")
        self.abx("network", "forget", "a", "a.test")
        self.assertIn("the beginning", self.outcome(download))
        self.is_refused("a", "a.test")
        self.assertRegex(self.abx("network", "status", "a"), r"a\.test:80 +denied +2")
        self.abx("network", "default", "a", "allow")
        self.reaches("a", "a.test")

    def test_a_route_leads_to_one_local_service_and_obeys_deny(self):
        local = Server(self)
        self.start("a", "--policy=deny", "--route", f"model.test={local.address}")
        self.reaches("a", "model.test")
        self.assertEqual((len(local.requests), self.world.requests), (1, []))
        self.abx("network", "deny", "a", "*.test")
        self.is_refused("a", "model.test")
        self.refused(1, "stays refused", "network", "allow", "a", "model.test")

    def test_a_port_is_forwarded_on_request(self):
        self.write("index.html", "served inside")
        self.start("a", "--forward", "8001")
        self.inside("a", "for p in 8001 8002; do httpd -p 127.0.0.1:$p >/dev/null 2>&1; done")
        self.assertIn("127.0.0.1:9002 -> 8002", self.abx("network", "forward", "a", "9002:8002"))
        for port in (8001, 9002):
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/") as page:
                self.assertEqual(page.read(), b"served inside")
        self.refused(1, "in use", "network", "forward", "a", f"{self.world.port}:8003")
        self.abx("network", "unforward", "a", "8002")
        self.assertRaises(ConnectionRefusedError, socket.create_connection, ("127.0.0.1", 9002))
        self.abx("network", "forward", "a", "9004:8004")
        self.abx("network", "unforward", "a", "8001")
        self.abx("restart", "a")
        self.assertEqual(self.status("a")["forwards"], [{"port": 8004, "host_port": 9004}])

    def test_a_policy_that_cannot_apply_is_reported(self):
        self.write(".abx.yaml", "network: {policy: {default: deny}}")
        self.host("a")
        self.assertIn("network policy has no effect", str(self.sessions()["a"]["warnings"]))


class Asking(NetworkCase):
    def test_each_answer(self):
        self.start("a")
        for answer in ("once", "session", "always", "deny"):
            waiting = self.asking("a", f"{answer}.test")
            self.expect_state("a", "blocked", f"reach {answer}.test?")
            self.refused(2, "say once, session, always or deny", "answer", "a", "maybe")
            self.abx("answer", "a", f"{answer}.test", answer)
            self.assertIn(" 403 " if answer == "deny" else "hello from", self.outcome(waiting))
        self.abx("restart", "a")
        self.reaches("a", "session.test")
        self.is_refused("a", "deny.test")
        self.asking("a", "once.test")
        self.start("b")
        self.reaches("b", "always.test")
        self.asking("b", "session.test")
        self.abx("network", "forget", "b", "always.test", "--always")
        self.asking("a", "always.test")
        self.refused(1, "several questions", "answer", "a", "once")
        self.assertEqual(os.listdir(self.project), [])

    def test_an_agents_own_look_for_updates_calls_nobody(self):
        self.own_agent("codex")
        self.start("a", agent="codex")
        self.assertRegex(self.fetch("a", "http://api.github.com/"), " 403 .*try again in 20 s")
        self.assertEqual(self.questions("a"), {})
        self.abx("network", "preset", "a", "github")
        self.reaches("a", "api.github.com")

    def test_without_an_answer_it_is_denied_and_the_question_stays(self):
        self.start("a", "--ask-timeout", "1")
        self.assertRegex(self.fetch("a", "http://late.test/"), " 403 .*late.test")
        until(lambda: not self.questions("a")["late.test"]["waiting"], "it to stop waiting")
        self.assertNotEqual(self.sessions()["a"]["state"], "blocked")
        self.abx("answer", "a", str(self.questions("a")["late.test"]["id"]), "once")
        self.reaches("a", "late.test")

    def test_the_proxy_is_untouched_by_a_crash_of_the_server(self):
        self.start("a", "--allow", "a.test")
        proxy, server = self.proxy_pid(), self.server_pid()
        self.type("a", "wget -qO- http://asked.test/")
        until(lambda: self.questions("a"), "the question")
        os.kill(server, signal.SIGKILL)
        until(lambda: not is_alive(server), "the server to die")
        until(lambda: self.questions("a"), "the question to come back")
        self.abx("answer", "a", "session")
        self.wait_text("a", "hello from asked.test")
        self.assertTrue(is_alive(proxy))
        self.abx("stop", "a")
        until(lambda: not is_alive(proxy), "the proxy to end")

    def test_the_death_of_the_proxy_is_reported(self):
        self.start("other", "--allow", "a.test")
        other = self.proxy_pid()
        self.env["TOKEN"] = CANARY
        self.start("a", "--secret", "TOKEN=api.test")
        os.kill(self.proxy_pid(), signal.SIGKILL)
        self.expect_warning("a", 'has ended, so it reaches nothing; "abx-tui restart a" resumes')
        self.refused(1, "has lost its proxy", "network", "allow", "a", "a.test")
        self.reaches("other", "a.test")
        self.assertEqual(self.proxy_pid(), other)
        self.abx("restart", "a")
        self.abx("network", "allow", "a", "a.test")
        self.reaches("a", "a.test")
        self.assertNotIn("has ended", self.call("list").stderr)

    def test_a_proxy_without_keys_comes_back_with_its_rules_three_times(self):
        self.start("a", "--policy", "deny")
        self.abx("network", "allow", "a", "a.test")
        self.type("a", "kept=yes")
        for number in signal.SIGKILL, signal.SIGTERM, signal.SIGKILL:
            old = self.proxy_pid()
            os.kill(old, number)
            until(lambda: not is_alive(old), "the proxy to end")
            self.reaches("a", "a.test")
        self.is_refused("a", "b.test")
        self.expect_warning("a", "a new one runs")
        self.type("a", "echo $kept")
        self.wait_text("a", "^yes$")
        os.kill(self.proxy_pid(), signal.SIGKILL)
        self.expect_warning("a", "has ended, so it reaches nothing")

    def test_a_start_that_waits_for_its_image_has_one_proxy(self):
        self.start("first")
        self.write("fragment", f"RUN sleep 1 # {self.root}\n")
        prepare = f"prepare: {{dockerfiles: [{self.project}/fragment], network: off}}"
        self.settings(f"image: {BUSYBOX_IMAGE}\n{prepare}\n")
        self.start("a", "--allow", "a.test")
        self.addCleanup(self.podman, "rmi", "--force", self.sessions()["a"]["image"])
        self.reaches("a", "a.test")
        self.assertNotIn("proxy", self.read(f"{self.state}/server.log"))
        self.abx("stop", "a")

    def test_a_proxy_that_died_with_the_server_comes_back(self):
        self.start("a", "--allow", "a.test")
        proxy = self.proxy_pid()
        self.abx("server", "stop")
        os.kill(proxy, signal.SIGKILL)
        self.reaches("a", "a.test")

    def test_a_proxy_with_the_password_of_an_upstream_is_not_stored(self):
        self.start("a", env={"http_proxy": f"http://me:made-up-word@{self.world.address}"})
        os.kill(self.proxy_pid(), signal.SIGKILL)
        self.expect_warning("a", "has ended, so it reaches nothing")
        found = subprocess.run(["grep", "-rl", "made-up-word", self.state], capture_output=True)
        self.assertEqual(found.stdout, b"")


class Keys(NetworkCase):
    def test_the_key_goes_only_to_its_host_and_is_found_nowhere(self):
        api, other = Server(self), Server(self)
        routes = ("--route", f"api.test={api.address}", "--route", f"other.test={other.address}")
        for name in "ab":
            self.start(name, *routes, "--secret", "TOKEN=api.test", env={"TOKEN": CANARY})
        stand_in = self.inside("a", "printf %s $TOKEN")
        header = ("--header", f"Authorization: Bearer {stand_in}")
        for host, mock, key in (("api.test", api, CANARY), ("other.test", other, stand_in)):
            self.assertIn("hello", self.fetch("a", f"http://{host}/", *header))
            self.assertEqual(mock.requests[-1][1]["Authorization"], f"Bearer {key}")
        self.assertIn(" 403 ", self.fetch("b", "http://api.test/", *header))
        self.assertIn(" 403 ", self.fetch("a", "http://api.test/", "--header", "X-Api-Key: sk-x"))
        self.assertEqual(len(api.requests), 1)

        session = self.sessions()["a"]
        held = {"name": "TOKEN", "inside": False, "hosts": ["api.test"]}
        self.assertEqual(session["credentials"], [held])
        everything = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /run/abx-tui/* 2>&1; true"
        seen = self.inside("a", everything) + self.podman("inspect", session["container"])
        self.assertIn(stand_in, seen)
        self.assertNotIn(CANARY, seen + json.dumps(session))
        found = subprocess.run(["grep", "-rlaF", CANARY, self.root], capture_output=True)
        self.assertEqual(found.stdout, b"")

    def test_a_base_url_implies_a_route_and_tokens_are_counted(self):
        self.own_agent()
        api = Server(self)
        launch = ("--policy=deny", "--base-url", f"http://{api.address}/v1")
        self.start("a", *launch, agent="claude", env={"ANTHROPIC_API_KEY": CANARY})
        script = 'wget -qO- --header "x-api-key: $ANTHROPIC_API_KEY" --post-data {} '
        self.assertIn("usage", self.inside("a", script + "$ANTHROPIC_BASE_URL/messages"))
        path, headers, _ = api.requests[0]
        self.assertEqual(
            (path, headers["Host"], headers["x-api-key"]), ("/v1/messages", api.address, CANARY)
        )
        until(lambda: self.sessions()["a"]["tokens"] == {"input": 1200, "output": 34}, "tokens")
        Tmux(self, "abx-tui attach a").expect("1k tokens")

    def test_a_well_known_model_host_is_inspected_in_any_session(self):
        self.start("a", "--allow", "api.openai.com")
        self.fetch("a", "http://api.openai.com/any", "--post-data", f'{{"text": "{CANARY}"}}')
        self.assertRegex(json.loads(self.world.requests[0][2])["text"], r"^\[REDACTED")
        self.asking("a", "api.anthropic.com")

    def test_a_key_that_cannot_be_held_is_left_out_and_named(self):
        self.own_agent("cursor")
        env = {"CURSOR_API_KEY": CANARY}
        self.start("a", agent="cursor", env=env)
        self.assertIn("CURSOR_API_KEY is left out", str(self.sessions()["a"]["warnings"]))
        self.assertEqual(self.inside("a", "echo $CURSOR_API_KEY"), "\n")
        self.start("b", "--allow-key", "CURSOR_API_KEY", agent="cursor", env=env)
        self.assertEqual(self.inside("b", "echo $CURSOR_API_KEY"), CANARY + "\n")
        self.assertRegex(self.abx("list"), r"\nb .*key inside")

    def test_a_sign_in_keeps_working_and_is_shown(self):
        self.own_agent()
        api = Server(self)
        self.write(f"{self.state}/agents/claude/home/.claude/.credentials.json", "{}")
        route = ("--route", f"api.anthropic.com={api.address}")
        self.start("a", *route, agent="claude", env={"ANTHROPIC_API_KEY": CANARY})
        self.fetch("a", "http://api.anthropic.com/", "--header", "Authorization: Bearer renewed")
        self.assertEqual(api.requests[0][1]["Authorization"], "Bearer renewed")
        self.assertEqual(self.sessions()["a"]["credentials"][1]["name"], "sign-in")
        self.assertIn("signed in as well", str(self.sessions()["a"]["warnings"]))

    def test_the_agent_cannot_touch_the_audit_or_the_classifier(self):
        self.start("a", "--audit", "logs/net")
        self.assertEqual(len(os.listdir(f"{self.project}/logs/net")), 1)
        self.refused(1, "Read-only", "exec", "a", "--", "touch", "logs/net/x")
        self.refused(1, "busy", "exec", "a", "--", "mv", "logs", "old")
        os.symlink(self.home, f"{self.project}/link")
        self.refused(1, "is a link in a folder", "shell", "--dry-run", "--audit", "link/net")
        self.write("judge", "#!/bin/sh\n", 0o755)
        self.refused(1, "runs on the host", "shell", "--dry-run", "--dlp-classifier", "./judge")


class Cockpit(NetworkCase):
    def test_a_question_takes_no_keys_until_the_inbox_is_opened(self):
        self.start("a")
        tmux = Tmux(self, "abx-tui attach a")
        tmux.expect("net proxy")
        waiting = self.asking("a", "new.test")
        tmux.expect("reach new.test?", "answer (1)")
        tmux.type("echo yes-$((6*7))-osad")
        tmux.expect("yes-42-osad")
        self.assertIsNone(waiting.poll())
        tmux.prefix("i")
        tmux.expect("o once   s this session   a always   d deny")
        until(lambda: tmux.screen().count("yes-42") > 1 or "│ yes-42" in tmux.screen(), tmux.screen)
        tmux.keys("s")
        self.assertEqual(self.outcome(waiting), "hello from new.test\n")
        tmux.expect("Nobody is waiting")

    def test_presets_are_offered_once_for_a_project(self):
        self.write("package.json", "{}")
        tmux = Tmux(self, "abx-tui shell --name a")
        tmux.expect("allow the presets npm?")
        self.expect_state("a", "idle")
        self.abx("answer", "a", "suggested")
        self.reaches("a", "nodejs.org")
        Tmux(self, "abx-tui shell --name b").expect("net proxy")
        self.expect_state("b", "idle")
        self.reaches("b", "nodejs.org")
        self.assertEqual(self.questions("b"), {})

    def test_the_network_tab_shows_hosts_and_edits_rules(self):
        self.start("a", "--allow", "one.test", "--policy", "deny")
        self.reaches("a", "one.test")
        tmux = Tmux(self, "abx-tui attach a")
        tmux.expect("net proxy")
        tmux.prefix("N")
        tmux.expect("Other hosts: deny", "allowed one.test:80")
        self.is_refused("a", "two.test")
        tmux.expect("denied  two.test:80")
        tmux.keys("d")
        tmux.expect("deny    one.test")
        self.is_refused("a", "one.test")
        tmux.keys("+", *"no/host", "Enter")
        tmux.expect("is not a host name")
        tmux.keys("+", *"two.test", "Enter")
        tmux.expect("allow   two.test")
        self.reaches("a", "two.test")

    def test_a_new_session_takes_its_rules_from_the_form(self):
        tmux = Tmux(self, "abx-tui")
        tmux.expect("start a session")
        tmux.keys("Enter", "PageUp", *"one.test", "Down", *"two.test", "Tab", "d")
        tmux.expect("Allowed: one.test")
        tmux.keys("Enter")
        tmux.expect("idle")
        self.reaches("shell-project", "one.test")
        self.is_refused("shell-project", "two.test")


if __name__ == "__main__":
    main()
