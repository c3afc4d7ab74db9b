"""The policy files: the strictest wins, nothing loosens them, and a broken one denies."""

import json
import os
import re
import shlex
import socket
import struct
import subprocess

import harness
from gitbox import GitCase
from harness import until
from mocks import Greeter, Server
from test_config import Planning

ON_HOST = ("run", "--sandbox", "off", "--", "sh", "-c", "test $$ -gt 9 && ! test -e /abx-init")


class Files(Planning):
    def test_every_place_and_spelling_sets_the_floor(self):
        texts = (
            "agents: {sandbox: required}",
            "agents.sandbox: Required",
            "policy:\n  agents:\n    sandbox: required",
            "\ufeffpolicy:\r\n  sandbox: ' required '\r\n",
        )
        places = (
            ".abx.yaml",
            ".agbx.yml",
            f"{self.config}/config.yaml",
            f"{self.config}/policy.yaml",
            f"{self.config}/policy.yml",
        )
        self.assertEqual(self.argv("run", "--sandbox", "off", "--", "true"), ["true"])
        for place in places:
            for text in texts:
                with self.subTest(place=place, text=text):
                    path = self.write(place, text)
                    result = self.call("--dry-run", "run", "--sandbox", "off", "--", "true")
                    os.remove(path)
                    self.assertTrue(result.stdout.startswith("podman "), result.stderr)
                    self.assertRegex(result.stderr, f"policy at {path}:.* overrides --sandbox")

    def test_nothing_hides_or_loosens_the_repositorys(self):
        self.folder("home/project/.git")
        self.folder("home/project/sub/.git")
        self.write(".agbx.yaml", "agents: {sandbox: required}")
        self.write(".abx.yaml", "agents: {sandbox: off}")
        self.settings("sandbox: off\nagents: {sandbox: off}\nprofiles: {p: {sandbox: off}}")
        other = self.write(f"{self.root}/other.yaml", "")
        for way in [], ["sub"], ["--config", other], ["--profile", "p"], ["--sandbox=preferred"]:
            self.assertEqual(self.argv("shell", *way)[0], "podman", way)
        self.settings("")
        self.write(".abx.yaml", "agents: {deny: shell}")
        self.refused(1, "does not let shell", "shell", self.folder("else"), "--dir", self.project)

    def test_a_broken_policy_denies(self):
        cases = {
            "agents: {sandbox: requierd}": "off|preferred|required",
            "agents: {sandbx: required}": 'unknown key "sandbx"',
            "agents: {sandbox: }": "off|preferred|required",
            "policy: strict": '"policy" takes keys',
            "policy: {ask: [git push]}": "a colon must follow",
            "policy:\n  block:\n    - curl:": "needs quotes",
            "policy: {destinations: ['https://a.com']}": "is not a host name",
            "policy: {protected_branches: [a b]}": "is not a branch",
            "policy: {agents": "policy.yaml:",
            "version: 2": "is not known",
        }
        for text, message in cases.items():
            self.write(f"{self.config}/policy.yaml", text)
            for command in ["check"], ON_HOST:
                self.refused(1, message, *command)
        os.remove(f"{self.config}/policy.yaml")
        os.symlink("gone", f"{self.config}/policy.yaml")
        self.refused(1, "nothing starts while a policy cannot be read", *ON_HOST)

    def test_only_agents_that_every_source_allows_start(self):
        self.settings("agents: [claude, codex, shell]")
        self.write(".abx.yaml", "agents: {allow: [Claude, codex, run], deny: [codex]}")
        self.argv("claude")
        for agent in "codex", "shell", "cursor":
            self.refused(1, f"does not let {agent} start", agent, "--dry-run")
        self.refused(1, "it allows claude, codex, shell", *ON_HOST)
        self.assertIn("does not let codex start", self.abx("check", "codex"))
        self.settings("")
        self.refused(1, "does not let codex start", "run", "--", "/usr/bin/codex")
        self.settings("agents: {deny: cluade}")
        self.assertIn('did you mean "claude"', self.call("claude", "--dry-run").stderr)
        self.settings("agents: {allow: []}")
        self.refused(1, "it allows no agent", "claude")

    def test_a_denied_program_does_not_pass_for_another_agent_that_has_it(self):
        self.settings("agents: {deny: claude}")
        self.host("a")
        self.refused(1, "does not let claude start", "exec", "a", "--", "claude")
        self.refused(1, "does not let claude start", "run", "--dry-run", "--", "claude")
        self.settings("agents: [run, claude-vertex]")
        self.abx("run", "--dry-run", "--", "claude")

    def test_destinations_take_the_proxy(self):
        self.write(".abx.yaml", "policy: {destinations: [example.com, '*.example.org']}")
        self.assertIn("destinations: example.com", self.abx("check", "shell", "-v"))
        self.argv("shell", "--route", "example.com=127.0.0.1:8080")
        self.argv("shell", "--network", "off")
        self.assertIn("its model at api.anthropic.com", self.call("claude", "--dry-run").stderr)
        self.refused(1, "takes --network proxy or off", "shell", "--dry-run", "--network", "open")
        self.refused(1, "takes a sandbox", *ON_HOST)
        route = ("--route", "example.com=elsewhere.test:443")
        self.refused(1, "destination of the route", "shell", "--dry-run", *route)

    def test_protection_can_be_made_binding(self):
        self.settings("policy: {protect: on}")
        self.refused(1, "takes a sandbox and --protect on", "shell", "--dry-run", "--protect=off")

    def test_the_system_file_holds_whatever_the_home(self):
        trial = subprocess.run(["unshare", "--mount", "true"], capture_output=True)
        if trial.returncode:
            self.skipTest("a private mount namespace takes root")
        script = """mount -t tmpfs none /etc && mkdir /etc/abx-tui &&
            echo 'agents: {deny: [shell], permission_mode: ask}' >/etc/abx-tui/policy.yaml && "$@"
        """
        self.settings("agents: {allow: [shell, claude], permission_mode: full}")
        for args in ["shell"], ["claude", "--permission-mode", "edit"]:
            command = ["unshare", "--mount", "--propagation=private", "sh", "-c", script, "sh"]
            options = {"env": self.env, "cwd": self.project, "capture_output": True, "text": True}
            result = subprocess.run([*command, harness.PROGRAM, "--dry-run", *args], **options)
            self.assertEqual(result.returncode, 1)
            self.assertIn("the policy at /etc/abx-tui/policy.yaml:1", result.stderr)


