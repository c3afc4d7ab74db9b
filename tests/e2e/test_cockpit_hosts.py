"""One cockpit for this machine and others, over real ssh."""

import os
import signal
import subprocess
import urllib.request

from harness import find, main, require, until
from machines import MachineCase
from terminals import Pty, Tmux

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
BLOCKED = "\x1b]7501;state=blocked\x07"


class Hosts(MachineCase):
    def setUp(self):
        super().setUp()
        self.box = self.machine("box")
        self.settings("hosts: [box]")

    def show(self, words, *texts):
        tmux = Tmux(self, f"abx-tui {words}", 160, 30)
        tmux.expect("local ──", *texts)
        return tmux

    def fill(self, tmux, label, text):
        """Goes down the form, from the Host row to that one, and back."""
        rows = "Host Agent Profile Folder Prompt Name Command Image Sandbox".split().index(label)
        tmux.keys(*["Down"] * rows, "C-u")
        tmux.text(text)
        tmux.keys(*["Up"] * rows)


class Together(Hosts):
    def test_panes_of_one_name_sit_side_by_side(self):
        other = self.machine("other")
        self.settings("hosts: [box, other]")
        for machine in self, self.box, other:
            machine.recorder("r", "\x1b[?1000;1006h")
        tmux = self.show("attach r box:r other:r", " other:r ")
        until(lambda: tmux.screen().count("ready") == 3, tmux.screen)
        for text in "here", "box", "other":
            tmux.text(text)
            tmux.prefix("o")
        self.expect_input("r", b"here")
        other.expect_input("r", b"other")
        x, y = tmux.locate(" box:r ")
        tmux.click(x + 2, y + 3)
        self.box.expect_input("r", b"box\x1b[<0;3;3M\x1b[<0;3;3m")

        self.settings("hosts: [box]")
        tmux.expect_gone("other")
        tmux.prefix("d")
        tmux.expect("Detached")
        tmux.type("clear; abx-tui attach box:nobody; abx-tui attach other:r")
        tmux.expect("there is no session named box:nobody")
        tmux.expect("other ──", "ready")

    def test_history_search_and_the_clipboard(self):
        play = self.box.player("p")
        play("".join(f"line {number}\r\n" for number in range(200)))
        self.host("mine", "echo line 17 here; exec cat")
        tmux = self.show("attach box:p", "line 199")
        play("\x1b]52;c;ZnJvbSBhZmFy\x07")
        tmux.expect_clipboard("from afar")
        tmux.prefix("/")
        tmux.text("line 17")
        tmux.expect("mine           line 17 here", "box:p          line 170")
        tmux.text("1")
        tmux.expect_gone("line 17 here")
        tmux.keys("Enter")
        tmux.expect("COPY", "172/")
        tmux.keys("V", "y")
        tmux.expect_clipboard("line 171")

    def test_an_image_and_the_editor_are_those_of_this_machine(self):
        self.box.recorder("r")
        self.write(f"{self.root}/bin/wl-paste", f"#!/bin/sh\ncat {self.write('a', PNG)}\n", 0o755)
        editor = self.write("edit", f'#!/bin/sh\ncp "$1" {self.project}/history\n', 0o755)
        self.env.update(WAYLAND_DISPLAY="made-up", EDITOR=editor)
        self.host("mine")
        tmux = self.show("--host box", "ready")
        tmux.prefix("v")
        path = until(lambda: self.box.read("r"), tmux.screen)
        self.addCleanup(os.unlink, path)
        self.assertEqual(self.box.read(path, binary=True), PNG)
        tmux.prefix("E")
        until(lambda: "ready" in self.read("history"), tmux.screen)

    def test_who_waits_there_is_announced_and_answered_here(self):
        self.settings("hosts: [box]\nnotify: [title, osc9]")
        play = self.box.player("p")
        self.host("mine")
        terminal = Pty(self, "attach", "mine", "box:p", cols=160)
        terminal.expect(b"box:p")
        play("Shall I?" + BLOCKED)
        terminal.expect(b"\x1b]9;abx-tui: box:p needs you")
        terminal.expect(b"(1) box:p needs you - abx-tui")
        tmux = self.show("attach mine", "who waits (1)")
        tmux.prefix("i")
        tmux.expect("blocked box:p", "Shall I?")
        tmux.keys("2")
        self.box.expect_input("p", b"2")

    def test_a_flood_there_holds_up_no_pane(self):
        self.recorder("mine")
        self.box.recorder("r")
        self.box.host("y", r"exec yes $(printf 'flood\a\033]9;hello\a\033]52;c;aGk=\a')")
        tmux = self.show("attach mine box:r box:y", "flood", " box:r ")
        for machine, name in (self, "mine"), (self.box, "r"):
            tmux.text("typed")
            machine.expect_input(name, b"typed")
            tmux.prefix("o")

    def test_a_refused_login_is_explained_and_tried_again_by_a_key(self):
        self.box.host("a")
        self.ssh_config("PubkeyAuthentication no")
        tmux = self.show("", "box: login refused")
        tmux.prefix("h")
        tmux.expect("box refused the login", "ssh-agent")
        self.ssh_config()
        tmux.prefix("C-r")
        tmux.expect(" box:a ")


class Cut(Hosts):
    def test_a_cut_link_is_stale_drops_keys_and_comes_back(self):
        self.recorder("mine")
        self.box.recorder("r")
        tmux = self.show("attach box:r mine", " box:r ")
        tmux.text("before")
        self.box.expect_input("r", b"before")
        self.box.cut()
        tmux.text("queued")
        tmux.prefix("o")
        tmux.text("here")
        self.expect_input("mine", b"here")
        tmux.prefix(",")
        tmux.text("-renamed")
        tmux.expect("STALE", "? stale", "the link to box was lost", "mine-renamed")
        tmux.prefix("o")
        tmux.text("dropped")
        tmux.expect("Not sent: the link to box is down")

        tmux.prefix("d")
        tmux.expect("Detached")
        tmux.type("clear; abx-tui")
        tmux.expect(" box:r ", "STALE", " mine ")
        self.box.restore()
        tmux.prefix("C-r")
        tmux.expect_gone("STALE")
        tmux.text("after")
        self.box.expect_input("r", b"beforeafter")

    def test_a_shared_connection_that_hangs_is_left_aside(self):
        self.box.host("a")
        master = self.share_connection("box")
        tmux = self.show("attach box:a", " box:a ")
        self.assertEqual(self.box.log().count("Accepted"), 1)
        master.send_signal(signal.SIGSTOP)
        tmux.expect("box is connected again")

    def test_no_login_of_the_user_comes_to_depend_on_a_cockpit(self):
        self.box.host("a")
        self.ssh_config(f"ControlMaster auto\nControlPath {self.root}/shared")
        self.show("attach box:a", " box:a ")
        self.assertFalse(os.path.exists(f"{self.root}/shared"))

    def test_a_form_outlasts_a_crash_of_the_far_server(self):
        self.box.host("a")
        tmux = self.show("attach box:a", " box:a ")
        tmux.prefix("c")
        tmux.expect("Folder    ~/project")
        self.fill(tmux, "Name", "kept")
        self.fill(tmux, "Sandbox", "o")
        os.kill(self.box.server_pid(), 9)
        tmux.expect("box is connected again", "Name      kept")
        tmux.expect("‹ off ›")
        until(lambda: tmux.keys("Enter") or "kept" in self.box.sessions(), tmux.screen)


