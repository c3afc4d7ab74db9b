"""What the browser may start, and what it can do in a sandbox."""

import hashlib
import os
import subprocess
import urllib.parse

from site_case import Site, harness, png
from harness import BUSYBOX_IMAGE, Case, SandboxCase, until
from terminals import Tmux


class Folders(Site, Case):
    def offers(self, typed):
        return self.api("GET", f"dirs?path={urllib.parse.quote(typed)}")["dirs"]

    def refuses(self, status, message, **fields):
        self.denied(
            status, message, "POST", "sessions", {"agent": "shell", "dir": "project", **fields}
        )

    def test_completion(self):
        self.serve()
        for name in "Repos/a b/deep", "repos", "Ünits", ".ssh/inner", "../outside/inner":
            self.folder(f"home/{name}")
        self.write("../readme", "")
        for name, target in ("out", "../outside"), ("keys", ".ssh"), ("alias", "repos"):
            os.symlink(target, f"{self.home}/{name}")
        everything = ["~/Repos", "~/alias", "~/project", "~/repos", "~/Ünits"]
        self.assertEqual((self.offers("~/"), self.offers("~")), (everything, everything))
        self.assertEqual(
            self.offers(f"{self.home}/RE"), [f"{self.home}/Repos", f"{self.home}/repos"]
        )
        self.assertEqual((self.offers("ü"), self.offers("~/Repos/")), (["Ünits"], ["~/Repos/a b"]))
        self.assertEqual(self.offers(f"{self.root}/"), [self.home])
        for typed in "~/.", "~/.ssh/", "~/keys/", "~/out/", "~/../outside/", "/etc/", "~/none/":
            self.assertEqual(self.offers(typed), [], typed)
        for number in range(501):
            self.folder(f"home/repos/{number}")
        many = self.api("GET", "dirs?path=~/repos/")
        self.assertEqual((len(many["dirs"]), many["truncated"]), (500, True))

    def test_a_folder_lies_strictly_below_a_root_and_is_not_hidden(self):
        self.serve()
        for name in "home/.ssh/inner", "home/project/.git", "home-too/inner", "outside":
            self.folder(name)
        os.symlink("../outside", f"{self.home}/out")
        os.symlink(".ssh", f"{self.home}/keys")
        self.write("file", "")
        barred = "/", "~", "~/", "project/..", "~/..", f"{self.root}/home-too/inner", "out", "keys"
        for folder in *barred, "~/.ssh/inner", "project/.git", "/none", "none", "project/file":
            self.refuses(403, "is not a folder below", dir=folder)
            self.refuses(403, "is not a folder below", dirs=[f"name={folder}:ro"])
        self.assertEqual(self.sessions(), {})

    def test_a_folder_that_becomes_a_link_after_the_check(self):
        """The image is looked up between the check and the plan, so a made-up podman swaps it."""
        swap = f"#!/bin/sh\ncd {self.home} && rmdir inside && ln -s ../outside inside\n"
        self.write(f"{self.root}/bin/podman", swap, 0o755)
        self.folder("outside")
        self.serve(env={"PATH": f"{self.root}/bin:{self.env['PATH']}"})
        for fields in {"dir": "inside"}, {"dirs": ["inside"]}:
            self.folder("home/inside")
            self.refuses(403, "was replaced", image="any", **fields)
            os.remove(f"{self.home}/inside")

    def test_the_roots_are_configured(self):
        first, second = self.folder("first"), self.folder(".second")
        self.folder(".second/inner")
        self.refused(1, "cannot use the folder", "web", env={"AI_SANDBOX_WEB_ROOTS": "/none"})
        self.refused(1, "not an absolute path", "web", env={"AI_SANDBOX_WEB_ROOTS": "relative"})
        self.write(
            f"{self.root}/abx/config/env", f'AI_SANDBOX_WEB_ROOTS="{first}/ : {second}:"\r\n'
        )
        self.serve()
        self.assertEqual(self.api("GET", "options")["roots"], [first, second])
        self.assertEqual(self.offers(f"{second}/"), [f"{second}/inner"])
        self.refuses(403, "is not a folder below", dir=self.project)

    def test_abx_tuis_own_folders_are_not_mounted(self):
        self.serve(env={"AI_SANDBOX_WEB_ROOTS": self.root})
        self.refuses(403, "only a terminal can allow", dir="abx/config")
        self.refuses(403, "only a terminal can allow", dir="home")
        self.refuses(400, "no such field", dir="home", confirmed=[self.home])

    def test_a_checkout_is_not_of_a_repository_elsewhere(self):
        harness.require(harness.find("git"), "git is not installed")
        self.serve()
        subprocess.run(["git", "init", "-q", self.home], env=self.env, check=True)
        self.refuses(403, "the repository of", worktree=True)

    def test_nor_is_a_linked_worktree(self):
        harness.require(harness.find("git"), "git is not installed")
        self.settings("linked_git: mount")
        self.serve()
        self.write("../.gitconfig", "[user]\nname = Test User\nemail = user@example.com\n")
        script = "git init && git commit --allow-empty -m Begin && git worktree add ~/linked"
        place = {"cwd": self.folder("home/.private"), "env": self.env}
        subprocess.run(["sh", "-c", script], **place, capture_output=True, check=True)
        self.refuses(403, "the repository of", dir="linked")
        self.refuses(403, "the repository of", dirs=["linked:ro"])

    def test_nothing_is_started_unsandboxed_or_looser(self):
        self.serve()
        for mode in "off", " Preferred ":
            self.refuses(403, "starts only sandboxes", sandbox=mode)
        looser = {
            "network": "open",
            "policy": "allow",
            "dlp": "off",
            "protect": False,
            "sign-in": "host",
            "linked-git": "mount",
            "base-url": "https://a.test",
            "dlp-classifier": "/bin/sh",
            "audit": self.home,
            "setup": "true",
        }
        for name, value in looser.items():
            self.refuses(403, "opens more than your configuration", **{name: value})
        for name in "route", "routes", "forward", "secret", "allow-key", "copy", "ceilings":
            self.refuses(403, "cannot set this", **{name: ["a"]})
        self.settings("network: off\npermission_mode: ask")
        self.refuses(403, "opens more", network="proxy")
        for mode in "full", "auto":
            self.refuses(403, "opens more", **{"permission-mode": mode})
        self.settings("network: {policy: {default: deny}}")
        self.refuses(403, "denies the hosts", allow=["a.test"])
        self.refuses(403, "denies the hosts", presets=["npm"])
        self.write(f"{self.root}/abx/config/policy.yaml", "agents: {deny: shell}")
        self.refuses(403, "does not let shell start")
        self.assertEqual(self.sessions(), {})

    def test_a_profile_or_a_project_opens_nothing_either(self):
        self.serve()
        profiles = {
            "starts only sandboxes": "sandbox: off",
            "opens more": "network: open",
            "mounts a folder": f"dirs: [{self.folder('outside')}]",
            "passes in a variable": "variables: [GITHUB_TOKEN]",
        }
        for message, text in profiles.items():
            self.settings(f"profiles:\n  p:\n    {text}\n")
            self.refuses(403, message, profile="p")
        self.assertEqual(self.api("GET", "options")["profiles"], ["p"])
        self.write(".abx.yaml", "network: open")
        self.refuses(403, "only a terminal can allow", network="open")

    def test_fields_go_through_the_validator(self):
        self.serve()
        self.refuses(400, "is not a name", name="a; b")
        self.refuses(400, "memory", memory="much")
        saved = '\ufeff{"agent": "shell",\r\n "dir": "project", "pids": 1}\r\n'.encode()
        self.denied(400, "pids", "POST", "sessions", saved)
        self.refuses(400, "expected text", name=["a"])
        self.refuses(400, "expected text", dir="project\0/x")
        self.refuses(400, "expected a list", rules="git:push")
        self.refuses(400, "is not a host name", allow=["http://a.test/"])
        self.refuses(400, "there is no agent", agent="../shell")
        self.refuses(400, 'give a "dir"', dir=" ")


