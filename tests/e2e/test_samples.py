"""Every stored set of samples opens, and a file from a later release is refused and left alone."""

import contextlib
import glob
import json
import os
import re
import signal
import socket
import struct
import threading
import unittest

import frames
import samples
from harness import PATIENCE, main, until
from mocks import Server
from samples import CONFIG, PLACE, PROJECT, SAMPLES, STATE, SampleCase
from terminals import Tmux
from test_network import NetworkCase
from test_upgrade import UpgradeCase

NEWER = "from a newer abx-tui"
SCREEN = [*map(str, range(1, 101)), f"red 日本語 {7:0150}"]


class Coverage(unittest.TestCase):
    def test_the_last_set_has_every_format_at_its_present_version(self):
        with open(f"{SAMPLES}/{samples.numbered()[-1]}/versions.json") as file:
            self.assertEqual(json.load(file), samples.format_versions(), 'run "make samples"')


class RestoredCase(SampleCase):
    folder_of_set = None

    def setUp(self):
        super().setUp()
        samples.restore(f"{self.folder_of_set}/files")

    def session_file(self, name, file):
        records = glob.glob(f"{STATE}/sessions/*/session.json")
        (path,) = [path for path in records if self.load(path)["spec"]["name"] == name]
        return f"{os.path.dirname(path)}/{file}"

    def audit(self):
        """The next audited run makes the HAR of one that was cut off."""
        self.abx("shell", "--detach", "--audit", f"{PLACE}/audit")


class Opening:
    def test_settings_trust_secrets_hosts_and_recent_folders(self):
        shown = self.abx("check", "sample", "-v", "--profile", "big")
        for wanted in (
            r"memory +3g .*config\.yaml",
            r"pids +999 .*config\.yaml",
            r"cpus +3 .*\.abx\.yaml",
            r"terraform:apply .*policy\.yaml",
            r"sign-in +copy .*sign-in\.json",
            r"always\.test",
        ):
            self.assertRegex(shown, wanted)
        self.refused(1, "policy.yaml", "cursor", "--dry-run")
        self.assertEqual(self.abx("sample", "--sandbox", "off"), "sample-agent\n")
        launch = ("run", "--sandbox", "off", "--", "printenv", "SAMPLE_TOKEN")
        self.assertEqual(self.abx(*launch), "made-up-value\n")
        self.abx(*launch[:3], "--", "true", cwd=self.home + "/.sample")
        self.assertIn(PROJECT, self.load(f"{STATE}/recent.json")["folders"][1:])

    def test_sessions_workspaces_the_layout_and_the_theme(self):
        interrupted = os.path.exists(self.session_file("box", "running.json"))
        sessions = self.sessions()
        self.assertEqual(list(sessions), ["ended", "work", "box", "kept"])
        ended = sessions["ended"]
        self.assertEqual((ended["exit_code"], ended["title"]), (5, "A title"))
        lines = self.abx("capture", "ended", "--history", "--join").strip().split("\n")
        self.assertEqual(lines, SCREEN)
        self.assertRegex(self.abx("capture", "ended", "--ansi"), r"\[[\d;]*31[\d;]*mred")
        self.assertIn("date -u", self.abx("denials", "ended"))
        self.assertIn("hello from api.test", self.abx("capture", "box"))
        self.assertIn("reboot" if interrupted else "no server", sessions["box"]["reason"])
        until(lambda: self.git("branch", "--show-current") == "side", "the sandbox's branch")
        for name in "work", "kept":
            self.assertEqual(sessions[name]["workspace"]["commits_ahead"], 1)
            self.assertRegex(self.abx("diff", name), rf"(?s)\+{name}\n.*untracked")
        self.abx("stop", "box")
        tmux = Tmux(self, "abx-tui")
        self.assertRegex(tmux.expect("red 日本語"), r"│ ended .*│ work ")
        self.assertIn("48;2;18;52;86", tmux.screen("-e"))

    def test_held_changes(self):
        if os.path.isdir(f"{STATE}/held"):
            self.assertRegex(self.abx("held", "diff"), r"\+# held")
            self.assertRegex(self.abx("held", "diff"), r"\+remote\.held\.url = /held")
            self.abx("held", "apply", ".abx.yaml")
            self.assertIn("# held", self.read(f"{PROJECT}/.abx.yaml"))
        else:
            self.assertNotIn(".abx.yaml", self.abx("held"))

    def test_the_image_and_the_audit(self):
        (image,) = self.load(glob.glob(f"{STATE}/uses/*")[0])["images"][-1:]
        self.podman("rmi", image, check=False)
        self.addCleanup(self.podman, "rmi", image, check=False)
        self.abx("list")
        self.abx("server", "provide", image)
        rows = json.loads(self.abx("cache", "list", "--json"))
        self.assertIn((image, ["sample"]), [(row["image"], row["agents"]) for row in rows])
        (run,) = glob.glob(f"{PLACE}/audit/*")
        self.audit()
        (entry,) = self.load(f"{run}/flows.har")["log"]["entries"]
        self.assertEqual(entry["request"]["url"], "http://api.test/page")
        self.assertEqual(entry["response"]["content"]["text"], "hello from api.test\n")

    def conversation(self):
        return map(json.loads, self.read(f"{self.folder_of_set}/conversation.jsonl").splitlines())

    def assert_covers(self, now, then, where):
        """Every field is still there, and of its type."""
        if isinstance(then, dict) and now is not None:
            for key in then:
                self.assertIn(key, now, where)
                self.assert_covers(now[key], then[key], f"{where}.{key}")
        elif then is not None and now is not None:
            self.assertIs(type(now), type(then), where)

    def play_client(self, recorded, ids):
        """`ids` maps the recorded session's id to the present one, once that is known."""
        replies = {m["reply"]: m for _, kind, m in recorded if kind == frames.JSON and "reply" in m}
        with (peer := frames.connect(self.socket, PATIENCE)).socket:
            for _, kind, content in (frame for frame in recorded if frame[0] == "client"):
                text = json.dumps(content) if kind == frames.JSON else content
                for old, new in ids.items():
                    text = text.replace(str(old), str(new))
                    text = text.replace(*(struct.pack("<I", id).hex() for id in (old, new)))
                peer.send(kind, text.encode() if kind == frames.JSON else bytes.fromhex(text))
                if (
                    kind != frames.JSON
                    or content.get("id") not in replies
                    or "generation" in content
                ):
                    continue
                then = replies[content["id"]]
                now = peer.hear(lambda message: message.get("reply") == content["id"])
                self.assert_covers(now, then, content["op"])
                self.assertNotIn("error", now)
                if content["op"] == "launch":
                    ids[then["session"]["id"]] = now["session"]["id"]
                    peer.hear(lambda message: message.get("event") == "started")

    def test_the_server_answers_the_recorded_client(self):
        self.abx("list")
        ids = {}
        for record in self.conversation():
            self.play_client(record["frames"], ids)
            if record["command"][0] == "send":
                self.wait_text("talk", "^spoken\nspoken$")
        self.assertNotIn("talk", self.sessions())

    def test_the_commands_understand_the_recorded_server(self):
        os.makedirs(os.path.dirname(self.socket), 0o700)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self.socket)
            listener.listen()
            for record in self.conversation():
                server = threading.Thread(target=play_server, args=(listener, record["frames"]))
                server.start()
                if record["shown"]:
                    tmux = Tmux(self, " ".join(["abx-tui", *record["command"]]))
                    tmux.expect(record["shown"])
                    tmux.close()
                else:
                    self.assertEqual(self.abx(*record["command"]).split(), record["output"].split())
                server.join()
        os.unlink(self.socket)


