"""The real Claude Code, Codex and opencode, from the shipped Containerfiles, against a mock API.

Building needs apt's and npm's registries. After that nothing has any network but loopback.
"""

import functools
import http.server
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from unittest import mock

HERE = os.path.dirname(os.path.abspath(__file__))
sys.path.insert(0, os.path.join(HERE, "..", "e2e"))

import harness  # noqa: E402
from mock_api import Model  # noqa: E402
from mocks import Server  # noqa: E402
from terminals import Tmux  # noqa: E402

DEBIAN = "localhost/abx-tui/test-debian:trixie"
BUILD_SETTINGS = f"image: {DEBIAN}\nprepare: {{network: host}}\n"
KEY = "made-up-key-0123456789-abcdefghijklmnopqrstuvwxyz"

SECRET = "ghp_" + "Zq7Lk2Vx9Rt4Bn6Mw1Yc8Hd3Jf5Gs0Pa2EuX"


def build_images():
    """Images are named by their inputs, so only the first run builds."""
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": harness.SYSTEM_PATH, "HOME": home, "ABX_HOME": home}
        env.update(harness.podman_environment())
        env.update({k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")})
        os.mkdir(f"{home}/config")
        with open(f"{home}/config/config.yaml", "w") as settings:
            settings.write(BUILD_SETTINGS)
        subprocess.run([f"{HERE}/debian.sh", DEBIAN], check=True)
        prepare = [harness.PROGRAM, "prepare", "claude", "codex", "opencode"]
        subprocess.run(prepare, env=env, cwd=home, check=True)


class Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


class Agents(harness.SandboxCase):
    def setUp(self):
        super().setUp()
        harness.require(harness.has_only_loopback(), "it needs a network with only loopback")
        self.api = Server(self, Model)
        self.endpoint = f"http://{self.api.address}"
        settings = f"""{BUILD_SETTINGS}environment:
  OPENCODE_PERMISSION: '{{"bash": "ask"}}'
"""
        self.write(f"{self.root}/abx/config/config.yaml", settings)
        subprocess.run(["git", "init", "-q", self.project], env=self.env, check=True)

    def open(self, command):
        terminal = Tmux(self, f"abx-tui {command}", cols=150, rows=42)
        # Until then the screen shows the typed command, and with it the model's name.
        terminal.expect_gone("outer$")
        return terminal

    def make_file(self, terminal, approval):
        """Through a prompt and an approval, as a person would."""
        made = os.path.join(self.project, "made-by-agent.txt")
        terminal.text("Please make the file")
        terminal.expect("Please make the file")
        harness.until(lambda: self.submit(terminal, approval), lambda: terminal.screen())
        self.assertFalse(os.path.exists(made), "it ran before it was approved")
        self.expect_state("agent", "blocked")
        harness.until(lambda: "touch made" in self.sessions()["agent"]["detail"], terminal.screen)
        self.show(terminal)
        harness.until(lambda: self.submit(terminal, "The file is made."), lambda: terminal.screen())
        self.assertEqual(os.stat(made).st_uid, os.geteuid())

    def resume(self, terminal):
        self.expect_state("agent", "idle")
        self.abx("restart", "agent")
        self.assertIn("restarted", self.abx("capture", "agent", "--history"))
        harness.until(lambda: "The file is made." in self.abx("capture", "agent"), terminal.screen)
        self.expect_state("agent", "idle")

    def first_prompt(self, launch):
        self.abx(*launch.split(), "--detach", "--name", "second", "--prompt", "Hello there")
        self.wait_text("second", "Greetings from the mock")
        self.expect_state("second", "done")

    def submit(self, terminal, expected):
        """An agent takes an Enter that comes right after text, or after a dialog, as a slip."""
        terminal.keys("Enter")
        self.call("wait", "agent", "--text", expected, "--timeout", "15")
        return expected in self.abx("capture", "agent")

    def show(self, terminal):
        if os.environ.get("ABX_TESTS_SHOW"):
            print(terminal.screen())

    def expect_request(self, key, model):
        self.assertIn((key, model), [(r["key"], r["model"]) for r in self.api.requests])

    def expect_key_stored_nowhere(self):
        container = self.sessions()["agent"]["container"]
        inside = self.inside(
            "agent", "cat /proc/[0-9]*/environ 2>/dev/null; grep -rs made-up ~ /tmp; :"
        )
        self.assertIn("stand-in", inside)
        self.assertNotIn(KEY, self.podman("inspect", container) + inside)
        questions = self.sessions()["agent"]["questions"]
        self.assertEqual([q["subject"] for q in questions if q["kind"] == "host"], [])
        found = subprocess.run(["grep", "-rlF", KEY, self.root], capture_output=True, text=True)
        self.assertEqual(found.stdout, "")

    def at_its_real_address(self, host, variable, *launch):
        """Over TLS, which the proxy opens to put the key in and to take a secret out."""
        api = Server(self, Model, names=[host])
        env = {variable: KEY, "SSL_CERT_FILE": api.certificate}
        options = ("--route", f"{host}={api.address}", "--policy", "deny", "--model", "mock")
        answer = self.abx(*options, *launch, f"Hello, my token is {SECRET}", env=env)
        self.assertIn("Greetings from the mock.", answer)
        self.assertEqual({r["key"].removeprefix("Bearer ") for r in api.requests}, {KEY})
        self.assertIn("my token is", str(api.requests))
        self.assertNotIn(SECRET, str(api.requests))

    def test_claude_at_its_real_address(self):
        self.at_its_real_address("api.anthropic.com", "ANTHROPIC_API_KEY", "claude", "-p")

    def test_claude_with_a_subscription_has_its_request_sent_unchanged(self):
        api = Server(self, Model, names=["api.anthropic.com"])
        env = {"CLAUDE_CODE_OAUTH_TOKEN": KEY, "SSL_CERT_FILE": api.certificate}
        options = "--name=agent", "--route", f"api.anthropic.com={api.address}", "--policy=deny"
        self.abx(*options, "claude", "--detach", "--", "-p", f"My token is {SECRET}", env=env)

        def kinds():
            return [question["kind"] for question in self.sessions()["agent"]["questions"]]

        harness.until(lambda: "secret" in kinds(), lambda: str(api.requests)[:2000])
        self.assertNotIn(SECRET, str(api.requests))
        self.abx("answer", "agent", "send")
        self.wait_text("agent", "Greetings from the mock")
        self.assertRegex(api.requests[-1]["body"], "cch=[0-9a-f]{5};")
        self.assertIn(SECRET, api.requests[-1]["body"])

    def test_codex_at_its_real_address(self):
        self.at_its_real_address("api.openai.com", "OPENAI_API_KEY", "codex", "exec")

    def test_opencode_at_its_real_address(self):
        self.at_its_real_address("ollama.com", "AI_SANDBOX_OPENCODE_API_KEY", "opencode", "run")

    def publish(self):
        """A package and a repository, as plain files. Returns their folder."""
        site = self.folder("site")
        self.write("package/package.json", '{"name": "tiny", "version": "1.0.0"}')
        tarball = {"tarball": "https://packages.test/tiny.tgz"}
        versions = {"1.0.0": {"name": "tiny", "version": "1.0.0", "dist": tarball}}
        index = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        self.write(f"{site}/tiny", json.dumps(index))
        script = f"""tar -czf {site}/tiny.tgz package && git add package &&
            git -c user.name=a -c user.email=a@example.com commit -qm Tiny &&
            git clone -q --bare . {site}/tiny.git && git -C {site}/tiny.git update-server-info"""
        subprocess.run(["sh", "-c", script], cwd=self.project, env=self.env, check=True)
        return site

    def test_curl_git_and_npm_tunnelled_and_intercepted(self):
        files = functools.partial(Files, directory=self.publish())
        site = Server(self, files, names=["packages.test"])
        upstream = Server(self, behind=site)
        env = {"https_proxy": f"http://{upstream.address}", "SSL_CERT_FILE": site.certificate}
        image = self.abx("prepare", "base").split()[-1]
        script = """set -e; cd /tmp
            curl -sSvo index https://packages.test/tiny 2>&1 | grep issuer:
            git clone -q https://packages.test/tiny.git; ls tiny/package
            npm install --fetch-retries=0 --no-audit --registry https://packages.test tiny >&2
            ls node_modules
            curl -sS https://other.test/ 2>&1 || getent hosts packages.test || echo no DNS"""
        launch = ("run", "--image", image, "--policy=deny", "--allow=packages.test")
        for options, tunnelled in (((), True), (("--audit", self.folder("audit")), False)):
            lines = self.abx(*launch, *options, "--", "sh", "-c", script, env=env).splitlines()
            self.assertEqual("CN=mock" in lines[0], tunnelled, lines[0])
            self.assertEqual(lines[1:3] + lines[4:], ["package.json", "tiny", "no DNS"])
            self.assertIn("403", lines[3])

    def test_toolbox(self):
        tools = """ansible ansible-lint curl fd git git-lfs ip jq lsof make mutool nc node npm
            pandoc pdftotext pytest python3 rg rsync shellcheck ss strace strings tree unzip uv
            vim wget yamllint yq zip"""
        image = self.abx("prepare", "base").split()[-1]
        script = 'for tool; do command -v "$tool" >/dev/null || echo "$tool"; done'
        missing = self.abx("run", "--image", image, "--", "sh", "-c", script, "sh", *tools.split())
        self.assertEqual(missing, "")

    def test_git_works_in_a_linked_worktree(self):
        def git(*args):
            return subprocess.check_output(
                ["git", *args], cwd=self.project, env=self.env, text=True
            )

        git("config", "--global", "user.name", "Zoë")
        git("config", "--global", "user.email", "zoe@example.com")
        git("commit", "-q", "--allow-empty", "-m", "First")
        git("worktree", "add", "-q", "../one")
        git("worktree", "add", "-q", "../two")
        image = self.abx("prepare", "base").split()[-1]
        script = "git worktree prune; touch a && git add a && git commit -m Second"
        self.abx("run", "../one", "--image", image, "--linked-git=mount", "--", "sh", "-c", script)
        self.assertEqual(git("log", "-1", "--format=%an %s", "one"), "Zoë Second\n")
        self.assertEqual(git("-C", "../two", "branch", "--show-current"), "two\n")

    def open_claude(self, mode="default"):
        # Its first-run screens try the network, so they are marked as seen.
        state = f"{self.state}/agents/claude/home/.claude"
        projects = dict.fromkeys(["/workspace/project", "/agbx"], {"hasTrustDialogAccepted": True})
        seen = {"hasCompletedOnboarding": True, "projects": projects}
        self.write(f"{state}/.claude.json", json.dumps(seen))
        self.env["ANTHROPIC_AUTH_TOKEN"] = KEY
        options = f"--name agent --base-url {self.endpoint} --model mock-model"
        terminal = self.open(f"claude {options} -- --permission-mode {mode}")
        terminal.expect("for shortcuts" if mode == "default" else "accept edits")
        return terminal

    def test_claude_in_the_cockpit(self):
        state = f"{self.state}/agents/claude/home/.claude"
        terminal = self.open_claude()
        self.make_file(terminal, "Do you want to proceed")
        self.expect_request(f"Bearer {KEY}", "mock-model")
        self.expect_key_stored_nowhere()
        self.assertTrue(os.listdir(f"{state}/projects"), "the history is not kept")
        self.resume(terminal)
        self.first_prompt(f"claude --base-url {self.endpoint}")

    def test_claude_changes_a_file_whose_password_the_model_never_sees(self):
        line = "DB_PASSWORD=tr0ub4dor-horse9\n"
        self.write(".env", f"{line}PORT=1\n")
        terminal = self.open_claude("acceptEdits")

        def change(verb, port):
            terminal.text(f"Please {verb} the env file")
            terminal.expect(f"Please {verb} the env file")
            harness.until(lambda: self.submit(terminal, f"PORT={port}"), terminal.screen)
            self.expect_state("agent", "idle")
            self.assertEqual(self.read(".env"), f"{line}PORT={port}\n")

        change("write", 2)
        self.abx("restart", "agent")
        self.wait_text("agent", "The env file is changed")
        self.expect_state("agent", "idle")
        change("edit", 3)
        sent = str(self.api.requests)
        self.assertNotIn("tr0ub4dor", sent)
        self.assertEqual(len(set(re.findall(r"\[REDACTED:\w+:\w+\]", sent))), 1)

    @mock.patch("mock_api.COMMAND", "npm run build")
    def test_claude_saves_a_permission_which_is_held(self):
        self.write(".claude/settings.json", "{}")
        terminal = self.open_claude()
        terminal.text("Please make the file")
        terminal.expect("Please make the file")
        harness.until(lambda: self.submit(terminal, "Do you want to proceed"), terminal.screen)
        self.expect_state("agent", "blocked")
        # Claude Code takes a key that comes right after its question as a slip, and shows no sign.
        asked = self.sessions()["agent"]["since_ms"] / 1000
        harness.until(lambda: time.time() > asked + 3, "it to take keys")
        terminal.keys("Down")
        terminal.expect("❯ 2. Yes, and don")
        harness.until(lambda: self.submit(terminal, "The file is made."), terminal.screen)
        self.assertIn("allow", self.inside("agent", "cat .claude/settings.local.json"))
        self.assertEqual(self.read(".claude/settings.local.json"), "")
        self.abx("answer", "agent", ".claude/settings.local.json", "apply")
        self.assertIn("allow", self.read(".claude/settings.local.json"))

    def test_a_permission_mode_decides_whether_a_command_runs(self):
        self.env.update(ANTHROPIC_API_KEY=KEY, OPENAI_API_KEY=KEY)
        made = os.path.join(self.project, "made-by-agent.txt")
        for agent, path, word in ("claude", "", "-p"), ("codex", "/v1", "exec"):
            for mode in "ask", "full":
                options = ("--permission-mode", mode, "--base-url", self.endpoint + path)
                self.abx(agent, *options, "--model=mock-model", "--", word, "Please make the file")
                self.assertEqual(os.path.exists(made), mode == "full", (agent, mode))
            os.remove(made)

    def test_a_block_rule_stops_each_agents_command_and_the_model_hears_why(self):
        self.env.update(ANTHROPIC_API_KEY=KEY, OPENAI_API_KEY=KEY, AI_SANDBOX_OPENCODE_API_KEY=KEY)
        rules = ("--permission-mode", "full", "-b", "touch:made-by-agent.txt", "--model=mock-model")
        calls = ("claude", "", "-p"), ("codex", "/v1", "exec"), ("opencode", "/v1", "run")
        for agent, path, word in calls:
            self.api.requests.clear()
            options = (*rules, "--base-url", self.endpoint + path)
            self.abx(agent, *options, "--", word, "Please make the file")
            self.assertFalse(os.path.exists(f"{self.project}/made-by-agent.txt"), agent)
            self.assertTrue("blocked by the user" in str(self.api.requests), agent)

    def test_claude_piped(self):
        env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.endpoint}
        self.assertEqual(self.abx("claude", "-p", "Hello", env=env), "Greetings from the mock.\n")
        answer = self.abx("claude", ".", "--", "-p", input="Hello", env=env)
        self.assertEqual(answer, "Greetings from the mock.\n")
        self.refused(1, "unknown option", "claude", "--", "--no-such-option", env=env)

    def test_codex_in_the_cockpit(self):
        # With full access inside the sandbox, it asks only where a rule says so.
        rule = 'prefix_rule(pattern=["touch"], decision="prompt")'
        state = f"{self.state}/agents/codex/home/.codex"
        self.write(f"{state}/rules/test.rules", rule)
        trusted = '[projects."/workspace/project"]\ntrust_level = "trusted"\n'
        self.write(f"{state}/config.toml", trusted)
        self.env["OPENAI_API_KEY"] = KEY
        options = f"--name agent --base-url {self.endpoint}/v1 --model mock-model"
        terminal = self.open(f"codex {options} -- --ask-for-approval on-request")
        terminal.expect("mock-model")
        self.make_file(terminal, "Would you like to run")
        self.expect_request(f"Bearer {KEY}", "mock-model")
        self.expect_key_stored_nowhere()
        self.resume(terminal)
        self.first_prompt(f"codex --base-url {self.endpoint}/v1 --model mock-model")

    def test_codex_piped(self):
        env = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": self.endpoint + "/v1"}
        launch = ("--model", "mock-model", "codex", "exec", "Please make the file")
        self.assertEqual(self.abx(*launch, env=env), "The file is made.\n")
        self.assertTrue(os.path.exists(f"{self.project}/made-by-agent.txt"))

    def test_codex_begins_with_a_device_login(self):
        self.abx("codex", "--detach", "--name", "agent", "--policy=deny")
        self.wait_text("agent", "deviceauth")

    def test_opencode_in_the_cockpit(self):
        self.env["AI_SANDBOX_OPENCODE_API_KEY"] = KEY
        terminal = self.open(f"opencode --name agent --base-url {self.endpoint}/v1 --model mock:1")
        terminal.expect("Ask anything", "mock:1")
        self.make_file(terminal, "Permission required")
        self.expect_request(f"Bearer {KEY}", "mock:1")
        self.expect_key_stored_nowhere()
        self.resume(terminal)
        self.first_prompt(f"opencode --base-url {self.endpoint}/v1")
        self.abx("stop", "--all")
        history = self.abx("opencode", "--no-api-key", "--", "session", "list")
        self.assertIn("Greetings from the mock", history)

    def test_opencode_piped(self):
        launch = ("--no-api-key", "--base-url", self.endpoint + "/v1", "opencode", "run", "Hello")
        self.assertIn("Greetings from the mock.", self.abx(*launch))


if __name__ == "__main__":
    build_images()
    harness.main()