class Modes(Planning):
    def line(self, *args):
        return shlex.join(self.command(*args))

    def test_a_mode_becomes_each_agents_flags(self):
        self.assertNotIn("--permission-mode", self.line("claude"))
        self.assertIn("=acceptEdits", self.line("claude", "--permission-mode", "edit"))
        self.assertIn("--force", self.line("cursor", "--permission-mode", "full"))
        codex = self.line("codex", "--permission-mode", "ask")
        self.assertIn("sandbox_mode=read-only", codex)
        self.assertNotIn("danger-full-access", codex)
        self.refused(1, 'shell has no mode "ask"', "shell", "--permission-mode", "ask")

    def test_the_lowest_ceiling_holds(self):
        self.settings("permission_mode: full\nagents: {permission_mode: edit}")
        self.assertIn("=acceptEdits", self.line("claude"))
        self.write(".abx.yaml", "agents: {max_permission_mode: plan}")
        self.assertIn("--permission-mode=plan", self.line("claude"))
        self.refused(1, 'allows at most "plan"', "claude", "--permission-mode", "ask")

    def test_arguments_and_variables_that_exceed_it_are_refused(self):
        self.write(".abx.yaml", "agents: {permission_mode: ask}")
        self.assertIn("--permission-mode=default", self.line("claude", "--", "--model", "x"))
        self.line("codex", "--", "exec", "-c", "model=x", "approve the sandbox change")
        for words in (
            "claude --dangerously-skip-permissions",
            "claude --permission-mode bypassPermissions",
            "claude --permission-mode=acceptEdits",
            "claude --settings {}",
            "codex --yolo",
            "codex exec -sdanger-full-access",
            "codex --sandbox workspace-write",
            "codex -c sandbox_mode=danger-full-access",
            "cursor -f",
            "opencode --auto",
        ):
            agent, *args = words.split()
            self.refused(1, 'at most "ask"', agent, "--no-api-key", "--dry-run", "--", *args)
        self.refused(1, 'use "abx-tui claude"', "run", "--", "claude")
        self.settings("environment: {OPENCODE_PERMISSION: '\"allow\"'}")
        self.refused(1, "the variable OPENCODE_PERMISSION", "opencode", "--no-api-key")
        self.write(f"{self.config}/agents/mine/agent.yaml", "command: [mine]")
        self.refused(1, "does not describe", "mine")