def answers_in(recorded):
    """For each operation: the frames that followed it up to the next, and its reply."""
    answers, by_id, following = {}, {}, []
    for who, kind, content in recorded:
        if who == "client" and kind == frames.JSON:
            # The events of an operation that is sent twice can follow either request.
            earlier = answers.get(content["op"], [])
            following = [frame for frame in earlier if "event" in frame[1]]
            answers[content["op"]] = by_id[content.get("id")] = following
        elif who == "server":
            is_reply = kind == frames.JSON and "reply" in content
            (by_id[content["reply"]] if is_reply else following).append((kind, content))
    return answers


def play_server(listener, recorded):
    answers = answers_in(recorded)
    with (peer := frames.Peer(listener.accept()[0])).socket:
        with contextlib.suppress(EOFError, ConnectionError):
            while request := peer.hear():
                for kind, content in answers.get(request["op"], []):
                    if kind != frames.JSON:
                        peer.send(kind, bytes.fromhex(content))
                    elif "reply" not in content:
                        peer.say(**content)
                    elif "id" in request:
                        peer.say(**{**content, "reply": request["id"]})


for number in samples.numbered():
    settings = {"folder_of_set": f"{SAMPLES}/{number}"}
    globals()[f"Set{number}"] = type(f"Set{number}", (Opening, RestoredCase), settings)


class Ring(UpgradeCase):
    def test_the_memory_that_abx_init_keeps(self):
        rings = glob.glob(f"{SAMPLES}/*/ring.xz")
        self.assertTrue(rings)
        for number, ring in enumerate(rings):
            self.stand_in(2, ring)
            self.host(name := f"s{number}", "read x")
            lines = self.abx("capture", name, "--history", "--join").strip().split("\n")
            self.assertEqual(lines, [*SCREEN, "after the checkpoint"])


