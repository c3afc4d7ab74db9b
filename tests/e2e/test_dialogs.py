"""The dialogs, the preferences and the themes."""

import glob
import os

from harness import BUSYBOX_IMAGE, Case, SandboxCase, main, until
from terminals import Tmux

SOURCE = os.path.dirname(os.path.abspath(__file__)) + "/../.."


class Pictures(Case):
    def show(self, *keys):
        self.host("one", "echo a pane; exec cat")
        self.host("two", "exec cat", "-b", "git:push", "--cpus", "3")
        tmux = Tmux(self, "abx-tui attach one", 80, 18)
        tmux.expect("a pane")
        tmux.prefix(*keys)
        return tmux

    def test_hints(self):
        self.show().expect_screen(
            """
 one  ○ idle <1m                                                    UNSANDBOXED
a pane







────────────────────────────────────────────────────────────────────────────────
 a who waits        m mounts, limits   " split down       / search all
 i inbox            N network          o next pane        v paste image
 c new              R review           z zoom             : commands
 s find             , rename           g grid             d detach
 n next             r restart          q hide pane        ? all keys
 l last             x stop             > next tab
 e shell            % split right      [ scroll, copy
 Ctrl+Q  press a key, or Esc"""
        )

    def test_new_session(self):
        self.show("c").expect_screen(
            """
 o╭─ New session ────────────────────────────────────────────────────────────╮D
a │                                                                          │
  │  Session  Mounts  Limits  Block rules  Network                           │
  │                                                                          │
  │ Agent     ‹ shell ›                                                      │
  │ Profile   ‹ (none) ›                                                     │
  │ Folder    ~/project                                                      │
  │ Prompt    none                                                           │
  │ Name      from the agent and the folder                                  │
  │ Command   the agent's own                                                │
  │ Image     the agent's own                                                │
  │ Sandbox   ‹ required ›                                                   │
  │ Network   ‹ proxy ›                                                      │
  │ 4 more below                                                             │
  │ Left and Right choose, as does a first letter.                           │
  │                                                                          │
  │                                                                          │
 1╰─ Enter start   Tab next   PgDn page   Ctrl+S save   Esc cancel ──────────╯p"""
        )

    def test_mounts_before_a_launch(self):
        self.show("c", "PageDown").expect_screen(
            """
 o╭─ New session ────────────────────────────────────────────────────────────╮D
a │                                                                          │
  │  Session  Mounts  Limits  Block rules  Network                           │
  │                                                                          │
  │ add a folder                                                             │
  │                                                                          │
  │ ~/project is at /workspace/project                                       │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │ Right, at the end, completes. Ctrl+X removes the mount.                  │
  │                                                                          │
  │                                                                          │
 1╰─ Enter start   Tab next   PgDn page   Ctrl+S save   Esc cancel ──────────╯p"""
        )

    def test_limits_before_a_launch(self):
        self.show("c", "PageDown", "PageDown").expect_screen(
            """
 o╭─ New session ────────────────────────────────────────────────────────────╮D
a │                                                                          │
  │  Session  Mounts  Limits  Block rules  Network                           │
  │                                                                          │
  │ CPUs      2                                                              │
  │ Memory    4g                                                             │
  │ Processes 512                                                            │
  │ Home      1g                                                             │
  │ /tmp      1g                                                             │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │ A number, such as 2 or 0.5.                                              │
  │                                                                          │
  │                                                                          │
 1╰─ Enter start   Tab next   PgDn page   Ctrl+S save   Esc cancel ──────────╯p"""
        )

    def test_block_rules(self):
        self.show("2", "C-q", "B").expect_screen(
            """
 t╭─ two ────────────────────────────────────────────────────────────────────╮e
  │                                                                          │
  │  Mounts  Limits  Block rules  Network                                    │
  │                                                                          │
  │ git:push                                                                 │
  │ add a rule, such as git:push                                             │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │                                                                          │
  │ PROGRAM: blocks a program, and PROGRAM:ARGS some uses of it. Ctrl+X      │
  │ removes the rule.                                                        │
  │                                                                          │
 1╰─ Enter apply   Tab next   PgDn page   Ctrl+S save   Esc cancel ──────────╯p"""
        )

    def test_restart(self):
        self.show("r").expect_screen(
            """
 one  ○ idle <1m                                                    UNSANDBOXED
a pane

  ╭─ one ────────────────────────────────────────────────────────────────────╮
  │                                                                          │
  │ Restart and resume one?                                                  │
  │ Its processes end, and what they wrote outside the mounts is lost. It    │
  │ keeps its name, its place and its history.                               │
  │                                                                          │
  ╰─ y yes   n no   Esc cancel ──────────────────────────────────────────────╯







 1 ○ one  2 ○ two                                                 Ctrl+Q ? help"""
        )

    def test_stop(self):
        self.show("x").expect_screen(
            """
 one  ○ idle <1m                                                    UNSANDBOXED
a pane


        ╭─ Stop session ───────────────────────────────────────────────╮
        │                                                              │
        │ Stop one?                                                    │
        │ Its processes end.                                           │
        │                                                              │
        ╰─ y yes   n no ───────────────────────────────────────────────╯







 1 ○ one  2 ○ two                                                 Ctrl+Q ? help"""
        )

    def test_rename(self):
        self.show(",", "!").expect_screen(
            """
 one  ○ idle <1m                                                    UNSANDBOXED
a pane

     ╭─ Rename ───────────────────────────────────────────────────────────╮
     │                                                                    │
     │ one!                                                               │
     │ "one!" is not a name: use up to 64 of A-Z, a-z, 0-9, "_", "-" and  │
     │ ".", and do not start with "-" or "."                              │
     │                                                                    │
     ╰─ Enter rename   Esc cancel ────────────────────────────────────────╯







 1 ○ one  2 ○ two                                                 Ctrl+Q ? help"""
        )

    def test_switcher(self):
        self.show("s").expect_screen(
            """
 one  ○ idle <1m                                                    UNSANDBOXED
a pane

╭─ Sessions ───────────────────────────────────────────────────────────────────╮
│                                                                              │
│ type to narrow                                                               │
│                                                                              │
│ > 1  one  run  idle       host  ~/project                                    │
│   2  two  run  idle       host  ~/project                                    │
│                                                                              │
╰─ Enter show   Esc close ─────────────────────────────────────────────────────╯






 1 ○ one  2 ○ two                                                 Ctrl+Q ? help"""
        )

    def test_palette(self):
        self.show(":", *"spl").expect_screen(
            """
╭─ Commands ───────────────────────────────────────────────────────────────────╮
│ spl                                                                          │
│                                                                              │
│ > split-right    Split to the right                       %                  │
│   split-down     Split downwards                          "                  │
│   shell          Open a shell in this sandbox             e                  │
│   sync           Type to all panes on show, and back      S                  │
│   paste-image    Paste the clipboard's image              v                  │
│                                                                              │
│                                                                              │
│                                                                              │
│                                                                              │
│                                                                              │
│                                                                              │
│                                                                              │
│                                                                              │
│                                                                              │
╰─ Enter run   Esc close ──────────────────────────────────────────────────────╯"""
        )

    def test_themes(self):
        self.show("T").expect_screen(
            """
╭─ Theme ──────────────────────────────────────────────────────────────────────╮
│                                                                              │
│ type to narrow                                                               │
│                                                                              │
│ > auto             Dark or light, as the terminal is                         │
│   colour-blind     Blue, yellow and orange, with no red against green        │
│   dark             Slate and blue, for a dark terminal                       │
│   ember            Charcoal and amber, dark and warm                         │
│   forest           Deep green and moss, dark                                 │
│   high-contrast    White and yellow on black, as distinct as can be          │
│   light            Paper and blue, for a light terminal                      │
│   orchid           Plum and pink, dark                                       │
│   sand             Cream and teal, for a light terminal                      │
│   terminal         The terminal's own palette and background                 │
│                                                                              │
╰─ Enter keep   Esc cancel ────────────────────────────────────────────────────╯

 1 ○ one  2 ○ two                                                 Ctrl+Q ? help"""
        )

    def test_search(self):
        self.show("/", *"pane").expect_screen(
            """
 one  ○ idle <1m                                                    UNSANDBOXED
a pane

╭─ Search all sessions ────────────────────────────────────────────────────────╮
│                                                                              │
│ pane                                                                         │
│                                                                              │
│ > one            a pane                                                      │
│                                                                              │
╰─ Enter go there   Esc close ─────────────────────────────────────────────────╯







 1 ○ one  2 ○ two                                                 Ctrl+Q ? help"""
        )

    def test_help(self):
        self.show("?").expect_screen(
            """
╭─ Help: keys ─────────────────────────────────────────────────────────────────╮
│ Press Ctrl+Q, then one of these. Twice, it goes to the pane.                 │
│                                                                              │
│ Attention                                                                    │
│ a         Go to who has waited longest                                       │
│ i         Inbox: see and answer all that wait                                │
│                                                                              │
│ Sessions                                                                     │
│ c         Start a session in a new tab                                       │
│ s w f     Find a session                                                     │
│ n         Next session                                                       │
│ p         Previous session                                                   │
│ l ;       The session before this one                                        │
│ 1-9       Go to a session by number                                          │
│ e         Open a shell in this sandbox                                       │
│ m         Edit the mounts                                                    │
│ M         Edit the limits                                                    │
╰─ Down more   Up back   Esc close ────────────────────────────────────────────╯"""
        )

    def test_grid(self):
        self.show("g").expect_screen(
            """
 one  ○ idle <1m            UNSANDBOXED │ two  ○    UNSANDBOXED, 1 seccomp rule
a pane                                  │
                                        │
                                        │
                                        │
                                        │
                                        │
                                        │
                                        │
                                        │
                                        │
                                        │
                                        │
                                        │
                                        │
                                        │
                                        │
 GRID  1 ○ one  2 ○ two                                           Ctrl+Q ? help"""
        )


