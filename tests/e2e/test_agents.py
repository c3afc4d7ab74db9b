"""Agents, mounts and images in real sandboxes. A script stands in for each agent's program."""

import json
import os
import re
import socket
import subprocess

import harness
from harness import BUSYBOX_IMAGE, until
from terminals import Pty, Tmux

STAND_IN = '#!/bin/sh\nprintf "%s\\n" "${0##*/}" "$@" >>calls\nenv >variables\n. ./then\n'


class Sandboxes(harness.SandboxCase):
    def setUp(self):
        super().setUp()
        self.config = f"{self.root}/abx/config"
        self.settings("")

    def settings(self, text):
        path = "environment: {PATH: '/workspace/project/bin:/bin'}\n"
        self.write(f"{self.config}/config.yaml", f"network: off\n{path}{text}")

    def git(self, *args):
        command = ["git", "-C", self.project, *args]
        return subprocess.check_output(command, env=self.env, text=True)

    def found_in(self, folder, text):
        return subprocess.run(["grep", "-rlF", text, folder], capture_output=True).stdout


class Agents(Sandboxes):
    def setUp(self):
        super().setUp()
        for name in ("claude", "codex", "cursor-agent", "opencode"):
            self.write(f"bin/{name}", STAND_IN, 0o755)

    def launch(self, *args, then="", **options):
        self.write("then", then)
        self.write("calls", "")
        return self.abx("--image", BUSYBOX_IMAGE, *args, **options)

    def variables(self):
        return dict(line.split("=", 1) for line in self.read("variables").splitlines())

    def test_only_declared_variables_of_this_client_get_in(self):
        self.abx("list", env={"ANTHROPIC_AUTH_TOKEN": "the-servers"})
        env_file = self.write(f"{self.config}/env", "CLAUDE_CODE_OAUTH_TOKEN=made-up-2\nOTHER=1\n")
        env = {"ANTHROPIC_API_KEY": "made-up-1", "OPENAI_API_KEY": "no", "GH_TOKEN": "no"}
        self.launch("claude", "--detach", "--name", "a", then="echo ready; sleep 99", env=env)
        self.wait_text("a", "ready")
        got = self.variables()
        self.assertIn("stand-in", got["ANTHROPIC_API_KEY"])
        self.assertIn("stand-in", got["CLAUDE_CODE_OAUTH_TOKEN"])
        self.assertFalse({"OPENAI_API_KEY", "GH_TOKEN", "OTHER", "ANTHROPIC_AUTH_TOKEN"} & set(got))
        session = self.sessions()["a"]
        sources = ["ANTHROPIC_API_KEY=environment", f"CLAUDE_CODE_OAUTH_TOKEN={env_file}"]
        self.assertEqual(session["key_sources"], sources)
        self.assertIn(b"session.json", self.found_in(self.state, sources[0]))
        self.assertEqual(self.found_in(self.state, "made-up"), b"")
        self.assertNotIn("made-up", self.podman("inspect", session["container"]))

    def test_streams_arguments_and_exit_code_pass_through_a_setup_script(self):
        self.write("then", "cat; echo trouble >&2; exit 7")
        args = ["exec", "a  b", "", "$HOME", "'", "--"]
        result = self.call("codex", ".", "--image", BUSYBOX_IMAGE, "--", *args, input=b"\0\xff")
        self.assertEqual((result.returncode, result.stdout), (7, b"\0\xff"))
        self.assertTrue(result.stderr.endswith(b"trouble\n"))
        calls = self.read("calls").split("\n")[:-1]
        self.assertEqual(calls[-len(args) - 2 :], ["--sandbox", "danger-full-access", *args])

    def test_the_git_identity_goes_in_but_not_what_the_repository_includes(self):
        self.git("config", "--global", "user.name", "Zoë O'Neil")
        self.git("config", "--global", "user.email", "home@example.com")
        self.git("init", "-q")
        self.git("config", "user.email", "work@example.com")
        self.git("config", "include.path", self.write(f"{self.root}/x", "[user]\nname=Outside"))
        self.launch("claude", env={"GIT_COMMITTER_NAME": "Robot"})
        self.assertEqual(self.variables()["GIT_COMMITTER_NAME"], "Robot")
        settings = self.launch("claude", then="cat $GIT_CONFIG_SYSTEM")
        self.assertIn("Zoë O'Neil", settings)
        self.assertNotIn("Outside", settings)

    def test_three_ways_to_sign_in(self):
        host = self.write(f"{self.home}/.claude/.credentials.json", "hosts-token")
        swap = "cd ~/.claude; cat .credentials.json; echo -n new >t; mv t .credentials.json"
        self.assertEqual(self.launch("claude", "--sign-in", "copy", then=swap), "hosts-token")
        self.assertEqual(self.read(host), "hosts-token")
        self.assertEqual(self.found_in(f"{self.root}/abx", "hosts-token"), b"")
        self.assertEqual(self.launch("claude", "--sign-in", "own", then=swap), "")
        self.assertEqual(self.launch("claude", then=swap), "new")
        self.assertEqual(self.read(host), "hosts-token")
        self.launch("claude", "--sign-in", "host", "--detach", "--name", "a", then=swap)
        self.wait_exit("a")
        self.assertEqual(self.read(host), "new")
        self.assertIn("~/.claude is mounted writable", " ".join(self.sessions()["a"]["warnings"]))

    def test_vertex_has_gcloud_read_only_and_its_own_state(self):
        self.write(f"{self.home}/.config/gcloud/credentials", "made-up\n")
        self.write(f"{self.home}/.claude/.credentials.json", "{}")
        self.launch("claude", "--sign-in", "own", then="touch ~/.claude/claudes")
        env = {"CLOUD_ML_REGION": "r", "ANTHROPIC_VERTEX_PROJECT_ID": "p", "ANTHROPIC_API_KEY": "k"}
        script = "cd ~/.config; cat gcloud/*; ls -A ~/.claude; ! touch gcloud/a && touch b"
        self.assertEqual(self.launch("claude-vertex", then=script, env=env), "made-up\n")
        got = self.variables()
        self.assertEqual((got["CLAUDE_CODE_USE_VERTEX"], got["CLOUD_ML_REGION"]), ("1", "r"))
        self.assertNotIn("ANTHROPIC_API_KEY", got)

    def test_codex_signs_in_by_device_code_unless_it_has_a_key(self):
        self.launch("codex", "--detach", "--name", "a")
        self.wait_exit("a")
        self.assertEqual(self.read("calls").split()[:4], "codex login --device-auth codex".split())
        self.launch("codex", "--detach", "--name", "b", env={"OPENAI_API_KEY": "made-up"})
        self.wait_exit("b")
        self.assertNotRegex(self.read("calls"), "login|made-up")
        self.launch("codex", "logout")
        self.assertEqual(self.read("calls").split(), ["codex", "logout"])

    def test_cursor_keeps_both_folders(self):
        script = "cd; ls .cursor/* .config/cursor/*; touch .cursor/a .config/cursor/b"
        self.launch(
            "cursor", "--allow-key=CURSOR_API_KEY", then=script, env={"CURSOR_API_KEY": "made-up"}
        )
        self.assertEqual(self.variables()["CURSOR_API_KEY"], "made-up")
        kept = self.launch("cursor", "--", "chat", "x", then=script)
        self.assertEqual(kept.split(), [".config/cursor/b", ".cursor/a"])
        self.assertEqual(self.read("calls").split(), ["cursor-agent", "chat", "x"])

    def test_opencode_gets_a_configuration(self):
        self.env.update(AI_SANDBOX_OPENCODE_API_KEY="made-up", AI_SANDBOX_OPENCODE_MODEL="a/b:c")
        self.launch("opencode", then="mkdir ~/.local/share/other ~/.cache/other")
        made = json.loads(self.variables()["OPENCODE_CONFIG_CONTENT"])
        self.assertEqual(made["model"], "sandbox/a/b:c")
        self.assertEqual(made["provider"]["sandbox"]["options"]["baseURL"], "https://ollama.com/v1")
        self.launch("opencode", "--no-api-key", "--model", "m", "--base-url", "http://x.test/v1")
        self.assertRegex(self.read("variables"), '"sandbox/m".*"http://x.test/v1"')
        self.assertNotIn("made-up", self.read("variables"))


