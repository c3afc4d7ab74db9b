"""Two sessions of a real agent in one folder each resume their own conversation."""

import json
import os
import subprocess

# It also puts the harness on the path.
from test_real_agents import BUILD_SETTINGS, KEY, Model, Server, build_images, harness

import outages  # isort: skip

NAMES = ("apple", "birch")


class Resume(harness.SandboxCase):
    def setUp(self):
        super().setUp()
        harness.require(harness.has_only_loopback(), "it needs a network with only loopback")
        self.api = Server(self, Model)
        self.endpoint = f"http://{self.api.address}"
        self.settings(BUILD_SETTINGS)
        subprocess.run(["git", "init", "-q", self.project], env=self.env, check=True)

    def heard(self, text):
        """The turns, rather than the requests for a title, that have the text in them."""
        bodies = [request["body"] for request in self.api.requests]
        return [body for body in bodies if text in body and json.loads(body).get("tools")]

    def enter(self, name, text, done):
        """An agent drops what is typed while it starts, and an Enter right after text."""

        def attempt():
            if done():
                return True
            if text in self.abx("capture", name):
                self.abx("send", name, "--key", "Enter")
            else:
                self.abx("send", name, "--key", "C-u")
                self.abx("send", name, "--", text)
            self.call("wait", name, "--state", "working", "--timeout", "2")

        harness.until(attempt, lambda: f"{text} to be taken by:\n{self.abx('capture', name)}")

    def say(self, name, text):
        self.enter(name, text, lambda: self.heard(text))
        self.wait_text(name, rf"(?s){text}.*Greetings from the mock")
        return self.heard(text)[-1]

    def start(self, name, ready, *launch, arguments=()):
        self.abx(*launch, "--detach", "--name", name, "--model", "mock-model", *arguments)
        self.wait_text(name, ready)

    def each_resumes_its_own(self, ready, latest, anew, *launch, before=lambda: None):
        """The first session was started on the latest conversation, and left it for another."""
        first, second = NAMES
        self.start("earlier", ready, *launch)
        self.say("earlier", f"Forget the {first} bush")
        harness.until(lambda: self.sessions()["earlier"]["state"] != "working", "the turn to end")
        self.abx("stop", "earlier")
        self.start(first, "bush", *launch, arguments=["--", *latest.split()])
        self.enter(first, anew, lambda: "bush" not in self.abx("capture", first))
        self.say(first, f"Remember the {first} tree")
        self.start(second, ready, *launch)
        self.say(second, f"Remember the {second} tree")
        before()
        outages.reboot(self)
        self.assertEqual(self.abx("resume", "--all").split(), list(NAMES))
        for name, other in NAMES, NAMES[::-1]:
            self.wait_text(name, "Greetings from the mock")
            if os.environ.get("ABX_TESTS_SHOW"):
                print(self.abx("capture", name))
            request = self.say(name, f"Session {name} is back")
            self.assertIn(f"the {name} tree", request)
            self.assertNotIn(f"the {other} tree", request)
            self.assertNotIn(f"the {name} bush", request)
        self.assertEqual({r["key"].removeprefix("Bearer ") for r in self.api.requests}, {KEY})

    def test_claude(self):
        projects = dict.fromkeys(["/workspace/project", "/agbx"], {"hasTrustDialogAccepted": True})
        seen = {"hasCompletedOnboarding": True, "projects": projects}
        self.write(f"{self.state}/agents/claude/home/.claude/.claude.json", json.dumps(seen))
        self.env["ANTHROPIC_AUTH_TOKEN"] = KEY

        def is_on_disk():
            find = ["grep", "-rl", "Greetings", f"{self.state}/agents/claude/home/.claude/projects"]
            return len(subprocess.run(find, capture_output=True).stdout.split()) == len(NAMES) + 1

        launch = ("claude", "--base-url", self.endpoint, "--permission-mode", "ask")
        self.each_resumes_its_own(
            "for shortcuts",
            "--continue",
            "/clear",
            *launch,
            before=lambda: harness.until(is_on_disk, "its transcripts"),
        )

    def test_claude_takes_the_users_settings_beside_ours(self):
        env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.endpoint}
        self.abx("claude", "--", "--settings", '{"model": "mine"}', input="Hello", env=env)
        self.assertIn("mine", [request["model"] for request in self.api.requests])

    def test_codex(self):
        trusted = '[projects."/workspace/project"]\ntrust_level = "trusted"\n'
        self.write(f"{self.state}/agents/codex/home/.codex/config.toml", trusted)
        self.env["OPENAI_API_KEY"] = KEY
        self.each_resumes_its_own(
            "mock-model", "resume --last", "/clear", "codex", "--base-url", self.endpoint + "/v1"
        )

    def test_opencode(self):
        self.env["AI_SANDBOX_OPENCODE_API_KEY"] = KEY
        self.each_resumes_its_own(
            "Ask anything", "--continue", "/new", "opencode", "--base-url", self.endpoint + "/v1"
        )


if __name__ == "__main__":
    build_images()
    harness.main()
