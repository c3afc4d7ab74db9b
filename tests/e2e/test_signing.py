"""The host signs the commits of a sandbox, with real ssh-keygen, ssh-agent and gpg."""

import glob
import os
import signal
import socket
import struct
import subprocess
import zlib

from harness import PATIENCE, find, is_alive, main, require, until
from repositories import RepositoryCase, SandboxedRepositoryCase

INTEGRATION = "abx/integration"
COMMIT = "c() { echo $1 >$1; git add $1; git commit -qm $1; }; "
USER = "Test User <user@example.com> 1700000000 +0000"
REQUEST, SIGNATURE, REFUSED = 1, 2, 3


class Keys:
    def run_tool(self, *argv):
        require(find(argv[0]), f"{argv[0]} is not installed")
        return subprocess.run(argv, env=self.env, check=True, capture_output=True, text=True).stdout

    def configure(self, key, value):
        self.git("config", "--global", key, value)

    def make_ssh_key(self, name):
        path = f"{self.folder('home/.ssh')}/{name}"
        self.run_tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", path)
        return path

    def use_ssh(self):
        self.key = self.make_ssh_key("signing")
        self.public = self.read(f"{self.key}.pub").strip()
        signers = self.write("../signers", f"user@example.com {self.public}\n")
        self.configure("gpg.format", "ssh")
        self.configure("gpg.ssh.allowedSignersFile", signers)
        self.configure("user.signingKey", "~/.ssh/signing")
        self.configure("commit.gpgSign", "true")

    def start_ssh_agent(self, name):
        path = self.env["SSH_AUTH_SOCK"] = f"{self.root}/{name}"
        argv = [find("ssh-agent"), "-D", "-a", path]
        agent = subprocess.Popen(argv, env=self.env, stdout=subprocess.DEVNULL)
        self.addCleanup(agent.wait)
        self.addCleanup(agent.terminate)
        until(lambda: os.path.exists(path), "ssh-agent")
        self.run_tool("ssh-add", self.key)

    def use_gpg(self):
        self.env["GNUPGHOME"] = self.folder("gnupg")
        os.chmod(self.env["GNUPGHOME"], 0o700)
        options = "--batch", "--passphrase", "", "--quick-generate-key"
        self.run_tool("gpg", *options, "Test User <user@example.com>", "ed25519", "sign")
        self.addCleanup(self.run_tool, "gpgconf", "--kill", "gpg-agent")
        self.configure("commit.gpgSign", "true")

    def signatures(self, revision="HEAD", cwd=None):
        """For each commit since the base, newest first: G if it is signed well, N if not at all."""
        return self.git("log", "--format=%G?", revision, f"^{self.base}", cwd=cwd).replace("\n", "")


class SandboxCase(Keys, SandboxedRepositoryCase):
    def start(self, *options):
        launch = ("run", "--detach", "--name", "a", *self.where, *options)
        self.abx(*launch, "--", "sh", "-c", "exec cat")

    def fails(self, script, message):
        result = self.call("exec", "a", "--", "sh", "-ec", COMMIT + script)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(message, result.stderr)

    def connect(self):
        (path,) = glob.glob(f"{self.state}/sessions/*/signing/socket")
        connection = socket.socket(socket.AF_UNIX)
        self.addCleanup(connection.close)
        connection.settimeout(PATIENCE)
        connection.connect(path)
        return connection

    def send(self, payload):
        connection = self.connect()
        connection.sendall(struct.pack("<IB", len(payload.encode()), REQUEST) + payload.encode())
        return connection

    def request(self, payload):
        return self.receive(self.send(payload))

    def receive(self, connection):
        """The reply's type and text."""
        with connection.makefile("rb") as stream:
            reply = stream.read()
        return reply[4], reply[5:].decode()

    def expect_refusal(self, payload, message):
        kind, text = self.request(payload)
        self.assertEqual(kind, REFUSED, payload)
        self.assertIn(message, text)

    def questions(self):
        return self.sessions()["a"]["questions"]

    def start_tag(self, name):
        tagging = self.spawn("exec", "a", "--", "git", "tag", "-s", "-m", "A release", name)
        self.addCleanup(tagging.communicate)
        self.addCleanup(tagging.kill)
        until(self.questions, "the question")
        return tagging

    def commit_text(self, tree, committer=USER, more=""):
        return f"tree {tree}\nauthor {USER}\ncommitter {committer}\n{more}\nA message\n"


