"""A project that is a repository, mounted directly in sandboxes that have git."""

import os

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

    def script(self, script, *options):
        """Runs it in a sandbox of its own, to the end."""
        return self.call("run", *options, "--", "sh", "-ec", script)

    def succeeds(self, script, *options):
        result = self.script(script, *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout
