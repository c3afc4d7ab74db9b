"""The commands that scripts use, on unsandboxed sessions."""

import os
import signal
import subprocess

from harness import Case, is_alive, main, until


class Usage(Case):
    def test_wrong_usage_exits_with_2_and_names_the_cause(self):
        for message, *args in [
            ('did you mean "list"', "lst"),
            ("did you mean --memory", "shell", "--memroy", "1g"),
            ('--memory: "lots" is not a size', "shell", "--memory", "lots"),
            ("--cpus", "shell", "--cpus", "-1"),
            ("--pids needs a value", "shell", "--pids"),
            ("COLSxROWS", "shell", "--size", "80"),
            ("is not a name", "shell", "--name", "../up"),
            ("is not an image reference", "shell", "--image=--privileged"),
            ("give a command", "run", "."),
            ("or --all", "stop"),
            ("an argument is missing", "capture"),
            ("is not a key", "send", "x", "--key", "Entre"),
            ("give one of", "wait", "x"),
            ("--state", "wait", "x", "--state", "asleep"),
            ("give one of", "server", "dance"),
        ]:
            with self.subTest(args=args):
                self.refused(2, message, *args)

    def test_failures_exit_with_1(self):
        self.host("one")
        self.refused(1, "no session is named two; there are: one", "capture", "two")
        self.refused(1, "no session is named two", "attach", "two")
        self.refused(1, "needs a terminal", "attach", "one")
        self.refused(1, "No such file", "shell", "./missing")
        self.refused(1, "already exists", "shell", "--sandbox=off", "--detach", "--name=one")

    def test_help_and_version_start_no_server(self):
        self.assertRegex(self.abx("version"), r"^abx-tui \d+\.\d+\.\d+\n$")
        self.assertIn("shell", self.abx("--help"))
        for command in "shell run attach list stop send capture wait exec server".split():
            self.assertIn(f"Usage: abx-tui {command}", self.abx(command, "--help"))
        self.refused(1, "no server is running", "server", "status")

    def test_errors_cannot_drive_the_terminal(self):
        self.assertNotIn("\x1b", self.call("capture", "\x1b]0;x\x07").stderr)


class Sessions(Case):
    def test_list_describes_a_session(self):
        self.assertEqual(self.abx("list", "--json"), "[]\n")
        self.host("one", "exec cat", "--size", "91x17")
        expected = {"name": "one", "agent": "run", "state": "idle", "dir": self.project}
        expected.update(container=None, exit_code=None, sandboxed=False, cols=91, rows=17)
        self.assertEqual({key: self.sessions()["one"][key] for key in expected}, expected)
        self.assertRegex(self.abx("list"), r"one +run +idle +UNSANDBOXED +~/project\n")

    def test_names_come_from_the_agent_and_the_folder(self):
        launch = ("shell", self.folder("my café"), "--sandbox", "off", "--detach")
        self.assertEqual([self.abx(*launch) for _ in "12"], ["shell-my-caf\n", "shell-my-caf-2\n"])

    def test_an_exited_session_keeps_its_screen_and_code(self):
        self.host("one", "seq 5000; exit 7")
        self.host("two", "kill -9 $$")
        self.assertEqual((self.wait_exit("one"), self.wait_exit("two")), (7, 137))
        lines = self.abx("capture", "one", "--history").split()
        self.assertEqual(lines, [str(n) for n in range(1, 5001)])
        self.refused(1, "one has exited", "send", "one", "x")
        self.refused(1, "exited with code 7", "wait", "one", "--text", "never")
        self.abx("stop", "one", "two")
        self.assertEqual(os.listdir(f"{self.state}/sessions"), [])

    def test_a_failed_start_leaves_nothing(self):
        self.refused(
            1, "nosuch: command not found", *"run --sandbox off --detach -- nosuch".split()
        )
        self.assertEqual(self.sessions(), {})
        self.assertEqual(os.listdir(f"{self.state}/sessions"), [])

    def test_history_keeps_the_newest_10000_lines(self):
        self.host("one", "seq 30000", "--size", "80x10")
        self.wait_exit("one")
        lines = self.abx("capture", "one", "--history").split()
        self.assertEqual(lines, [str(n) for n in range(30000 - 10009 + 1, 30001)])

    def test_capture_joins_and_keeps_colours(self):
        self.host("one", r"printf '0123456789abc\n\033[31mred\033[m'", "--size", "10x4")
        self.wait_exit("one")
        self.assertEqual(self.abx("capture", "one"), "0123456789\nabc\nred\n\n")
        self.assertEqual(self.abx("capture", "one", "--join"), "0123456789abc\nred\n\n")
        self.assertRegex(self.abx("capture", "one", "--ansi"), "\x1b\\[[0-9;]*31mred")

    def test_send_keeps_the_order_of_text_and_keys(self):
        self.recorder("in", "\x1b[?2004h\x1b[>1u")
        self.abx("send", "in", "--key", "Up", "--", "-é", "--key", "S-Enter")
        self.abx("send", "in", "--paste", "-", input="a\x1b[201~b")
        until(lambda: self.read("in").endswith("b\x1b[201~"), "the paste")
        self.assertRegex(
            self.read("in"), "^\x1b\\[A-é\x1b\\[13;2u\x1b\\[200~a[^\x1b]*b\x1b\\[201~$"
        )

    def test_wait_follows_the_reported_state(self):
        self.host("one", r"read x; printf '\033]7501;state=blocked\a'; cat")
        self.refused(1, "timed out", "wait", "one", "--state", "blocked", "--timeout", "0.1")
        self.refused(2, "bad pattern", "wait", "one", "--text", "(")
        self.type("one", "")
        self.abx("wait", "one", "--state", "blocked", "--timeout", "30")

    def test_the_terminal_is_described_truly(self):
        outside = {"TERM": "dumb", "LANG": "C", "TMUX": "x", "COLUMNS": "5", "MINE": "kept"}
        output = self.abx(*"run --sandbox off -- env".split(), env=outside)
        env = dict(line.split("=", 1) for line in output.splitlines())
        found = [env.get(name) for name in ["COLORTERM", *outside]]
        self.assertEqual(found, ["truecolor", "xterm-256color", "C.UTF-8", None, None, "kept"])

    def test_a_program_that_suspends_itself_resumes_on_the_next_key(self):
        for name in "TSTP", "STOP":
            self.host(name, f"echo $$ >{name}; kill -{name} $$; echo resumed; cat")
            pid = until(lambda: self.read(name).strip(), "its pid")
            until(lambda: ") T " in self.read(f"/proc/{pid}/stat"), "it to stop")
            self.assertNotIn("resumed", self.abx("capture", name))
            self.abx("send", name, "x")
            self.wait_text(name, "resumed")

    def test_stop_ends_daemons_and_programs_that_resist(self):
        self.host("one", "trap '' HUP TERM; (setsid sleep 999 & echo $! $$ >pids); exec sleep 999")
        pids = until(lambda: self.read("pids").split(), "the pids")
        self.assertTrue(all(map(is_alive, pids)))
        self.abx("stop", "one")
        self.assertFalse(any(map(is_alive, pids)))

    def test_stop_goes_on_past_an_unknown_name(self):
        self.host("one")
        self.refused(1, "no session is named nope", "stop", "nope", "one")
        self.assertEqual(self.sessions(), {})


