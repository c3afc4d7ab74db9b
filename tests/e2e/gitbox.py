"""A project that is a repository, mounted directly in sandboxes that have git."""

import os
import signal

from harness import is_alive, until
from repositories import SandboxedRepositoryCase


class GitCase(SandboxedRepositoryCase):
    def setUp(self):
        super().setUp()
        self.settings(f"image: {self.image}\nnetwork: off\n")
        self.commit({"file": "one\n"})

    def repository(self, path, *options):
        self.write(os.path.join(path, "file"), "one\n")
        self.git("init", "-q", "-b", "main", *options, cwd=path)
        self.commit({}, cwd=path)

    def alarms(self, name):
        return "\n".join(self.sessions()[name]["protections"]["files"]["alarms"])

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
