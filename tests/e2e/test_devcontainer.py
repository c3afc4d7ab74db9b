"""A repository's devcontainer.json supplies the environment, once it is trusted."""

import json
import os

import harness
from harness import BUSYBOX_IMAGE
from test_config import Planning

FILE = ".devcontainer/devcontainer.json"

AS_PEOPLE_WRITE_IT = """\ufeff// For the format, see the specification.
{
    "name": "Tools", /* shown by editors */
    "image": "IMAGE",
    "containerEnv": {"URL": "http://a//b", "TOP": "${containerWorkspaceFolder}/x",},
    "remoteEnv": {
        "PATH": "${containerEnv:PATH}:/it's here",
        "OWN": "${localEnv:OWN}",
        "OTHER": "${localEnv:HOME}"
    },
    "onCreateCommand": ["touch", "a b"],
    "postCreateCommand": {"one": "echo made; cat; touch /tmp/one", "two": ["touch", "/tmp/two"]},
    "initializeCommand": "touch on-the-host",
    "privileged": true,
    "runArgs": ["--cap-add=ALL"],
    "features": {"example/go": {}},
    "mounts": [],
}
// The end.""".replace(
    "\n", "\r\n"
)


class Files(Planning):
    def test_it_counts_only_while_it_is_trusted(self):
        self.write(FILE, '{"image": "example:1"}')
        self.assertIn("dev container is not used", self.call("shell", "--dry-run").stderr)
        self.assertEqual(self.argv("shell")[-1], BUSYBOX_IMAGE)
        self.refused(1, "use the image example:1", "shell", "--devcontainer", "on")
        self.assertIn("use the image example:1", self.abx("trust"))
        self.settings("image: mine:1")
        self.assertEqual(self.argv("shell")[-1], "example:1")
        self.assertEqual(self.argv("shell", "--devcontainer", "off")[-1], "mine:1")
        self.write(".abx.yaml", "image: projects:1")
        self.assertEqual(self.argv("shell")[-1], "projects:1")
        self.write(".abx.yaml", "")
        self.abx("trust", "--revoke")
        self.assertEqual(self.argv("shell")[-1], "mine:1")

    def test_a_change_to_the_dockerfile_ends_the_trust(self):
        self.write(".devcontainer.json", '{"build": {"dockerfile": "Dockerfile"}}')
        self.write("Dockerfile", "FROM a\nRUN one\n")
        self.assertIn("      RUN one\n", self.abx("trust"))
        self.assertIn("/devcontainer:", self.argv("shell")[-1])
        self.write("Dockerfile", "FROM a\nRUN two\n")
        self.assertEqual(self.argv("shell")[-1], BUSYBOX_IMAGE)

    def test_check_and_trust_name_what_is_left_out(self):
        self.write(FILE, '{"privileged": true, "features": {"a": {}}}')
        for command in ["check", "shell"], ["trust"], ["check", "shell"]:
            self.assertRegex(self.abx(*command), "(?s)unsafe: privileged.*supported: features")

    def test_what_cannot_be_used_is_named(self):
        os.symlink(self.home, f"{self.project}/link")
        build = {"dockerfile": "Dockerfile"}
        cases = [
            ('{\n"image": "a"\n"name": 1}', "", "devcontainer.json:3: not JSON"),
            ("{} {}", "", "expected one object"),
            ("[" * 99, "", "nesting too deep"),
            ({"image": "dir:/etc"}, "", "is not an image reference"),
            ({"containerEnv": {"A B": ""}}, "", "containerEnv"),
            ({"postCreateCommand": 1}, "", "expected a string"),
            ({"build": {"dockerfile": "Gone"}}, "", "cannot use Gone"),
            ({"build": {**build, "context": "../link"}}, "FROM a", "outside the project"),
            ({"build": build}, "FROM a\nRUN --network=host x", "Dockerfile:2: RUN --network=host"),
            ({"build": build}, "FROM a\nrun --mount=type=bind,source=/ x", "is not allowed"),
            ({"build": build}, "FROM a\nCOPY --from=dir:/home . .", "files of this machine"),
        ]
        for content, dockerfile, message in cases:
            self.write(FILE, content if isinstance(content, str) else json.dumps(content))
            self.write(".devcontainer/Dockerfile", dockerfile)
            self.refused(1, message, "trust")
            self.refused(1, message, "shell", "--devcontainer", "on")
            self.assertIn(message, self.call("shell", "--dry-run").stderr)


class Sandboxes(harness.SandboxCase):
    def run_script(self, script, **options):
        return self.call("run", "-n", "--", "sh", "-ec", script, **options)

    def test_variables_and_commands_apply_under_our_hardening(self):
        self.write(FILE, AS_PEOPLE_WRITE_IT.replace("IMAGE", BUSYBOX_IMAGE))
        self.assertEqual(self.run_script('echo "$URL"; ls').stdout, "\n")
        self.assertIn("pass in your variable OWN", self.abx("trust"))
        script = """echo "$URL $TOP $OWN ${OTHER-unset} ${PATH##*:}"; ls /tmp/one /tmp/two; ls
            grep CapBnd /proc/self/status; cat"""
        result = self.run_script(script, input="piped", env={"OWN": "mine"})
        self.assertEqual(
            result.stdout,
            "http://a//b /workspace/project/x mine unset /it's here\n/tmp/one\n/tmp/two\na b\n"
            "CapBnd:\t0000000000000000\npiped",
            result.stderr,
        )
        self.assertIn("unsafe: initializeCommand, privileged, runArgs\n", result.stderr)
        self.assertIn("not supported: remoteEnv.OTHER, features\n", result.stderr)
        self.assertIn("made\n", result.stderr)

    def test_a_command_that_fails_stops_the_start(self):
        self.write(FILE, '{"postCreateCommand": "exit 3"}')
        self.abx("trust")
        self.refused(3, "postCreateCommand failed with 3", "run", "-n", "--", "echo", "ran")

    def test_a_dockerfile_is_built_with_its_context(self):
        self.abx("run", "-n", "--", "true")
        self.write("tool", "copied\n")
        stages = f"FROM {BUSYBOX_IMAGE} AS dev\nARG WORD\nCOPY tool /\nRUN echo $WORD >>/tool\n"
        self.write(".devcontainer/Dockerfile", stages + "FROM dev\nRUN false\n")
        build = {"dockerfile": "Dockerfile", "context": "..", "args": {"WORD": "built"}}
        self.write(FILE, json.dumps({"build": {**build, "target": "dev"}}))
        self.write("more.Dockerfile", "RUN echo fragment >>/tool")
        self.write(".abx.yaml", "prepare: {network: off, dockerfiles: more.Dockerfile}")
        self.abx("trust")
        result = self.run_script("cat /tool")
        self.addCleanup(self.call, "cache", "prune", "--apply")
        self.addCleanup(self.call, "run", "-n", "--devcontainer=off", "--", "true")
        self.addCleanup(self.write, ".abx.yaml", "")
        self.assertEqual(result.stdout, "copied\nbuilt\nfragment\n", result.stderr)


if __name__ == "__main__":
    harness.main()