class Preferences(Case):
    def setUp(self):
        super().setUp()
        self.recorder("one")

    def test_a_theme_is_tried_on_and_kept_beside_the_files_comments(self):
        path = self.settings("# mine\ncpus: 3 # plenty\n")
        tmux = Tmux(self, "abx-tui")
        tmux.expect("ready")
        sand = "48;2;245;238;221"
        for last, kept in ("Escape", False), ("Enter", True):
            tmux.prefix("T", *"sand")
            until(lambda: sand in tmux.screen("-e"), "the preview")
            tmux.keys(last)
            tmux.expect_gone("Enter keep")
            until(lambda: (sand in tmux.screen("-e")) == kept, f"the theme after {last}")
        self.assertEqual(self.read(path), "# mine\ncpus: 3 # plenty\ntheme: sand\n")

    def test_every_shipped_theme_loads(self):
        names = [os.path.basename(path)[:-5] for path in glob.glob(f"{SOURCE}/themes/*.yaml")]
        tmux = Tmux(self, "abx-tui")
        tmux.expect("ready")
        tmux.prefix("T")
        self.assertNotIn("error", tmux.expect(*names))
        self.assertGreaterEqual(len(names), 8)

    def test_no_color_has_none(self):
        tmux = Tmux(self, "abx-tui", env={"NO_COLOR": "1"})
        tmux.expect("ready", "idle")
        self.assertNotRegex(tmux.screen("-e"), r"\[[0-9;]*\b([34][0-8]|9[0-7])[;m]")

    def test_keys_are_rebound_live_and_a_broken_file_keeps_the_last_good_ones(self):
        tmux = Tmux(self, "abx-tui")
        tmux.expect("ready")
        self.settings("prefix: C-b\nkeys:\n  help: h\n")
        tmux.expect("C-b h help")
        self.settings("prefix: C-a\nkeys:\n  hlep: h\n")
        tmux.expect('config.yaml:3: unknown key "hlep"; did you mean "help"?')
        tmux.keys("C-q", "C-a", "C-b", "h")
        tmux.expect("Help: keys")
        self.expect_input("one", b"\x11\x01")
        tmux.keys("Escape")
        self.settings("")
        tmux.expect("good again")

    def test_check_finds_a_mistake_in_them(self):
        self.settings("cpus: 2\ntheme: snad\n")
        self.refused(1, 'config.yaml:2: there is no theme "snad"; did you mean "sand"?', "check")

    def test_the_key_reference_is_the_programs_own(self):
        self.assertEqual(self.read(f"{SOURCE}/docs/keys.md"), self.abx("keys"))


