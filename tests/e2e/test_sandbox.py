"""Real podman, as whichever user runs the tests."""

import json
import os
import shlex
import shutil

from harness import BUSYBOX_IMAGE, SandboxCase, main, until

PLAIN = ("run", "--network-off")


class Sandbox(SandboxCase):
    def containers(self):
        home = shlex.split(self.abx("shell", "--dry-run"))
        label = next(word for word in home if word.startswith("abx-tui.home="))
        return self.podman(
            "ps", "--all", "--filter", f"label={label}", "--format={{.Names}}"
        ).split()

    def test_it_is_hardened_as_seen_from_inside(self):
        self.sandbox("one", "--home-size", "8m")
        status = self.inside("one", "cat /proc/self/status")
        for line in "CapEff:\t0{16}", "CapBnd:\t0{16}", "NoNewPrivs:\t1", "Seccomp:\t2":
            self.assertRegex(status, line)
        self.assertEqual(
            self.inside("one", "cat /proc/1/comm; ls /sys/class/net"), "abx-init\nlo\n"
        )
        for forbidden in [
            "touch /bin/x",
            "echo >>/abx-init",
            "cat /proc/1/environ",
            "readlink /proc/1/fd/3",
            "head -c 9000000 /dev/zero >~/big",
            "head -c 70000000 /dev/zero >/var/tmp/big",
            f"ls {self.root}",
        ]:
            with self.subTest(forbidden):
                self.assertEqual(self.inside("one", f"({forbidden}) >/dev/null || echo no"), "no\n")
        run_copies = "rm ~/big; for d in /tmp ~; do cp /bin/busybox $d/echo; $d/echo $d; done"
        self.assertEqual(self.inside("one", run_copies), "/tmp\n/home/agent\n")

    def test_the_project_is_mounted_and_its_files_are_the_users(self):
        awkward = self.folder('a "b",c: é')
        self.sandbox("one", "--dir", awkward, "--dir", f"docs={self.folder('d')}:ro")
        script = "pwd; touch new; (cd ../a*; touch new); touch ../docs/new 2>/dev/null; ls .."
        self.assertEqual(
            self.inside("one", script), '/workspace/project\na "b",c: é\ndocs\nproject\n'
        )
        for folder in self.project, awkward:
            self.assertEqual(os.stat(f"{folder}/new").st_uid, os.geteuid())
        self.assertEqual(os.listdir(f"{self.root}/d"), [])

    def test_podman_never_learns_the_command_or_the_environment(self):
        outside = {"TERM": "dumb", "LANG": "C", "SECRET": "canary", "http_proxy": "http://canary"}
        script = "env; stty size; exec cat # hush"
        launch = (*PLAIN, "--detach", "--name=one", "--size=93x41", "--", "sh", "-c", script)
        self.abx(*launch, env=outside)
        self.wait_text("one", "^41 93$")
        screen = self.abx("capture", "one")
        for line in "TERM=xterm-256color", "COLORTERM=truecolor", "LANG=C.UTF-8":
            self.assertIn(line, screen.split("\n"))
        inspected = self.podman("inspect", self.sessions()["one"]["container"])
        self.assertNotRegex(inspected + screen, "canary|hush")
        self.assertNotIn("truecolor", inspected)
        self.assertEqual(json.loads(inspected)[0]["Config"]["Labels"]["abx-tui.name"], "one")

    def test_limits_are_in_force_or_shown_as_not(self):
        self.sandbox("one", "--memory", "64m", "--cpus", "0.25", "--pids", "33")
        files = "memory.max memory/memory.limit_in_bytes cpu.max cpu/cpu.cfs_quota_us"
        script = f"cd /sys/fs/cgroup; cat {files} pids.max pids/pids.max 2>/dev/null; true"
        found, session = self.inside("one", script).split(), self.sessions()["one"]
        for limit, value in ("memory", "67108864"), ("cpus", "25000"), ("pids", "33"):
            enforced = value in found
            self.assertEqual(session["protections"][limit]["enforced"], enforced)
            self.assertEqual(limit in " ".join(session["warnings"]), not enforced)
            self.assertEqual(limit in self.abx("list"), not enforced)

    def test_init_reaps_orphans_and_forwards_signals(self):
        script = "trap 'echo got it' USR1; trap 'exit 6' TERM; echo up; while :; do read x; done"
        self.abx(*PLAIN, "--detach", "--name=one", "--", "sh", "-c", script)
        self.wait_text("one", "up")
        orphan = self.inside("one", "(true & echo $!)").strip()
        until(lambda: orphan not in self.inside("one", "ls /proc").split(), "it to be reaped")
        container = self.sessions()["one"]["container"]
        self.podman("kill", "--signal=USR1", container)
        self.wait_text("one", "got it")
        self.podman("kill", "--signal=TERM", container)
        self.assertEqual(self.wait_exit("one"), 6)
        until(lambda: not self.containers(), "the container to go")

    def test_ctrl_z_is_undone_by_the_next_key(self):
        self.abx(*PLAIN, "--detach", "--name=one", "--", "head", "-n1")
        self.abx("send", "one", "--key", "C-z")
        until(lambda: "(head) T" in self.inside("one", "cat /proc/*/stat; true"), "it to stop")
        self.type("one", "ping")
        self.assertEqual(self.wait_exit("one"), 0)

    def test_a_piped_run_passes_through_and_is_removed(self):
        result = self.call(*PLAIN, "--", "sh", "-c", "tr a-z A-Z; exit 3", input="hello")
        self.assertEqual((result.returncode, result.stdout), (3, "HELLO"))
        self.assertEqual((self.sessions(), self.containers()), ({}, []))

    def test_a_container_ended_from_outside_shows_as_exited(self):
        for name, verb in ("removed", ("rm", "--force")), ("killed", ("kill",)):
            self.sandbox(name)
            self.podman(*verb, self.sessions()[name]["container"], check=False)
            self.assertGreater(self.wait_exit(name), 128)
        self.abx("stop", "--all")
        self.assertEqual(self.containers(), [])

    def test_a_failed_start_gives_the_reason_and_leaves_nothing(self):
        self.refused(1, "image not known", *PLAIN, "--image=localhost/absent:1", "--", "true")
        self.refused(1, "nosuch: command not found", *PLAIN, "--detach", "--", "nosuch")
        self.assertEqual((self.sessions(), self.containers()), ({}, []))
        self.assertEqual(os.listdir(f"{self.state}/sessions"), [])

    def test_without_podman_the_remedy_is_named(self):
        self.env["PATH"] = self.folder("empty")
        self.refused(1, "podman is not installed", "shell", "--detach")
        result = self.call(*"run --sandbox preferred -- /bin/echo hi".split())
        self.assertEqual(result.stdout, "hi\n")
        self.assertIn("no sandbox is to be had", result.stderr)

    def test_a_stop_during_the_start_leaves_nothing(self):
        with self.spawn("shell", "-n", "--detach", "--name=one") as launch:
            until(lambda: self.call("stop", "one").returncode == 0, "the session")
            launch.wait()
        self.assertEqual((self.sessions(), self.containers()), ({}, []))

    def test_a_sandbox_outlives_the_server_and_an_orphan_is_removed(self):
        self.sandbox("kept")
        self.sandbox("lost")
        before = self.sessions()
        self.abx("server", "stop")
        shutil.rmtree(f"{self.state}/sessions/{before['lost']['id']:08x}")
        self.type("kept", "echo $((6 * 7))")
        self.wait_text("kept", "^42$")
        until(lambda: self.containers() == [before["kept"]["container"]], "the orphan to go")

    def test_what_the_project_file_narrowed_survives_its_removal_and_a_restart(self):
        self.write(".abx.yaml", "pids: 64\nnetwork: off\nblock_cmd: ['wget:']\n")
        self.abx("shell", "--detach", "--name=one")
        before = self.sessions()["one"]["protections"]
        os.remove(f"{self.project}/.abx.yaml")
        self.abx("restart", "one")
        self.assertEqual(self.sessions()["one"]["protections"], before)

    def test_a_project_file_cannot_read_variables(self):
        for text in (
            'dirs: ["${TOKEN}=."]',
            'dirs: ["${TOKEN}"]',
            'prepare: {dockerfiles: "${TOKEN}"}',
        ):
            self.write(".abx.yaml", text)
            result = self.call("shell", "--dry-run", env={"TOKEN": "canary"})
            self.assertEqual(result.returncode, 1)
            self.assertNotIn("canary", result.stdout + result.stderr)

    def test_dry_run_starts_nothing_and_verbose_shows_the_command(self):
        words = shlex.split(self.abx("shell", "-n", "--dry-run", "--image=localhost/absent:1"))
        self.assertEqual((words[0], words[-1]), ("podman", "localhost/absent:1"))
        self.assertFalse(os.path.exists(f"{self.root}/abx/run/server.sock"))
        result = self.call(*PLAIN, "-v", "--", "echo", "hi")
        self.assertEqual(result.stdout, "hi\n")
        self.assertRegex(result.stderr, f"podman .*--read-only .*{BUSYBOX_IMAGE}")


if __name__ == "__main__":
    main()
