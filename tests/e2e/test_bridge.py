"""Both ends of a link between machines, each against a stand-in for the other."""

import json
import os
import signal
import struct
import sys

import impostor
from harness import PATIENCE, Case, main, until
from impostor import BEAT, JSON, MARKER, frame, read_frame
from terminals import Pty

ESCAPES = r"\x1b]52;c;aGk=\x07\x1b[6n\x9b2J\u202e"


class HostileHost(Case):
    def setUp(self):
        super().setUp()
        ssh = f'#!/bin/sh\nexec {sys.executable} -B {os.path.abspath(impostor.__file__)} "$@"\n'
        self.write(f"{self.root}/bin/ssh", ssh, 0o755)
        self.env["PATH"] = f"{self.root}/bin:{self.env['PATH']}"
        self.env["HEARD"] = f"{self.root}/heard"

    def against(self, part, *args, **options):
        return self.call("--host", "evil", *(args or ["list"]), env={"PART": part}, **options)

    def fails(self, part, message, *args):
        result = self.against(part, *args)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn(message, result.stderr)
        self.assertNotRegex(result.stderr, "[\x07\x1b\x9b\u202e]")

    def test_its_words_are_cleaned(self):
        self.fails(f"sys.stderr.write('no{ESCAPES}'); sys.exit(255)", "cannot reach evil: no?]52")
        self.fails(f"greet(error='no{ESCAPES}')", "evil: no?]52")
        self.fails(f"say(reply=greet()['id'], error='no{ESCAPES}')", "evil: no?]52")

    def test_a_terminal_gets_only_text_and_colours(self):
        text = rf"'é\x1b[31mred\x1b]8;;file:///x\x1b\\link{ESCAPES}end'.encode()"
        part = f"greet()\nfor b in {text}: send(STREAM, bytes([1, b]))\nsay(event='exit', status=0)"
        terminal = Pty(self, "--host", "evil", "list", env={"PART": part})
        terminal.expect("é\x1b[31mredlink?]52;c;aGk=??[6n?2J?end\x1b[m".encode())

    def test_a_login_that_waits_shows_its_banner(self):
        part = f"os.write(2, 'Visit this page{ESCAPES}'.encode())"
        Pty(self, "--host", "evil", "list", env={"PART": part}).expect(b"Visit this page?]52")

    def test_sizes_are_bounded(self):
        self.fails("while True: os.write(1, b'x' * 65536)", "more than 1 MiB")
        self.fails("greet(); os.write(1, b'\\xff' * 5)", "closed the connection")
        self.fails("greet(); say(event='x' * (5 << 20))", "more than the limit")
        self.fails("greet(); say(event='x', a=[{}] * 50000)", "more than the limit")
        self.fails("greet()\nwhile True: send(TEXT, bytes(1 << 20))", "more than the limit")
        self.fails("greet()\nwhile True: say(event='ask'); hear()", "more than 64 questions")

    def test_it_gets_nothing_of_this_machine(self):
        self.env["ANTHROPIC_API_KEY"] = "made-up-key"
        self.write("private", "made-up-file")
        part = """
greet()
say(event='ask', text='private', secret=True); hear()
say(event='started', about={'id': 1, 'network': {'forwards': [{'port': 8080, 'host_port': 22}]}})
say(op='run', id=1, words=['run', '--sandbox', 'off', '--', 'touch', 'ran'])
say(event='exit', status=0)
"""
        result = self.against(part, "claude", "--config", "private", input="made-up-input")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertIn("--config=private", self.read(self.env["HEARD"]))
        self.assertNotRegex(self.read(self.env["HEARD"]), f"made-up|{self.root}")
        self.assertEqual(os.listdir(self.project), ["private"])
        self.assertFalse(os.path.exists(self.env["ABX_HOME"]))

    def test_only_a_launch_opens_a_cockpit_and_only_on_its_own_sessions(self):
        part = "greet(); say(event='ask', cockpit=True, names=['local:mine'])"
        for command, message in ("list", b"does not open"), ("shell", b"of another machine"):
            Pty(self, "--host", "evil", command, env={"PART": part}).expect(message)

    def test_a_third_signal_ends_a_command_that_it_ignores(self):
        with self.spawn("--host", "evil", "list", env={"PART": "greet()"}) as command:
            until(lambda: '"run"' in self.read(self.env["HEARD"]), "the command")
            for count in 1, 2:
                command.send_signal(signal.SIGTERM)
                until(lambda: self.read(self.env["HEARD"]).count("interrupt") == count, "a signal")
            command.send_signal(signal.SIGTERM)
            self.assertEqual(command.wait(PATIENCE), 128 + signal.SIGTERM)

    def test_another_version_is_explained(self):
        result = self.against("greet(version='0.0.1'); say(event='exit', status=0)")
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "evil has abx-tui 0.0.1, and this is .* upgrade there")
        self.fails("greet(version='99.0', protocol=9, oldest=9)", "no protocol in common")


class Bridge(Case):
    def open_bridge(self):
        bridge = self.spawn("server", "stdio", stdin=-1, stderr=None)
        self.addCleanup(bridge.__exit__, None, None, None)
        self.assertEqual(bridge.stdout.read(len(MARKER)), MARKER)
        for request in {"op": "bridge", "connect": True}, {"op": "hello", "protocol": 1}:
            self.send(bridge, JSON, json.dumps(request).encode())
        return bridge

    def send(self, bridge, kind, payload):
        bridge.stdin.write(frame(kind, payload))
        bridge.stdin.flush()

    def await_beat(self, bridge, number):
        for kind, payload in iter(lambda: read_frame(bridge.stdout), None):
            if kind == BEAT and struct.unpack("<I", payload)[0] >= number:
                return
        self.fail("the bridge has ended")

    def test_keys_after_a_silence_wait_for_a_sign_of_life(self):
        type_frame = 69
        self.recorder("r")
        session = struct.pack("<I", self.sessions()["r"]["id"])
        frozen = self.open_bridge()
        self.await_beat(frozen, 0)
        frozen.send_signal(signal.SIGSTOP)
        self.addCleanup(frozen.send_signal, signal.SIGCONT)
        gone, slow = self.open_bridge(), self.open_bridge()
        self.await_beat(gone, 9)
        self.await_beat(slow, 9)
        for bridge, keys in (gone, b"stale"), (slow, b"late"), (frozen, b"thawed"):
            self.send(bridge, BEAT, struct.pack("<I", 0))
            self.send(bridge, type_frame, session + keys)
        frozen.send_signal(signal.SIGCONT)
        for bridge in gone, frozen:
            bridge.stdin.close()
            self.assertEqual(bridge.wait(PATIENCE), 0)
        self.abx("send", "r", "first,")
        self.expect_input("r", b"first,")

        def echo():
            self.send(slow, *read_frame(slow.stdout))
            return "late" in self.read("r")

        until(echo, "the keys")
        self.expect_input("r", b"first,late")


if __name__ == "__main__":
    main()