class Proxy(NetworkCase):
    def test_what_a_proxy_is_started_from_again(self):
        self.start("a", "--allow", "a.test")
        own = f"{self.state}/sessions/{self.sessions()['a']['id']:08x}/proxy.json"
        stored = glob.glob(f"{SAMPLES}/*/proxy.json")
        self.assertTrue(stored)
        for path in {stored[0], stored[-1]}:
            upstream = Server(self)
            self.write(own, self.read(path).replace("127.0.0.1:9", upstream.address))
            os.kill(self.proxy_pid(), signal.SIGKILL)
            until(lambda: self.fetch("a", "http://a.test/") and upstream.requests, "a new proxy")


class Newer(RestoredCase):
    folder_of_set = f"{SAMPLES}/{samples.numbered()[-1]}"

    def age(self, pattern):
        """Makes the files that match seem to come from a later release, and gives their content."""
        aged = {}
        for path in glob.glob(pattern):
            aged[path], count = re.subn(
                r'^( {0,2}"?version"?: ?|(\{.*)"version":)\d+',
                r"\g<1>99",
                self.read(path),
                flags=re.M,
            )
            self.assertTrue(count, path)
            self.write(path, aged[path])
        self.assertTrue(aged, pattern)
        return aged

    def assert_untouched(self, aged):
        self.assertEqual({path: self.read(path) for path in aged}, aged)

    def test_what_commands_read(self):
        unknown = 'version "99" is not known'
        for pattern, message, *command in (
            (f"{CONFIG}/config.yaml", unknown, "shell", "--dry-run"),
            (f"{PROJECT}/.abx.yaml", unknown, "shell", "--dry-run"),
            (f"{CONFIG}/policy.yaml", unknown, "shell", "--dry-run"),
            (f"{CONFIG}/agents/sample/agent.yaml", unknown, "sample", "--dry-run"),
            (f"{CONFIG}/themes/sample.yaml", unknown, "check"),
            (f"{CONFIG}/secrets.json", NEWER, "secret", "rm", "SAMPLE_TOKEN"),
            (f"{STATE}/trust/*", NEWER, "trust"),
            (f"{STATE}/hosts/*", NEWER, "shell", "--dry-run"),
            (f"{STATE}/uses/*", NEWER, "cache", "list"),
            (f"{STATE}/recipes/*", NEWER, "prepare", "sample"),
            (f"{STATE}/host.json", NEWER, "run", "--", "true"),
            (f"{STATE}/workspaces/*/workspace.json", NEWER, "diff", "work"),
            (f"{STATE}/recent.json", NEWER, "run", "--sandbox", "off", "--", "true"),
        ):
            with self.subTest(pattern):
                before = {path: self.read(path) for path in glob.glob(pattern)}
                aged = self.age(pattern)
                result = self.call(*command)
                for path in before:
                    aged[path] = aged[path] == self.read(path)
                    self.write(path, before[path])
                self.assertIn(message, result.stdout + result.stderr)
                self.assertNotIn(False, aged.values())

    def serve_and_stop(self):
        """What a server has had to say."""
        said = self.call("list").stderr
        tmux = Tmux(self, "abx-tui attach work; echo left $?")
        tmux.expect("UNSANDBOXED")
        tmux.prefix("d")
        tmux.expect("left 0")
        said += self.call("server", "stop", "--force").stderr
        return said + self.read(f"{STATE}/server.log")

    def expect_server_refuses(self, aged):
        said = self.serve_and_stop()
        self.assertIn(NEWER, said)
        self.assert_untouched(aged)

    def test_a_session(self):
        self.expect_server_refuses(self.age(self.session_file("ended", "session.*")))

    def test_a_screen(self):
        path = self.session_file("ended", "screen")
        later = b"abx-screen\x63" + self.read(path, binary=True)[11:]
        self.write(path, later)
        self.expect_server_refuses({path: self.read(path)})

    def test_the_layout(self):
        self.expect_server_refuses(self.age(f"{STATE}/layout.json"))

    def test_the_record_of_a_protected_sandbox(self):
        self.expect_server_refuses(self.age(self.session_file("box", "protect/record.json")))

    def test_a_stopped_workspace(self):
        self.expect_server_refuses(self.age(f"{STATE}/workspaces/*/*.json"))

    def test_the_denials(self):
        aged = self.age(self.session_file("ended", "denials"))
        self.assertIn(NEWER, self.abx("denials", "ended"))
        self.assert_untouched(aged)

    def test_an_answer_on_signing_in(self):
        aged = self.age(f"{STATE}/agents/sample/sign-in.json")
        tmux = Tmux(self, "abx-tui sample --detach", cols=200)
        tmux.expect("Which one")
        tmux.type("own")
        tmux.expect(NEWER)
        self.assert_untouched(aged)

    def test_an_audit(self):
        aged = self.age(f"{PLACE}/audit/*/flows.jsonl")
        self.audit()
        self.assertIn(NEWER, "".join(map(self.read, glob.glob(f"{STATE}/sessions/*/proxy.log"))))
        self.assert_untouched(aged)


if __name__ == "__main__":
    main()
