"""A project that is a repository, mounted directly in sandboxes that have git."""

import os
import signal
import subprocess

from git_image import WholeGitCase
from harness import is_alive, require, until


class GitCase(WholeGitCase):
    needs_fuse = True

    def setUp(self):
        has_fuse = os.access("/dev/fuse", os.R_OK | os.W_OK)
        require(has_fuse or not self.needs_fuse, "/dev/fuse cannot be opened")
        super().setUp()
        self.commit({"file": "one\n"})

    def repository(self, path, *options):
        self.write(os.path.join(path, "file"), "one\n")
        self.git("init", "-q", "-b", "main", *options, cwd=path)
        self.commit({}, cwd=path)

    def alarms(self, name):
        return "\n".join(self.sessions()[name]["protections"]["files"]["alarms"])

    def questions(self, name):
        return {q["subject"]: q for q in self.sessions()[name]["questions"]}

    def expect_questions(self, name, *subjects):
        until(
            lambda: sorted(self.questions(name)) == sorted(subjects),
            lambda: f"{subjects}, not {self.questions(name)}",
        )

    def do(self, name, script):
        return self.abx("exec", name, "--", "sh", "-ec", script)

    def fails(self, name, script, message=""):
        result = self.call("exec", name, "--", "sh", "-ec", script)
        self.assertNotEqual(result.returncode, 0, script)
        self.assertIn(message, result.stderr)

    def outside(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.project, env=self.env, check=True)

    def exists(self, name):
        return os.path.lexists(os.path.join(self.project, name))

    def add_submodule(self, path):
        self.repository(source := self.folder("home/project/sources.o/library"))
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", source, path)
        self.git("commit", "-qm", "Library")

    def kill_server(self):
        pid = self.server_pid()
        os.kill(pid, signal.SIGKILL)
        until(lambda: not is_alive(pid), "the server to end")

    def script(self, script, *options):
        """Runs it in a sandbox of its own, to the end."""
        return self.call("run", *options, "--", "sh", "-ec", script)

    def succeeds(self, script, *options):
        result = self.script(script, *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout
