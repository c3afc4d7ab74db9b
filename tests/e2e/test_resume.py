"""What is left after a reboot, and how it comes back. A script stands in for each agent."""

import glob
import os
import shutil
import socket
import subprocess

import harness
import outages
from gitbox import GitCase
from harness import until
from terminals import Pty, Tmux

# It says how it was started, and then runs what it is sent.
AGENT = """#!/bin/sh
if [ "$1" = create-chat ]; then echo "chat-of-$$-0000"; exit; fi
echo "run with: $* key=$OPENAI_API_KEY$ANTHROPIC_API_KEY."
exec sh
"""
THREADS = {
    "one": "01a2ae51-caf2-76a2-83bc-62aa08834fbb",
    "two": "01a2ae51-db0e-7912-9592-8892d6493444",
}


class Case(harness.Case):
    def interrupted(self):
        return {name: s["interrupted"] for name, s in self.sessions().items()}

    def runs(self, name, count):
        """The agent's arguments at each start."""

        def lines():
            history = self.abx("capture", name, "--history", "--join").splitlines()
            found = [line.split("run with: ")[1] for line in history if "run with: " in line]
            return len(found) >= count and found

        return until(lines, lambda: self.abx("capture", name, "--history"))

    def agent(self, agent, name, *options, **more):
        for program in "claude", "codex", "cursor-agent", "opencode":
            if not os.path.exists(f"{self.root}/bin/{program}"):
                self.write(f"{self.root}/bin/{program}", AGENT, 0o755)
        self.env["PATH"] = f"{self.root}/bin:" + self.env["PATH"]
        self.abx(agent, "--sandbox", "off", "--detach", "--name", name, *options, **more)
        return self.runs(name, 1)[0]

    def transcript(self, conversation):
        return self.write(f"{self.home}/.claude/projects/project/{conversation}.jsonl", "")

    def work(self, name, title="⠋ busy"):
        self.type(name, f"printf '\\033]0;{title}\\007'")
        self.expect_state(name, "working")


class Outage(Case):
    def test_only_what_a_reboot_ended_is_resumed_and_with_its_history(self):
        self.host("running", "echo start >>starts; echo run $(wc -l <starts); exec cat")
        self.host("finished", "exit 3")
        self.wait_text("running", "run 1")
        self.wait_exit("finished")
        self.abx("server", "restart")
        outages.reboot(self)
        for _ in "the first server", "the next":
            self.assertEqual(self.interrupted(), {"running": "reboot", "finished": None})
            self.assertEqual(self.sessions()["running"]["reason"], "a reboot ended it")
            self.abx("server", "restart")
        self.assertIn("resume --all", self.call("list").stderr)
        self.assertEqual(self.abx("resume", "--all"), "running\n")
        self.wait_text("running", "run 2")
        self.assertIn("run 1", self.abx("capture", "running", "--history"))
        self.assertEqual(self.interrupted(), {"running": None, "finished": None})
        self.refused(0, "no session was ended", "resume", "--all")
        self.refused(0, "running is running already", "resume", "running")
        self.assertEqual(self.read("starts"), "start\n" * 2)
        self.assertEqual(self.abx("resume", "finished"), "finished\n")

    def test_an_end_in_the_same_boot_is_no_outage(self):
        self.host("killed")
        pids = outages.processes(self)
        self.abx("server", "stop")
        outages.kill(pids)
        self.assertEqual(self.interrupted(), {"killed": None})
        self.abx("server", "stop")
        outages.change_boot(self)
        self.assertEqual(self.interrupted(), {"killed": None})

    def test_a_session_that_the_shutdown_reached_before_the_server_counts_too(self):
        self.host("quick", "exec cat")
        self.abx("send", "quick", "--key", "C-d")
        self.wait_exit("quick")
        outages.stop_server(self)
        outages.change_boot(self)
        self.assertEqual(self.interrupted(), {"quick": "reboot"})

    def test_such_a_session_is_forgotten_if_no_shutdown_follows(self):
        self.host("finished", "exit")
        self.wait_exit("finished")
        outages.stop_server(self)
        self.assertEqual(self.interrupted(), {"finished": None})
        self.abx("server", "stop")
        outages.change_boot(self)
        self.assertEqual(self.interrupted(), {"finished": None})

    def test_a_power_cut_that_empties_the_mark_is_a_reboot(self):
        self.host("young")
        outages.reboot(self)
        (mark,) = glob.glob(f"{self.state}/sessions/*/running.json")
        self.write(mark, "", 0o600)
        self.assertEqual(self.interrupted(), {"young": "reboot"})

    def test_a_failure_stops_no_other_and_can_be_tried_again(self):
        gone = self.folder("gone")
        program = self.write("program", "#!/bin/sh\nexec cat\n", 0o755)
        self.host("homeless", "exec cat", gone)
        self.abx("run", "--sandbox=off", "--detach", "--name=broken", "--", program)
        self.host("fine")
        outages.reboot(self)
        shutil.rmtree(gone)
        os.chmod(program, 0o644)
        result = self.call("resume", "--all")
        self.assertEqual((result.returncode, result.stdout), (1, "fine\n"))
        self.assertRegex(result.stderr, f"cannot resume homeless: .*{gone}")
        self.assertIn("Permission denied", self.sessions()["broken"]["reason"])
        self.folder("gone")
        os.chmod(program, 0o755)
        self.assertEqual(self.abx("resume", "--all"), "homeless\nbroken\n")

    def test_wrong_usage(self):
        self.refused(2, "names of sessions, or --all", "resume")
        self.refused(2, "names of sessions, or --all", "resume", "a", "--all")
        self.refused(1, "no session is named a", "resume", "a")


class Conversations(Case):
    def test_the_key_comes_from_the_client_that_resumes(self):
        first = self.agent("claude", "one", env={"ANTHROPIC_API_KEY": "made-up-1"})
        self.work("one")
        self.transcript(first.split()[-2])
        outages.reboot(self)
        self.refused(1, "had ANTHROPIC_API_KEY, which is not set here", "resume", "--all")
        self.abx("resume", "--all", env={"ANTHROPIC_API_KEY": "made-up-2"})
        self.assertIn(f" --resume {first.split()[-2]} key=made-up-2.", self.runs("one", 2)[1])

    def test_a_key_that_is_typed_in_goes_only_to_the_sessions_that_had_it(self):
        for name in "one", "two":
            self.agent("claude", name, env={"ANTHROPIC_API_KEY": "made-up-1"})
        self.agent("claude", "subscriber")
        outages.reboot(self)
        terminal = Pty(self, "resume", "--all")
        terminal.expect(b"had ANTHROPIC_API_KEY")
        terminal.send(b" made-up-2 \r")
        self.assertEqual(terminal.finish(), 0, terminal.output)
        keys = [self.runs(name, 2)[1].split(" key=")[1] for name in ("one", "two", "subscriber")]
        self.assertEqual(keys, ["made-up-2.", "made-up-2.", "."])

    def test_claude_begins_anew_once_its_transcript_is_gone(self):
        first = self.agent("claude", "one")
        self.work("one")
        self.abx("restart", "one")
        self.assertEqual(self.runs("one", 2)[1], first)
        self.assertIn("a new one begins", self.abx("capture", "one", "--history", "--join"))

    def resumed_with(self, agent, name, arguments):
        """What follows the id, once the agent has worked and left its trace."""
        self.env["AI_SANDBOX_OPENCODE_API_KEY"] = "made-up"
        own = THREADS["one"]
        first = self.agent(agent, name, "--", *arguments)
        self.assertIn(" ".join(arguments) + " key=", first)
        self.transcript(own)
        self.write(f"{self.home}/.codex/sessions/2026/01/02/rollout-T10-{own}.jsonl", "")
        notes = "~/.claude/abx-tui ~/.local/state/opencode/abx-tui"
        self.type(name, f"for d in {notes}; do mkdir -p $d; echo {own} >$d/$ABX_CONVERSATION; done")
        self.type(name, "printf '\\033]7501;state=working\\007'")
        self.work(name, f"⠋ project | {own}")
        self.abx("restart", name)
        return self.runs(name, 2)[1].split(own)[1].split(" key=")[0].strip()

    def test_the_latest_or_a_picker_chooses_only_the_first_conversation(self):
        for number, (agent, arguments, left) in enumerate(
            [
                ("claude", ["-c", "--verbose"], "--verbose"),
                ("claude", ["--resume", "--model", "m"], "--model m"),
                ("claude", ["-r", "older", "--fork-session", "go on"], ""),
                ("codex", ["resume", "--last", "--search"], "--search"),
                ("codex", ["fork", THREADS["two"]], ""),
                ("opencode", ["-c", "sub"], "sub"),
            ]
        ):
            self.assertEqual(self.resumed_with(agent, f"s{number}", arguments), left, arguments)

    def test_a_first_prompt_is_not_sent_again(self):
        for number, (agent, arguments, left) in enumerate(
            [
                ("claude", ["--verbose", "fix it"], "--verbose"),
                ("claude", ["fix it", "--system-prompt", "be brief"], "--system-prompt be brief"),
                ("claude", ["/review", "--add-dir", "a", "b"], "--add-dir a b"),
                ("codex", ["--model=m", "--", "-x is broken"], "--model=m"),
                ("opencode", ["--prompt", "fix it", "my folder"], "my folder"),
                ("opencode", ["--prompt=fix it"], ""),
            ]
        ):
            self.assertEqual(self.resumed_with(agent, f"s{number}", arguments), left, arguments)

    def test_codex_goes_by_the_id_in_its_title(self):
        for name, thread in THREADS.items():
            self.write(f"{self.home}/.codex/sessions/2026/01/02/rollout-T10-{thread}.jsonl", "")
            self.assertNotIn("resume", self.agent("codex", name))
            self.work(name, f"⠋ project | {thread[:29]}...")
        outages.reboot(self)
        self.abx("resume", "--all")
        for name, thread in THREADS.items():
            self.assertIn(f" resume {thread} ", self.runs(name, 2)[1])

    def test_cursor_goes_by_the_chat_that_was_made_for_it(self):
        first = {name: self.agent("cursor", name) for name in THREADS}
        self.assertRegex(first["one"], "^--resume chat-of-")
        self.assertNotEqual(first["one"], first["two"])
        outages.reboot(self)
        self.abx("resume", "--all")
        self.assertEqual({name: self.runs(name, 2)[1] for name in first}, first)

    def test_nothing_but_an_id_is_taken_from_the_agents_files(self):
        self.agent("cursor", "one")
        (note,) = glob.glob(f"{self.home}/.cursor/abx-tui/*")
        bad = ["--force-it", "two words here", "../../etc/passwd", "$(touch made)", "a" * 65]
        bad += ["first-line\nsecond-line", "short", "ünïcödé-chat", "a" * 100000]
        for count, text in enumerate(bad, 2):
            self.write(note, text + "\n")
            self.abx("restart", "one")
            self.assertEqual(self.runs("one", count)[-1], " key=.", text[:99])
        self.assertFalse(os.path.exists(f"{self.project}/made"))

    def test_without_its_own_conversation_it_takes_nobody_elses(self):
        self.write(f"{self.home}/.codex/sessions/2026/01/02/rollout-T10-{THREADS['two']}.jsonl", "")
        self.agent("codex", "one")
        self.work("one", f"⠋ project | {THREADS['one']}")
        self.abx("restart", "one")
        self.assertNotIn("resume", self.runs("one", 2)[1])
        self.assertIn("a new one begins", self.abx("capture", "one", "--history", "--join"))

    def test_our_own_arguments_ask_for_no_permission(self):
        self.settings("policy: {agents: {permission_mode: ask}}\n")
        self.env["AI_SANDBOX_OPENCODE_API_KEY"] = "made-up"
        for agent in "claude", "codex", "cursor", "opencode":
            self.agent(agent, agent)
            self.abx("restart", agent)
            self.runs(agent, 2)

    def test_a_bad_title_pattern_is_refused_with_its_line(self):
        for pattern, why in ("'(['", "bad pattern"), ("plain", "the pattern needs a group"):
            text = f"version: 1\ncommand: [sh]\nconversation:\n  title: {pattern}\n"
            self.write(f"{self.root}/abx/config/agents/own/agent.yaml", text)
            self.refused(1, f"agent.yaml:4: title: {why}", "own", "--sandbox=off", "--detach")


class Cockpit(Case):
    def test_the_layout_and_history_are_back_and_one_or_all_resume(self):
        for name in "left", "right", "hidden":
            self.host(name, f"echo >>{name}; echo {name} run $(wc -l <{name}); exec cat")
        tmux = Tmux(self, "abx-tui attach left right")
        tmux.expect("left run 1", "right run 1")
        tmux.prefix("d")
        tmux.expect("Detached")
        outages.reboot(self)
        tmux = Tmux(self, "abx-tui")
        screen = tmux.expect("Resume sessions", "left run 1", "right run 1", "a resume all")
        self.assertRegex(screen, "left run 1 +│right run 1")
        tmux.keys("Down", "Enter")
        self.expect_resumed("right", "run 2")
        self.assertEqual(self.interrupted(), {"left": "reboot", "right": None, "hidden": "reboot"})
        tmux.keys("Escape")
        tmux.expect_gone("Resume sessions")
        tmux.prefix("u")
        tmux.expect("Resume sessions")
        tmux.keys("a")
        tmux.expect_gone("Resume sessions")
        tmux.expect("left run 2", "right run 2")
        self.expect_resumed("hidden", "run 2")

    def test_a_question_is_put_at_once_since_no_process_would_end(self):
        self.write(".abx.yaml", "environment: {WORD: first}\n")
        self.abx("trust")
        self.host("one", "echo word is $WORD; exec cat")
        outages.reboot(self)
        self.write(".abx.yaml", "environment: {WORD: second}\n")
        tmux = Tmux(self, "abx-tui")
        tmux.expect("Resume sessions")
        tmux.keys("Enter")
        tmux.expect("has a question")
        tmux.keys("Enter")
        tmux.expect("WORD", "y yes")
        tmux.keys("y")
        self.expect_resumed("one", "word is second")

    def test_the_restart_key_asks_as_it_does_for_a_running_session(self):
        self.host("one", "exec cat")
        outages.reboot(self)
        tmux = Tmux(self, "abx-tui")
        tmux.expect("Resume sessions")
        tmux.keys("Escape")
        tmux.expect_gone("Resume sessions")
        tmux.prefix("r")
        tmux.expect("Restart and resume one?")
        self.assertEqual(self.interrupted(), {"one": "reboot"})

    def test_a_key_is_asked_for_once_and_a_failure_stays_on_show(self):
        for name in "one", "two":
            self.agent("claude", name, env={"ANTHROPIC_API_KEY": "made-up-1"})
        self.host("homeless", "exec cat", self.folder("gone"))
        outages.reboot(self)
        os.rmdir(f"{self.root}/gone")
        tmux = Tmux(self, "abx-tui")
        tmux.expect("Resume sessions")
        tmux.keys("a")
        tmux.expect("had ANTHROPIC_API_KEY")
        tmux.text("made-up-2")
        self.assertNotIn("made-up-2", tmux.expect("(hidden)"))
        tmux.keys("Enter")
        for name in "one", "two":
            self.assertIn("key=made-up-2.", self.runs(name, 2)[1])
        tmux.expect("not resumed", "No such file")

    def test_a_start_that_fails_late_is_explained_and_can_be_removed(self):
        program = self.write("program", "#!/bin/sh\nexec cat\n", 0o755)
        self.abx("run", "--sandbox=off", "--detach", "--name=broken", "--", program)
        self.host("other")
        outages.reboot(self)
        os.chmod(program, 0o644)
        tmux = Tmux(self, "abx-tui attach other")
        tmux.expect("Its command runs again")
        tmux.keys("Enter")
        tmux.expect("not resumed", "│ cannot")
        tmux.keys("x")
        tmux.expect("Remove broken?")
        tmux.keys("n", "Down", "x", "y")
        until(lambda: self.interrupted() == {"broken": "reboot"}, self.interrupted)

    def test_a_launch_is_only_told(self):
        self.host("old")
        outages.reboot(self)
        tmux = Tmux(self, "abx-tui shell --sandbox off")
        self.assertNotIn("Resume sessions", tmux.expect("A reboot ended 1 session;"))


class Sandboxed(harness.SandboxCase):
    def test_workspace_and_settings_come_back_past_a_stale_container(self):
        harness.require(harness.find("git"), "git is not installed")
        script = "git init -q; git -c user.name=a -c user.email=a@b.test commit -qm A --allow-empty"
        subprocess.run(["sh", "-c", script], cwd=self.project, env=self.env, check=True)
        self.sandbox("one", "--worktree", "--tmp-size", "7m", "-b", "nc:")
        self.inside("one", "echo unfinished >work")
        before = self.sessions()["one"]
        outages.reboot(self)
        self.assertEqual(self.sessions()["one"]["interrupted"], "reboot")
        # As if that server had gone before it could remove the container.
        self.abx("server", "stop")

        def is_removed():
            self.podman("rm", "--force", "--ignore", before["container"], check=False)
            return not self.podman("ps", "-aq", "--filter", f"name={before['container']}")

        until(is_removed, "the first container to go")
        self.podman("create", "--name", before["container"], harness.BUSYBOX_IMAGE, "true")
        os.rename(before["dir"], f"{self.root}/moved")
        self.refused(1, "is gone; put it back", "resume", "--all")
        os.rename(f"{self.root}/moved", before["dir"])
        self.abx("resume", "--all")
        self.assertEqual(self.inside("one", "cat work"), "unfinished\n")
        self.assertIn(" 7168 ", self.inside("one", "df /tmp"))
        self.assertEqual(self.sessions()["one"]["protections"]["block"]["rules"], ["nc:"])

    def test_a_sandbox_gets_no_ssh_agent(self):
        with socket.socket(socket.AF_UNIX) as agent:
            self.env["SSH_AUTH_SOCK"] = f"{self.root}/agent"
            agent.bind(self.env["SSH_AUTH_SOCK"])
            self.sandbox("one")
            self.assertNotIn("SSH_", self.inside("one", "env"))