class Pipes(Case):
    RUN = ("run", "--sandbox", "off", "--", "sh", "-c")

    def test_streams_and_code_pass_through(self):
        data = os.urandom(3 << 20)
        result = self.call(*self.RUN, "cat; echo oops >&2; exit 42", input=data)
        self.assertEqual((result.returncode, result.stderr), (42, b"oops\n"))
        self.assertTrue(result.stdout == data)
        self.assertEqual(self.sessions(), {})

    def test_arguments_pass_unchanged(self):
        words = ["", "a b", "--help", "--", "$HOME", "é\n"]
        output = self.abx(*self.RUN, 'printf "<%s>" "$@"', "sh", *words)
        self.assertEqual(output, "".join(f"<{word}>" for word in words))

    def test_a_reader_that_leaves_ends_the_command(self):
        with self.spawn(*self.RUN, "exec yes") as process:
            self.assertEqual(process.stdout.read(2), b"y\n")
            process.stdout.close()
            self.assertEqual(process.wait(), 128 + signal.SIGPIPE)

    def test_signals_are_passed_on(self):
        script = "trap 'exit 9' INT; echo up; while :; do sleep 1; done"
        with self.spawn(*self.RUN, script) as process:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(), 9)

    def test_a_killed_client_takes_its_session_along(self):
        with self.spawn(*self.RUN, "echo $$; exec sleep 999") as process:
            pid = int(process.stdout.readline())
            process.kill()
        until(lambda: not is_alive(pid) and not self.sessions(), "it to be removed")

    def test_output_that_cannot_be_written_is_a_failure(self):
        with open("/dev/full", "w") as full, self.spawn(*self.RUN, "echo hi", stdout=full) as run:
            self.assertEqual(run.wait(), 1)
            self.assertIn(b"No space left", run.stderr.read())

    def test_a_stalled_reader_does_not_make_it_deaf(self):
        with self.spawn(*self.RUN, "exec yes") as process:
            process.stdout.read(2)
            self.refused(1, "runs on pipes", "server", "stop")
            process.terminate()
            self.assertEqual(process.wait(), 128 + signal.SIGTERM)

    def test_the_keyboard_is_left_to_a_pager(self):
        master, slave = os.openpty()
        with self.spawn(*self.RUN, "cat; echo done", stdin=slave) as process:
            self.assertEqual(process.stdout.read(), b"done\n")
        os.close(master)
        os.close(slave)

    def test_an_exec_that_resists_is_killed_with_its_client(self):
        self.host("one")
        script = "trap '' HUP TERM; echo $$; exec sleep 999"
        with self.spawn("exec", "one", "--", "sh", "-c", script) as process:
            pid = int(process.stdout.readline())
            process.kill()
        until(lambda: not is_alive(pid), "it to be killed")

    def test_escapes_do_not_reach_a_terminal(self):
        master, slave = os.openpty()
        with self.spawn(*self.RUN, r"printf 'a\033]52;c;eA==\aé'", stdout=slave) as process:
            self.assertEqual(process.wait(), 0)
        self.assertEqual(os.read(master, 99).decode(), "a?]52;c;eA==?é")
        os.close(master)
        os.close(slave)

    def test_exec_shares_the_folder_and_environment(self):
        self.env["MARK"] = "of the launch"
        self.host("one")
        self.env["MARK"] = "of the exec"
        script = "sleep 999 & pwd; echo $MARK; cat; exit 3"
        result = self.call("exec", "one", "--", "sh", "-c", script, input="in", cwd="/")
        self.assertEqual(
            (result.returncode, result.stdout), (3, f"{self.project}\nof the launch\nin")
        )
        self.assertEqual(list(self.sessions()), ["one"])

    def test_stopping_a_session_ends_its_execs(self):
        self.host("one")
        command = ("exec", "one", "--", "sh", "-c", "echo up; exec sleep 999")
        with self.spawn(*command, stdin=subprocess.PIPE) as process:
            process.stdout.readline()
            self.abx("stop", "one")
            self.assertNotEqual(process.wait(), 0)


if __name__ == "__main__":
    main()