class Dialogs(Hosts):
    def test_the_form_has_the_agents_folders_and_questions_of_its_host(self):
        box = self.box
        box.write(f"{box.root}/abx/config/agents/far-only/agent.yaml", "command: [sh]\n")
        box.settings("cpus: 7")
        box.write("../only-there/.abx.yaml", "sandbox: off\n")
        tmux = self.show("", "start a session")
        tmux.keys("Enter")
        tmux.expect("‹ local ›", "~/project")
        tmux.keys("Right")
        tmux.expect("‹ box ›", "Folder    ~ ")
        tmux.keys("PageDown", "PageDown")
        tmux.expect("CPUs      7")
        tmux.keys("PageUp", "PageUp", "Down", "f", "Down", "Down")
        tmux.text("/o")
        tmux.expect("‹ far-only ›", "only-there/")
        tmux.keys("Right")
        tmux.expect("~/only-there/")
        tmux.keys("Enter")
        tmux.expect("box asks:", "y yes")
        tmux.keys("y")
        tmux.expect("box:far-only")
        tmux.type("echo hello from $PWD")
        tmux.expect(f"hello from {box.home}/only-there")
        self.assertEqual(self.sessions(), {})

    def test_a_start_that_fails_there_keeps_the_form(self):
        self.box.write(f"{self.box.root}/abx/config/agents/broken/agent.yaml", "command: [/no]\n")
        self.box.host("a")
        tmux = self.show("--host box", " box:a ")
        tmux.prefix("c")
        tmux.expect("Folder    ~/project")
        self.fill(tmux, "Agent", "b")
        self.fill(tmux, "Name", "kept")
        self.fill(tmux, "Sandbox", "o")
        tmux.keys("Enter")
        tmux.expect("box (Ctrl+Q h says more): cannot start kept")
        tmux.prefix("c")
        tmux.expect("‹ box ›", "‹ broken ›", "Name      kept")

    def test_a_policy_here_that_is_newer_than_the_link_holds(self):
        self.box.host("a")
        tmux = self.show("attach box:a", " box:a ")
        self.write(f"{self.root}/abx/config/policy.yaml", "agents: {deny: [shell]}")
        tmux.prefix("c")
        tmux.expect("Folder    ~/project")
        self.fill(tmux, "Sandbox", "o")
        tmux.keys("Enter")
        tmux.expect("shell start")
        self.assertEqual(list(self.box.sessions()), ["a"])

    def test_shell_rename_rules_restart_and_stop(self):
        self.box.host("a", "echo start >>starts; exec sh", "-b", "git:push")
        self.host("a")
        tmux = self.show("attach box:a", " box:a ")
        tmux.prefix("e")
        tmux.type("touch from-exec; exit")
        until(lambda: os.path.exists(f"{self.box.project}/from-exec"), tmux.screen)
        tmux.expect_gone("a-exec")
        tmux.prefix(",", "b", "Enter")
        tmux.expect(" box:ab ")
        tmux.prefix("B")
        tmux.expect("git:push")
        tmux.keys("Down")
        tmux.type("env:true")
        tmux.expect("2 block rules")
        tmux.type("env true")
        tmux.expect("box:ab: rule env:true blocked")
        tmux.prefix("X")
        tmux.expect("Denied commands", "> ")
        tmux.keys("l")
        tmux.expect("lifted")
        tmux.prefix("r")
        tmux.expect("Restart and resume box:ab?")
        tmux.keys("y")
        until(lambda: self.box.read("starts") == "start\n" * 2, tmux.screen)
        tmux.expect_gone("Asking box")
        tmux.prefix("x", "y")
        tmux.expect("Stopped box:ab")
        self.assertEqual((list(self.sessions()), self.box.sessions()), (["a"], {}))

    def test_review_and_merge(self):
        require(find("git"), "git is not installed")
        box = self.box
        box.write("../.gitconfig", "[user]\nname = Test User\nemail = user@example.com\n")
        begin = "git init -q && git commit -qm first --allow-empty"
        subprocess.run(begin, shell=True, cwd=box.project, env=box.env, check=True)
        box.host("w", "echo written there >new.txt; echo ready; exec cat", "--worktree")
        tmux = self.show("attach box:w", "ready")
        tmux.prefix("R")
        tmux.expect("Review box:w", "+ written there")
        tmux.keys("m", "Enter")
        tmux.expect("Merged w into")
        tmux.keys("x", "y")
        tmux.expect("Discarded box:w")

    def test_ports_of_the_form_and_of_the_network_tab_are_offered_here(self):
        require(find("podman") and find("busybox"), "podman or busybox is not installed")
        self.box.write("page", "from the sandbox")
        self.box.host("a")
        tmux = self.show("--host box", " box:a ")
        tmux.prefix("c")
        tmux.expect("Folder    ~/project")
        self.fill(tmux, "Command", "httpd -p 3001; echo serving $((1 + 1)); httpd -f -p 3000")
        tmux.keys("PageUp")
        tmux.text("4001:3001")
        tmux.keys("Tab", "f", "Enter")
        tmux.expect("serving 2")
        tmux.prefix("N")
        tmux.expect("127.0.0.1:4001 to 3001")
        tmux.keys("f")
        tmux.type("4000:3000")
        tmux.expect("127.0.0.1:4000 to 3000")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for port in 4000, 4001:
            with opener.open(f"http://127.0.0.1:{port}/page") as page:
                self.assertEqual(page.read(), b"from the sandbox")


if __name__ == "__main__":
    main()