class Sandboxes(Site, SandboxCase):
    def start(self, **fields):
        return self.api("POST", "sessions", {"agent": "shell", "dir": "~/project", **fields})

    def test_a_start_has_the_dialogs_fields_and_is_always_sandboxed(self):
        self.settings("sandbox: off\nprofiles: {small: {pids: 99}}")
        self.serve()
        self.write("../other/file", "seen\n")
        self.write(".devcontainer/devcontainer.json", "{")
        session = self.start(
            name=" a ",
            profile="small",
            network="off",
            memory="256m",
            cpus=0.5,
            size="90x20",
            dirs=["lib=~/other:ro", ""],
            rules=["rm:-rf"],
            branch="",
        )
        self.assertEqual((session["name"], session["web"], session["sandboxed"]), ("a", True, True))
        self.assertIn("the dev container is not used", " ".join(session["warnings"]))
        protections = session["protections"]
        self.assertEqual((protections["network"], self.size("a")), ("off", (90, 20)))
        self.assertEqual(protections["block"]["rules"], ["rm:-rf"])
        self.assertEqual(str(protections["pids"]["limit"]), "99")
        said = self.inside("a", "cat ../lib/file; touch ../lib/new 2>&1; true")
        self.assertRegex(said, "seen\n.*Read-only")
        again = {"agent": "shell", "dir": "project", "name": "a"}
        self.denied(409, "already exists", "POST", "sessions", again)
        pulled = {**again, "name": "b", "image": "localhost/none:1"}
        self.denied(403, "pulls none", "POST", "sessions", pulled)
        self.start(name="b", command="echo hello; exec cat", image=BUSYBOX_IMAGE, network="off")
        self.wait_text("b", "hello")
        self.api("DELETE", "sessions/a")
        self.assertEqual(list(self.sessions()), ["b"])

    def test_ai_sandboxs_options_share_a_sandbox_but_not_its_other_shells(self):
        self.serve()
        options = "--web-name", "a", "--web-size", "100x30"
        self.abx("shell", "-n", "--detach", *options, env={"AI_SANDBOX_WEB": "1"})
        self.assertEqual((self.names(), self.size("a")), (["a"], (100, 30)))
        Tmux(self, "abx-tui exec a")
        until(lambda: "a-exec" in self.sessions(), "the shell")
        self.assertEqual(self.names(), ["a"])
        self.abx("web", "share", "a-exec")
        self.abx("web", "unshare", "a")
        self.assertEqual([s["parent"] for s in self.api("GET", "sessions")], [None])
        self.assertEqual(
            self.inside("a", "ls /sys/class/net; find / -xdev -name web-token"), "lo\n"
        )

    def test_an_image_is_checked_and_its_path_typed(self):
        self.serve()
        self.start(name="a", network="off", command="stty raw -echo; echo ready; cat >typed")
        self.wait_text("a", "ready")
        self.denied(409, "not a PNG", "POST", "sessions/a/image", b"<svg/>")
        image = png().ljust(10 << 20, b"\0")
        self.api("POST", "sessions/a/image", image)
        path = until(lambda: self.read("typed"), "the path")
        self.assertRegex(path, r"^/tmp/[\w-]+\.png$")
        self.assertIn(hashlib.sha256(image).hexdigest(), self.inside("a", f"sha256sum {path}"))

    def test_questions_are_answered(self):
        self.mock_world()
        self.write(f"{self.root}/abx/config/policy.yaml", "ask: ['touch:']")
        self.serve()
        self.start(name="a")

        def answer(line, kind, word):
            self.type("a", line)
            (asked,) = until(lambda: self.api("GET", "sessions/a")["questions"], "a question")
            self.assertEqual(asked["kind"], kind)
            wrong = {"question": asked["id"], "answer": "maybe"}
            self.denied(400, "is no answer", "POST", "sessions/a/answer", wrong)
            self.denied(400, "question", "POST", "sessions/a/answer", {"answer": word})
            self.api("POST", "sessions/a/answer", {**wrong, "answer": word})

        answer("wget -qO- http://a.test/", "host", "session")
        self.wait_text("a", "hello from a.test")
        answer("/bin/touch made", "command", "once")
        until(lambda: os.path.exists(f"{self.project}/made"), "the command to run")


if __name__ == "__main__":
    harness.main()