class Settings(SandboxCase):
    def attach(self, *options):
        self.sandbox("one", *options)
        tmux = Tmux(self, "abx-tui", 100, 30)
        tmux.expect("/workspace/project")
        return tmux

    def test_limits_apply_live(self):
        tmux = self.attach("--pids", "77")
        before = self.sessions()["one"]
        if not before["protections"]["memory"]["enforced"]:
            self.skipTest("this host does not enforce --memory")
        tmux.prefix("M")
        tmux.expect("in use", "applies at once")
        tmux.keys("Down", "C-u", *"lots")
        tmux.expect("is not a size")
        tmux.keys("Enter", "C-u", *"64m")
        tmux.keys("Down", "C-u", *"55", "Enter")
        until(lambda: self.sessions()["one"]["protections"]["memory"]["limit"] == "64m", "it")
        script = "cd /sys/fs/cgroup; cat memory.max */memory.limit_in_bytes pids.max */pids.max"
        self.assertEqual(self.inside("one", script + " 2>&-; true"), "67108864\n55\n")
        self.assertEqual(self.sessions()["one"]["since_ms"], before["since_ms"])

    def test_a_new_mount_restarts_in_place_with_the_history_and_esc_changes_nothing(self):
        self.write("../docs/note", "from the docs")
        tmux = self.attach()
        self.type("one", "echo before $((6 * 7))")
        before = self.lasting()
        for last in "Escape", "y":
            tmux.prefix("m", *"~/do", "Right", "Tab", *"ref", "Tab", "Space")
            tmux.expect("~/docs/", "read-only", "needs a new container")
            tmux.keys("Enter")
            tmux.expect("Restart and resume one?")
            self.assertEqual(self.lasting(), before)
            tmux.keys(last)
            tmux.expect_gone("Restart and resume")
        until(lambda: self.call("exec", "one", "--", "ls", "../ref").returncode == 0, "the mount")
        self.assertEqual(self.inside("one", "touch ../ref/x 2>&-; cat ../ref/*"), "from the docs")
        self.assertRegex(self.abx("capture", "one", "--history"), "(?s)before 42.*restarted")
        self.assertEqual(self.sessions()["one"]["id"], before["one"]["id"])
        tmux.prefix("m", "C-x", "Enter", "y")
        until(lambda: self.call("exec", "one", "--", "ls", "..").stdout == "project\n", "it to go")

    def test_rules_are_added_and_removed_live(self):
        tmux = self.attach("-b", "date:")
        tmux.type("/bin/date")
        tmux.expect("rule date: blocked")
        tmux.prefix("B", "C-x", *"uname")
        tmux.expect("colon")
        tmux.keys(":", "-", "a", "Enter")
        until(lambda: self.call("exec", "one", "--", "date").returncode == 0, "the rule to go")
        self.assertNotEqual(self.call("exec", "one", "--", "uname", "-a").returncode, 0)
        self.assertEqual(self.sessions()["one"]["protections"]["block"]["rules"], ["uname:-a"])

    def test_settings_are_saved_to_the_project_and_to_a_profile(self):
        self.write(".abx.yaml", "# ours\nversion: 1\ncpus: 1 # shared box\n")
        tmux = Tmux(self, "abx-tui", 100, 30)
        tmux.expect("start a session")
        tmux.keys("Enter", "PageUp", "PageUp", *"curl:", "PageUp", "C-u", *"0.5", "C-s", "Enter")
        tmux.expect("Saved to")
        saved = '# ours\nversion: 1\ncpus: 0.5 # shared box\nblock_cmd:\n  - "curl:"\n'
        self.assertEqual(self.read(".abx.yaml"), saved)
        tmux.keys("C-s", *"slow", "Enter")
        tmux.expect("config.yaml")
        plan = self.call("shell", "/usr", "--profile", "slow", "--dry-run")
        self.assertRegex(plan.stdout + plan.stderr, r"--cpus 0\.5|not enforced on .*cpus")
        self.assertIn("cpus: 0.5", self.read(f"{self.root}/abx/config/config.yaml"))

    def test_a_restart_resumes_the_conversation_and_reads_the_key_again(self):
        self.sandbox("makes-the-image")
        self.write(
            f"{self.root}/abx/config/agents/claude/agent.yaml",
            f"extends: claude\nimage: {BUSYBOX_IMAGE}\ncommand: [sh, agent.sh]\n",
        )
        self.write(
            "agent.sh",
            "cd ~/.claude; mkdir -p projects/p; touch projects/p/$ABX_CONVERSATION.jsonl; cd -\n"
            r"""printf '\033]7501;state=working\a'; echo "$ANTHROPIC_API_KEY $*" >>runs; cat""",
        )
        launch = ("claude", "-n", "--detach", "--name=one", "--prompt", "fix it")
        self.abx(*launch, "--allow-key=ANTHROPIC_API_KEY", env={"ANTHROPIC_API_KEY": "made-up-1"})
        self.expect_state("one", "working")
        self.abx("rename", "one", "two")
        self.refused(1, "had ANTHROPIC_API_KEY", "restart", "two")
        tmux = Tmux(self, "abx-tui attach two")
        tmux.expect("working")
        tmux.prefix("r", "y", *"made-up-2")
        self.assertNotIn("made-up", tmux.expect("9 characters"))
        tmux.keys("Enter")
        until(lambda: self.read("runs").count("\n") == 2, "the second run")
        self.assertRegex(
            self.read("runs"),
            r"made-up-1 .*--session-id (\S{36}) -- fix it\nmade-up-2 .*--resume \1\n",
        )


if __name__ == "__main__":
    main()