class Direct(SandboxCase):
    def test_everyday_commands_sign_and_the_key_stays_outside(self):
        self.use_ssh()
        self.start()
        self.do(
            "a",
            COMMIT + "git switch -qc side; c one; git commit -q --amend -m again;"
            "git commit -q --allow-empty --author 'Other <o@example.com>' -m theirs;"
            "git switch -q main; c two; git rebase -q main side; git switch -q main;"
            "git merge -q --no-ff -m merged side; git commit -q --allow-empty --no-gpg-sign -m no",
        )
        until(lambda: self.signatures("main") == "NGGGG", lambda: self.signatures("main"))
        seen = self.do("a", "env; git config --list; ls /run/abx-signing")
        self.assertNotIn(".ssh", seen)
        self.assertNotIn("SSH_AUTH_SOCK", seen)
        self.fails("touch /run/abx-signing/x", "Read-only")

    def test_gpg_signs_with_the_committers_key(self):
        self.use_gpg()
        self.start()
        self.do("a", COMMIT + "c one")
        self.assertEqual(self.signatures(), "G")
        self.assertIn("BEGIN PGP SIGNATURE", self.git("cat-file", "commit", "HEAD"))

    def test_a_key_that_only_the_ssh_agent_has(self):
        self.use_ssh()
        self.abx("list")
        self.start_ssh_agent("agent")
        os.remove(self.key)
        for key, command in (
            (f"{self.key}.pub", "false"),
            (f"key::{self.public}", "false"),
            ("", "ssh-add -L"),
        ):
            self.configure("user.signingKey", key)
            self.configure("gpg.ssh.defaultKeyCommand", command)
            self.start()
            self.do("a", "git commit -q --allow-empty -m one")
            self.abx("stop", "a")
        self.assertEqual(self.signatures(), "GGG")

    def test_nothing_inside_or_in_the_repository_chooses_the_program(self):
        self.use_ssh()
        other = self.make_ssh_key("other")
        planted = self.write("../planted", f"#!/bin/sh\ntouch {self.root}/fired\n", 0o755)
        self.git("config", "gpg.ssh.program", planted)
        self.start("--protect", "off")
        self.do("a", f"git config user.signingKey {other}; git commit --allow-empty -S{other} -m x")
        self.git("config", "--unset", "gpg.ssh.program")
        self.assertEqual(self.signatures(), "G")
        self.assertFalse(os.path.exists(f"{self.root}/fired"))

    def test_a_failure_makes_no_commit_and_says_why(self):
        self.use_ssh()
        self.start()
        self.fails("export GIT_COMMITTER_NAME=Other; c one", "its committer is not Test User <")
        self.fails("yes | head -c 2000000 | git commit -qF -", "past the limit of 1 MiB")
        os.remove(self.key)
        self.fails("c one", "ssh-keygen cannot sign")
        self.assertEqual(self.signatures(), "")

    def test_a_name_that_git_trims_in_a_path_with_wildcards(self):
        os.rename(self.project, f"{self.home}/a [b]*")
        self.project = f"{self.home}/a [b]*"
        self.use_ssh()
        self.configure("committer.name", '"Tést" User, Jr.')
        self.start()
        self.do("a", COMMIT + "c one")
        self.assertEqual(self.signatures(), "G")

    def test_only_a_commit_of_the_user_with_a_tree_from_here_is_signed(self):
        self.use_ssh()
        self.start()
        tree = self.git("rev-parse", "HEAD^{tree}")
        good = self.commit_text(tree)
        self.assertEqual(self.request(good)[0], SIGNATURE)
        self.assertEqual(self.request(self.commit_text(tree, more="encoding x\n"))[0], SIGNATURE)
        for payload, message in (
            ("", "neither a commit nor a tag"),
            ("A letter\n\nof mine\n", "neither a commit nor a tag"),
            (f"certificate version 0.1\npusher {USER}\n\n", "neither a commit nor a tag"),
            (good + "\0", "neither a commit nor a tag"),
            (self.commit_text("--help"), "not a well-formed commit"),
            (self.commit_text(f"{tree}\nparent HEAD"), "not a well-formed commit"),
            (self.commit_text("1" * 40), "is not in this repository"),
            (self.commit_text(self.base), "is not in this repository"),
            (self.commit_text(tree, USER.replace("user@", "other@")), "committer is not"),
            (self.commit_text(tree, f"{USER} <other@example.com>"), "malformed"),
            (self.commit_text(tree, more=" continued\n"), "malformed"),
            (self.commit_text(tree, more=f"committer {USER}\n"), 'misplaced "committer"'),
            (f"object {tree}\ntype tree\ntag a\x1b\ntagger {USER}\n\n", "must be printable"),
            (f"object {tree}\ntype tree\ntag a\ntagger X{USER}\n\n", "tagger is not"),
            (f"object {tree}\ntype tree\ntag a\ntagger {USER}\ntag b\n\n", "well-formed tag"),
        ):
            self.expect_refusal(payload, message)
        oversized = self.connect()
        oversized.sendall(struct.pack("<IB", 2 << 20, REQUEST))
        self.assertEqual(oversized.recv(1), b"")
        self.assertEqual(self.questions(), [])

    def test_more_requests_than_the_limit_wait_and_withdrawn_ones_do_no_harm(self):
        self.use_ssh()
        self.start()
        good = self.commit_text(self.git("rev-parse", "HEAD^{tree}"))
        connections = [self.send(f"{good}{number}\n") for number in range(24)]
        for withdrawn in connections[::2]:
            withdrawn.close()
        replies = {self.receive(connection) for connection in connections[1::2]}
        self.assertEqual([kind for kind, _ in replies], [SIGNATURE] * 12)

    def test_a_tag_asks_first(self):
        self.use_ssh()
        self.start()
        denied = self.start_tag("v1")
        (question,) = self.questions()
        self.assertEqual(question["text"], "sign the tag v1?")
        self.assertEqual(question["detail"], f"commit {self.base}: A release")
        self.expect_state("a", "blocked")
        self.do("a", COMMIT + "c meanwhile")
        self.abx("answer", "a", "deny")
        self.assertIn(b"the user denied the tag", denied.stderr.read())
        self.assertNotEqual(denied.wait(), 0)
        signed = self.start_tag("v2")
        self.abx("answer", "a", "v2", "sign")
        self.assertEqual(signed.wait(), 0)
        self.git("verify-tag", "v2")
        self.assertEqual(self.git("tag"), "v2")
        self.start_tag("v3")
        self.do("a", "kill $(ps | awk '/[-]bsau/ {print $1}')")
        until(lambda: not self.questions(), "the question to be withdrawn")
        self.start_tag("v4")
        self.abx("stop", "a")

    def test_a_user_who_signs_only_tags_gets_no_commit_signed(self):
        self.use_ssh()
        self.configure("commit.gpgSign", "false")
        self.configure("tag.gpgSign", "true")
        self.start()
        self.do("a", COMMIT + "c one")
        self.fails("git commit -S --amend -m two", "commit.gpgSign is not set on the host")
        self.assertEqual(self.signatures(), "N")

    def test_it_lasts_through_a_killed_server_and_a_restart(self):
        self.use_ssh()
        launch = ("run", "--detach", "--name", "a", *self.where)
        self.abx(*launch, "--", "sh", "-c", "git tag -s -m 'A release' v1; echo end $?; exec cat")
        until(self.questions, "the question")
        pid = self.server_pid()
        os.kill(pid, signal.SIGKILL)
        until(lambda: not is_alive(pid), "the server to end")
        until(self.questions, "the question to be asked again")
        self.abx("answer", "a", "sign")
        self.wait_text("a", "end 0")
        self.git("verify-tag", "v1")
        self.abx("restart", "a")
        self.do("a", COMMIT + "c one")
        self.assertEqual(self.signatures(), "G")

    def test_a_submodule_signs_and_a_scratch_repository_does_not(self):
        library = self.folder("home/library")
        self.git("clone", "-q", self.project, library)
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib/x")
        self.use_ssh()
        self.start()
        made = self.do("a", COMMIT + "cd lib/x; c one; git rev-parse HEAD").strip()
        self.assertEqual(self.signatures(made, cwd=f"{self.project}/lib/x"), "G")
        scratch = self.do("a", COMMIT + "cd /tmp; git init -q; c one; git cat-file commit HEAD")
        self.assertNotIn("gpgsig", scratch)

    def test_a_linked_worktree_a_subfolder_and_a_submodule_sign(self):
        library, linked = self.folder("home/library"), f"{self.home}/linked"
        self.git("clone", "-q", self.project, library)
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib")
        self.git("worktree", "add", "-q", linked)
        self.use_ssh()
        script = "git commit -q --allow-empty -m one; git rev-parse HEAD"
        for folder in linked, f"{self.project}/src", f"{self.project}/lib":
            launch = ("run", *self.where, "--linked-git", "mount", "--", "sh", "-ec", script)
            made = self.abx(*launch, cwd=folder).strip()
            self.assertEqual(self.signatures(made, cwd=folder), "G", folder)

    def test_a_sandbox_that_cannot_write_the_repository_gets_no_socket(self):
        self.use_ssh()
        launch = ("run", *self.where, "--linked-git", "skip", "--")
        self.abx(*launch, "test", "!", "-e", "/run/abx-signing", cwd=f"{self.project}/src")

    def test_another_mounted_repository_is_named_at_launch(self):
        library = self.folder("home/library")
        self.git("init", "-q", library)
        self.use_ssh()
        result = self.call("run", *self.where, "--dir", library, "--", "true")
        self.assertIn(f"commits in {library} are not signed", result.stderr)

    def test_it_combines_with_protected_branches(self):
        self.use_ssh()
        self.write(f"{self.root}/abx/config/policy.yaml", "protected_branches: [main]\n")
        self.start()
        self.assertEqual(self.do("a", COMMIT + "c one; git config core.hooksPath")[:8], "/run/abx")
        self.assertEqual(self.signatures(), "G")

    def test_a_user_who_does_not_sign_gets_no_socket(self):
        self.use_ssh()
        self.git("config", "commit.gpgSign", "false")
        self.start()
        self.do("a", COMMIT + "c one; test ! -e /run/abx-signing")
        self.assertEqual(self.signatures(), "N")