class Requests(harness.Case):
    def ask(self, request):
        """As a client that does not plan would."""
        with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
            link.connect(f"{self.root}/abx/run/server.sock")
            for number, message in enumerate([{"op": "hello", "protocol": 1}, request], 1):
                payload = json.dumps({**message, "id": number}).encode()
                link.sendall(struct.pack("<IB", len(payload), 1) + payload)
                size, _ = struct.unpack("<IB", replies.read(5))
                reply = json.loads(replies.read(size))
        return reply

    def test_the_server_checks_again(self):
        self.host("a")
        spec = {**self.ask({"op": "inspect", "session": "a"})["spec"], "name": "b"}
        claude = {**spec, "agent": "claude", "command": ["true", "--dangerously-skip-permissions"]}
        cases = [
            ("agents: {sandbox: required}", spec, "requires a sandbox"),
            ("agents: {deny: run}", spec, "does not let run start"),
            ("agents: {permission_mode: ask}", claude, "a higher mode"),
            ("agents: {permission_mode: ask}", {**claude, "permission-mode": "ask"}, "dangerously"),
            ("agents: [", spec, "cannot be read"),
        ]
        for text, wanted, message in cases:
            self.write(".abx.yaml", text)
            for op in "launch", "restart":
                self.assertIn(
                    message, self.ask({"op": op, "session": "a", "spec": wanted})["error"]
                )
        self.write(".abx.yaml", "policy: {block: ['id:'], ask: ['df:']}")
        self.ask({"op": "launch", "spec": spec, "env": ["PATH=/usr/bin:/bin"]})
        stored = self.ask({"op": "inspect", "session": "b"})["spec"]
        self.assertEqual((stored["fixed_rules"], stored["asks"]), (["id:"], ["df:"]))

    def test_a_restart_keeps_the_repositorys_policy(self):
        self.write(".abx.yaml", "policy: {block: ['id:'], agents: {deny: claude}}")
        self.host("a", "rm .abx.yaml; echo ready; exec sh")
        self.wait_text("a", "ready")
        self.abx("restart", "a")
        self.assertIn('"id:"', self.call("exec", "a", "--", "sh", "-c", "id").stderr)
        spec = {**self.ask({"op": "inspect", "session": "a"})["spec"], "clauses": []}
        reply = self.ask({"op": "restart", "session": "a", "spec": {**spec, "agent": "claude"}})
        self.assertIn("does not let claude start", reply["error"])

    def test_without_podman_preferred_falls_back_and_required_says_why(self):
        self.env["PATH"] = self.folder("bin")
        launch = ("run", "--sandbox", "off", "--", "/bin/echo", "ran")
        self.write(".abx.yaml", "agents: {sandbox: preferred}")
        result = self.call(*launch)
        self.assertEqual(result.stdout, "ran\n")
        self.assertIn("no sandbox is to be had", result.stderr)
        self.write(".abx.yaml", "agents: {sandbox: required}")
        self.refused(1, "requires a sandbox, and none is to be had: podman", *launch)