class PowerCut(GitCase):
    def test_the_last_commits_of_a_sandbox_are_not_lost(self):
        self.sandbox("plain")
        self.sandbox("tree", "--worktree")
        containers = {name: s["container"] for name, s in self.sessions().items()}

        def commit():
            for name, container in containers.items():
                script = f"git -c user.name=a -c user.email=a@b.test commit --allow-empty -m {name}"
                self.podman("exec", container, *script.split())

        outages.cut_power(self, commit)
        self.assertEqual(self.abx("resume", "--all"), "plain\ntree\n")
        for name in containers:
            self.assertEqual(self.inside(name, "git log -1 --format=%s"), name + "\n")
        self.assertEqual(self.git("log", "-1", "--format=%s"), "plain")


class Scope(harness.Case):
    def test_a_server_that_is_stuck_in_a_login_says_so(self):
        if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
            self.skipTest("only root can pretend, in a mount namespace, that systemd has no bus")
        self.write("cgroup", "0::/user.slice/user-0.slice/session-7.scope\n")
        script = """mount -t tmpfs none /run; mkdir -p /run/systemd/system
            mount --bind cgroup /proc/$$/cgroup
            exec abx-tui server run"""
        env = {**self.env, "ABX_NO_LINGER_WARNING": ""}
        command = ["unshare", "--mount", "sh", "-ec", script]
        server = subprocess.Popen(command, env=env, cwd=self.project, stderr=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        until(lambda: self.call("server", "status").returncode == 0, "the server")
        self.assertIn("could not leave this login", self.call("list").stderr)


class SshAgent(harness.Case):
    def login(self, name):
        """The variables of a login with an agent of its own."""
        with socket.socket(socket.AF_UNIX) as agent:
            agent.bind(f"{self.root}/{name}")
        return {"SSH_AUTH_SOCK": f"{self.root}/{name}"}

    def expect_agent(self, session, name):
        look = ("exec", session, "--", "sh", "-c", 'readlink "$SSH_AUTH_SOCK" || :')
        until(lambda: self.abx(*look) == f"{self.root}/{name}\n", lambda: self.abx(*look))

    def test_a_shell_follows_the_newest_launch(self):
        self.host("early")
        self.abx("shell", "--sandbox=off", "--detach", "--name=late", env=self.login("first"))
        self.expect_agent("early", "first")
        self.abx("list", env=self.login("passer-by"))
        self.type("early", "abx-tui shell --sandbox=off --detach --name=nested; echo $?-done")
        self.wait_text("early", "0-done")
        self.expect_agent("nested", "first")

    def test_a_shell_follows_the_newest_cockpit_and_then_the_one_that_is_left(self):
        self.host("one")
        Tmux(self, "abx-tui", env=self.login("first"))
        self.expect_agent("one", "first")
        Tmux(self, "abx-tui", env=self.login("second"))
        self.expect_agent("one", "second")
        os.remove(f"{self.root}/second")
        self.abx("rename", "one", "same")
        self.expect_agent("same", "first")

    def test_a_profile_that_keeps_a_link_of_its_own_makes_no_circle(self):
        link = f"{self.home}/agent"
        os.symlink(self.login("first")["SSH_AUTH_SOCK"], link)
        self.abx("shell", "--sandbox=off", "--detach", "--name=one", env={"SSH_AUTH_SOCK": link})
        self.abx("exec", "one", "--", "sh", "-c", f'ln -sf "$SSH_AUTH_SOCK" {link}')
        self.assertTrue(os.path.exists(link))

    def test_an_agent_that_does_not_declare_it_gets_none(self):
        self.write(f"{self.root}/abx/config/agents/own/agent.yaml", "version: 1\ncommand: [env]\n")
        self.assertNotIn("SSH_", self.abx("own", "--sandbox=off", env=self.login("first")))


if __name__ == "__main__":
    harness.main()