class Workspace(SandboxCase):
    def test_commits_inside_are_signed_with_loose_and_packed_trees(self):
        self.use_ssh()
        self.agent("a")
        self.do("a", "git commit -q --allow-empty -m borrowed")
        self.do("a", COMMIT + "c one; git repack -qd; git commit -q --allow-empty -m packed")
        self.abx("merge", "a")
        self.assertEqual(self.signatures(INTEGRATION), "GGG")

    def test_a_planted_object_or_alternate_does_not_count(self):
        other = self.folder("home/other")
        self.git("init", "-q", other)
        self.commit({"secret": "x"}, cwd=other)
        tree = self.git("rev-parse", "HEAD^{tree}", cwd=other)
        self.use_ssh()
        self.agent("a")
        self.do("a", f"echo {other}/.git/objects >>.git/objects/info/alternates")
        self.expect_refusal(self.commit_text(tree), "is not in this repository")
        (objects,) = glob.glob(f"{self.state}/workspaces/*/private/objects")
        self.write(f"{objects}/{tree[:2]}/{tree[2:]}", zlib.compress(b"tree 0\0"))
        self.expect_refusal(self.commit_text(tree), "is not in this repository")


class Merge(Keys, RepositoryCase):
    def merge_three_ways(self):
        for name, options in ("a", []), ("b", []), ("c", ["--squash"]):
            self.work(name, f"echo {name} >{name}")
            self.abx("merge", name, *options)
        self.assertEqual(self.signatures(INTEGRATION), "GGGG")
        self.git("fsck", "--strict")

    def test_with_ssh(self):
        self.use_ssh()
        self.merge_three_ways()

    def test_with_gpg(self):
        self.use_gpg()
        self.merge_three_ways()

    def test_in_a_sha256_repository(self):
        self.project = self.folder("home/sha256")
        self.git("init", "-q", "-b", "main", "--object-format=sha256")
        self.base = self.commit({"a.txt": "a\n"})
        self.use_ssh()
        self.merge_three_ways()

    def test_a_failure_changes_nothing(self):
        self.use_ssh()
        self.work("a", "echo a >a")
        before = self.refs()
        os.remove(self.key)
        self.refused(1, "nothing was changed: ssh-keygen cannot sign", "merge", "a")
        self.configure("gpg.format", "pgp")
        self.refused(1, 'gpg.format is "pgp"', "merge", "a")
        self.assertEqual(self.refs(), before)


if __name__ == "__main__":
    main()