class Mounts(Sandboxes):
    def test_agbx_mounts(self):
        self.write('a, é: "b"/file', "one\n")
        self.write("note", "two\n")
        self.write(
            ".agbx.yaml",
            """mounts:
  - {source: './a, é: "b"', target: '/agbx/x, é: "y"'}
  - {source: note, target: /agbx/deep/note, read_only: false}
""",
        )
        script = "cd /agbx; cat x*/file deep/note; ! touch x*/file && echo three >deep/note"
        self.assertEqual(self.abx("run", "--", "sh", "-c", script), "one\ntwo\n")
        self.assertEqual(self.read("note"), "three\n")

    def test_a_linked_worktree_gets_its_repository(self):
        self.git("init", "-q")
        self.git("-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "a")
        self.git("worktree", "add", "-q", "../one")
        self.git("worktree", "add", "-q", "../two")
        self.refused(1, "--linked-git mount", "run", "../one", "--", "true")
        script = """cd "$(sed 's/gitdir: //' .git)" && cat HEAD && test -f "$(cat gitdir)" &&
            test -d ../../objects && ! rm ../two/HEAD"""
        launch = ("run", "../one", "--linked-git")
        self.assertEqual(
            self.abx(*launch, "mount", "--", "sh", "-c", script), "ref: refs/heads/one\n"
        )
        self.abx(*launch, "skip", "--", "test", "!", "-e", self.project)

    def test_an_open_network_does_not_reach_the_hosts_loopback(self):
        alone = [name for _, name in socket.if_nameindex()] == ["lo"]
        if not alone or not os.access("/dev/net/tun", os.R_OK | os.W_OK):
            self.skipTest("this needs a network namespace with only loopback, and /dev/net/tun")
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
            self.sandbox("a", "--network", "open", "--dns", "10.0.2.3")
            self.assertIn("nameserver 10.0.2.3", self.inside("a", "cat /etc/resolv.conf"))
            gateway = self.inside("a", "ip route").split("default via ")[1].split()[0]
            for address in ("127.0.0.1", gateway):
                self.inside("a", f"! nc -w 1 {address} {port} </dev/null")
            listener.setblocking(False)
            self.assertRaises(BlockingIOError, listener.accept)


class Images(Sandboxes):
    def setUp(self):
        super().setUp()
        self.mark = os.path.basename(self.root)
        self.settings("prepare: {network: off}\n")
        self.addCleanup(self.remove_images)

    def remove_images(self):
        self.abx("stop", "--all")
        for row in json.loads(self.abx("cache", "list", "--json")):
            if row["status"] in ("this project", "other project", "unused"):
                self.podman("rmi", row["image"], check=False)

    def fragment(self, instructions):
        self.write("f.Dockerfile", f"# {self.mark}\n{instructions}")
        self.write(".abx.yaml", "prepare: {dockerfiles: [f.Dockerfile]}")
        self.abx("trust")

    def status(self, image, **options):
        rows = json.loads(self.abx("cache", "list", "--json", **options))
        return next((row["status"] for row in rows if row["image"] == image), None)

    def test_base_agent_and_fragments_layer_in_order(self):
        base = self.abx("prepare", "shell").split()[-1]
        own = f"ARG BASE\nFROM $BASE\n# {self.mark}\nCOPY order /order\n"
        self.write(f"{self.config}/agents/mine/Containerfile", own)
        self.write(f"{self.config}/agents/mine/order", "agent\n")
        self.write(
            f"{self.config}/agents/mine/agent.yaml", "command: [sh, -c, cat /order; echo $EDITOR]"
        )
        self.write("shared", "RUN echo shared \\\r\n  >>/order\r\n")
        self.write("own", "run echo own >>/order")
        text = "providers: {mine: {dockerfiles: [own]}}\nprepare: {dockerfiles: [shared]}\n"
        self.write(".agbx.yaml", f"{text}image: {base}")
        self.abx("trust")
        self.assertEqual(self.abx("mine"), "agent\nshared\nown\nvim\n")
        self.assertNotIn("Building", self.abx("--build", "mine"))
        before = self.abx("mine", "--dry-run")
        self.write(f"{self.config}/agents/mine/order", "changed\n")
        self.assertNotEqual(self.abx("mine", "--dry-run"), before)

    def test_a_change_rebuilds_and_prune_takes_only_the_unused(self):
        self.fragment("RUN cat /proc/sys/kernel/random/uuid >/built")
        old = self.abx("prepare", "shell").split()[-1]
        first = self.abx("shell", "--", "-c", "cat /built")
        self.assertIn("Building", self.abx("prepare", "shell", "--force"))
        self.assertNotEqual(self.abx("shell", "--", "-c", "cat /built"), first)
        self.fragment("ENV A=b")
        self.assertEqual(self.abx("shell", "--", "-c", "echo $A"), "b\n")
        new = self.abx("prepare", "shell").split()[-1]
        self.assertEqual((self.status(old), self.status(new)), ("unused", "this project"))
        self.assertEqual(self.status(new, cwd=self.root), "other project")
        elsewhere = {"ABX_HOME": self.folder("another")}
        self.assertEqual(self.status(old, env=elsewhere), "unattributed")
        self.assertIn("nothing to prune", self.abx("cache", "prune", "--apply", env=elsewhere))
        self.assertIn(f"would remove {old}", self.abx("cache", "prune"))
        removed = self.abx("cache", "prune", "--apply").splitlines()
        self.assertIn(f"removed {old}", removed)
        self.assertEqual(len(removed), 2, "the image that --force replaced goes too")
        self.assertEqual((self.status(old), self.status(new)), (None, "this project"))

    def test_a_first_launch_shows_its_build_and_can_be_cancelled(self):
        def building():
            return subprocess.run(["pgrep", "-f", f"sleep 98; : {self.mark}"], stdout=-1).stdout

        def working():
            return set(self.podman("ps", "-qa", "--external", "--filter=name=working").split())

        before = working()
        self.fragment(f"RUN echo half$((1+1)); sleep 98; : {self.mark}")
        terminal = Tmux(self, "abx-tui shell --name a")
        terminal.expect("Building localhost/abx-tui/shell:", "half2")
        self.assertTrue(building())
        terminal.keys("C-c")
        until(lambda: not self.sessions() and not building(), "the build to end")
        self.assertNotIn("this project", self.abx("cache", "list"))
        until(lambda: working() <= before, "podman's working container to go")

    def test_a_failed_build_says_why(self):
        self.fragment("RUN echo no such package >&2; exit 3")
        self.refused(1, "no such package", "shell", "--detach")
        self.assertEqual(self.sessions(), {})

    def test_a_listing_outlasts_an_image_that_is_removed_meanwhile(self):
        self.write(
            f"{self.root}/bin/podman",
            f"""#!/bin/sh
            case " $* " in *" images "*)
                mkdir {self.root}/raced && echo Error: image not known >&2 && exit 125
            esac
            exec {harness.find("podman")} "$@"
            """,
            0o755,
        )
        env = {"PATH": f"{self.root}/bin:{self.env['PATH']}"}
        self.assertIsInstance(json.loads(self.abx("cache", "list", "--json", env=env)), list)
        self.assertTrue(os.path.exists(f"{self.root}/raced"))

    def test_init_pins_a_local_image(self):
        self.abx("prepare", "shell")
        name = f"localhost/{self.mark.replace('_', 'x')}"
        self.podman("tag", BUSYBOX_IMAGE, name + ":1.0")
        self.addCleanup(self.podman, "rmi", name + ":1.0")
        self.refused(1, "--image", "init")
        terminal = Pty(self, "init")
        terminal.expect(b"Which one?")
        terminal.send(b"l\n")
        terminal.expect(b"Its number")
        terminal.send(re.search(rb"(\d+)  " + name.encode(), terminal.output)[1] + b"\n")
        self.assertEqual(terminal.finish(), 0)
        digest = self.podman("inspect", "--format={{.Digest}}", BUSYBOX_IMAGE)
        self.assertIn(f'name: {name}\n  tag: "1.0"\n  digest: {digest}', self.read(".abx.yaml"))
        self.assertEqual(self.abx("run", "--", "echo", "runs"), "runs\n")
        self.write(".abx.yaml", self.read(".abx.yaml") + "prepare: {dockerfiles: [f]}")
        self.write("f", "ENV A=built")
        self.abx("trust")
        self.assertEqual(self.abx("run", "--", "sh", "-c", "echo $A"), "built\n")
        self.refused(1, "already exists", "init", "--image", "debian")

    def test_init_searches_a_registry(self):
        answers = """#!/bin/sh
case $* in
*--list-tags*docker.io/library/golang) echo '[{"Tags": ["1.25"]}]' ;;
*search*docker.io/go) echo '[{"Name": "docker.io/library/golang"}]' ;;
*inspect*) echo '[{"Digest": "sha256:%s"}]' ;;
esac
"""
        self.write(f"{self.root}/bin/podman", answers % ("a" * 64), 0o755)
        terminal = Pty(self, "init", env={"PATH": f"{self.root}/bin"})
        terminal.send(b"search\ngo\n1\n1.25\n")
        self.assertEqual(terminal.finish(), 0, terminal.output)
        self.assertIn(f"golang:1.25@sha256:{'a' * 64}\n", self.abx("shell", "--dry-run"))


class Doctor(Sandboxes):
    def findings(self, code, **options):
        result = self.call("doctor", "--json", **options)
        self.assertEqual(result.returncode, code, result.stdout + result.stderr)
        found = {row["check"]: row for row in json.loads(result.stdout)}
        self.assertEqual([r for r in found.values() if r["status"] != "ok" and not r["remedy"]], [])
        return {check: row["status"] for check, row in found.items()}

    def test_it_covers_the_host_and_the_sandbox(self):
        found = self.findings(0)
        host = {"podman", "subuids", "cgroups", "storage driver", "network", "lingering", "BPF"}
        self.assertLess(host, set(found))
        self.assertEqual(found["capabilities"], "ok")

    def test_it_notices_hardening_that_is_not_applied(self):
        loosen = f"""#!/bin/sh
for word; do
    shift
    case $word in --cap-drop=* | *no-new-privileges) ;; *) set -- "$@" "$word" ;; esac
done
exec {harness.find("podman")} "$@"
"""
        self.write(f"{self.root}/bin/podman", loosen, 0o755)
        found = self.findings(1, env={"PATH": f"{self.root}/bin:{self.env['PATH']}"})
        failed = {check for check, status in found.items() if status == "fail"}
        self.assertEqual(failed, {"capabilities", "no-new-privileges"})

    def test_without_podman(self):
        self.assertEqual(self.findings(1, env={"PATH": self.folder("empty")})["podman"], "fail")


if __name__ == "__main__":
    harness.main()