class Manual(harness.Case):
    def test_the_threat_model_names_only_tests_that_exist(self):
        top = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
        named = re.findall(r"`(\w+)/(\w+):(\w+)`", self.read(f"{top}/docs/security.md"))
        self.assertGreater(len(named), 40)
        for folder, file, test in named:
            source = "".join(
                self.read(f"{top}/tests/{folder}/test_{file}.{x}") for x in ("py", "c")
            )
            self.assertTrue(re.search(rf"(def test_|TEST\(){test}\b", source), f"{file}:{test}")


class Sandboxes(GitCase):
    def test_no_flag_route_or_live_edit_reaches_past_the_destinations(self):
        self.settings(f"image: {self.image}\npolicy: {{destinations: ['*.a.test', b.test]}}")
        self.write(".abx.yaml", "policy: {destinations: [x.a.test, y.a.test, c.test]}")
        site = Server(self, Greeter)
        routes = [f"--route={name}.test={site.address}" for name in ("x.a", "z.a", "b", "c")]
        self.sandbox("a", "--network=proxy", "--policy=allow", "--allow=b.test", *routes)
        self.call("network", "allow", "a", "c.test")
        script = "for h in x.a z.a b c; do wget -qO /dev/null http://$h.test/ && echo $h; done; :"
        self.assertEqual(self.inside("a", script), "x.a\n")

    def test_sandbox_off_does_not_run_on_the_host(self):
        for floor in "preferred", "required":
            self.write(".abx.yaml", f"agents: {{sandbox: {floor}}}")
            self.assertEqual(self.succeeds("pwd", "--sandbox", "off"), "/workspace/project\n")

    def test_a_push_to_a_protected_branch_is_refused(self):
        self.git("init", "-q", "--bare", "remote")
        self.git("remote", "add", "origin", "remote")
        self.git("config", "remote.origin.receivepack", "git receive-pack")
        self.git("config", "push.default", "current")
        for hook in "pre-push", "post-commit":
            self.write(f".git/hooks/{hook}", f"#!/bin/sh\necho {hook} >>hooks; cat >>hooks", 0o755)
        self.write(".abx.yaml", "protected_branches: [main, release/*]")
        pushes = ["", "origin main", "origin HEAD:main", "origin +@:refs/heads/main", "--all"]
        pushes += ["--mirror", "origin HEAD:release/1/2", "--no-verify"]
        script = "".join(f"if git push {push} </dev/null; then exit 9; fi\n" for push in pushes)
        script += "git commit -q --allow-empty -m Next; git push -q origin HEAD:mainly"
        for sandbox in "required", "off":
            result = self.script(script, "--sandbox", sandbox)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertIn("protects the branch release/1/2", result.stderr)
            self.assertEqual(self.git("-C", "remote", "branch"), "  mainly")
            self.assertRegex(
                self.read("hooks"), "post-commit\npre-push\nHEAD .* refs/heads/mainly "
            )
            os.remove(f"{self.project}/hooks")
        self.sandbox("a")
        self.assertIn("protects the branch", self.call("exec", "a", "--", "git", "push").stderr)

    def test_a_command_that_always_asks_waits_for_the_answer(self):
        self.write(".abx.yaml", "policy: {ask: ['git:tag'], block: ['git:gc']}")
        self.sandbox("a")
        self.assertIn("git:gc", self.call("exec", "a", "--", "sh", "-c", "git gc").stderr)
        self.type("a", "git tag v1")
        self.expect_state("a", "blocked")
        self.assertEqual(self.git("tag"), "")
        self.abx("answer", "a", "once")
        until(lambda: self.git("tag") == "v1", "the tag")


if __name__ == "__main__":
    harness.main()
