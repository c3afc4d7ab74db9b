"""Configuration files, trust, mounts and the command lines of ai-sandbox and agbx: no container."""

import os
import re
import shlex
import subprocess

import harness
from terminals import Pty, Tmux

AGBX_FILE = """version: 1
image:
  name: golang
  tag: 1.20
mounts:
  - source: ./docs
    target: /agbx/docs
providers:
  claude:
    mounts:
      - {source: ./notes.md, target: /agbx/CLAUDE.md, read_only: false}
"""


class Planning(harness.Case):
    def setUp(self):
        harness.require(harness.find("podman"), "podman is not installed")
        super().setUp()
        self.config = f"{self.root}/abx/config"
        # The first question to podman is slow, and "--dry-run" would ask it every time.
        self.env["PATH"] = self.folder("bin") + ":" + self.env["PATH"]
        info = '{"version": {"Version": "5.0.0"}, "host": {"cgroupVersion": "v2"}}'
        self.write(f"{self.root}/bin/podman", f"#!/bin/sh\n[ $1 = info ] && echo '{info}'\n", 0o755)

    def argv(self, *args, **options):
        return shlex.split(self.abx("--dry-run", *args, **options))

    def value(self, flag, *args, **options):
        argv = self.argv(*args, **options)
        return argv[argv.index(flag) + 1]

    def binds(self, *args, **options):
        """Maps each target to its source, with ":ro" after a read-only one."""
        found = re.findall(
            r"type=bind,source=(.*?),destination=([^,\n]*)(,ro=true)?",
            "\n".join(self.argv(*args, **options)),
        )
        ours = ("/abx-init", "/run/abx-tui")
        return {to: source + (":ro" if ro else "") for source, to, ro in found if to not in ours}

    def command(self, *args):
        result = self.call("--dry-run", *args)
        self.assertEqual(result.returncode, 0, result.stderr)
        return shlex.split(result.stderr.split("it runs: ")[1].split("\nabx-tui: with")[0])


class Settings(Planning):
    def test_each_source_overrides_the_one_before(self):
        def memory(*args):
            row = re.search(r"memory +(\S+) +\((.*)\)", self.abx("check", "shell", "-v", *args))
            self.assertEqual(self.value("--memory", "shell", *args), row[1])
            return row.groups()

        self.assertEqual(memory(), ("4g", "default"))
        user = self.write(f"{self.config}/config.yaml", "memory: 9g\nprofiles: {big: {memory: 6g}}")
        self.assertEqual(memory(), ("9g", f"{user}:1"))
        project = self.write(".abx.yaml", "version: 1\nmemory: 8g\n")
        self.assertEqual(memory(), ("8g", f"{project}:2"))
        self.env["AI_SANDBOX_MEMORY"] = "7g"
        self.assertEqual(memory(), ("7g", "AI_SANDBOX_MEMORY in the environment"))
        theirs = self.write(f"{self.home}/.config/ai-sandbox/env", "AI_SANDBOX_MEMORY=5g\n")
        self.assertEqual(memory(), ("5g", f"AI_SANDBOX_MEMORY in {theirs}"))
        ours = self.write(f"{self.config}/env", "export AI_SANDBOX_MEMORY='3g' # less\n")
        self.assertEqual(memory(), ("3g", f"AI_SANDBOX_MEMORY in {ours}"))
        self.assertEqual(memory("--profile", "big"), ("6g", f"{user}:2"))
        self.assertEqual(memory("--profile", "big", "--memory", "1g"), ("1g", "--memory"))
        self.refused(2, 'did you mean "big"', "shell", "--profile", "bigg")

    def test_an_env_file_is_never_run_and_a_key_never_shown(self):
        lines = "A=$(touch ran)\nB=`touch ran`\ntouch ran\nANTHROPIC_API_KEY=made-up\n"
        path = self.write(f"{self.config}/env", lines)
        shown = self.abx("check", "-v") + self.call("claude", "--dry-run").stderr
        self.assertRegex(shown, rf"key +ANTHROPIC_API_KEY +\({path}\)")
        self.assertIn(f"{path}:2: this line is passed over", shown)
        self.assertNotIn("made-up", shown)
        self.assertEqual(os.listdir(self.project), [])

    def test_errors_give_file_line_and_cause(self):
        self.folder("home/project/docs")
        self.write("copy.Dockerfile", "RUN true\n\n  copy a b\n")
        mount = "mounts:\n- source: {}\n  target: {}\n".format
        for text, message in [
            ("version: 1\nmemroy: 1g", ':2: unknown key "memroy"; did you mean "memory"?'),
            ("providers:\n  cluade: {}", ':2: unknown key "cluade"; did you mean "claude"?'),
            ("version: 2", ':1: version "2" is not known'),
            ("cpus: 1\nmemory: lots", ':2: memory: "lots" is not a size'),
            ("cpus: 1\n\tpids: 9", "line 2 is indented with a tab"),
            ("cpus:\u00a01\npids: 9", "line 1 has a no-break space"),
            ("image: {tag: 1}", ':1: the image has no "name"'),
            ("image: oci-archive:/etc/x", ':1: "oci-archive:/etc/x" is not an image reference'),
            (mount("gone", "/agbx/a"), ":2: cannot use gone: No such file"),
            (mount("${UNSET}/a", "/agbx/a"), ":2: the variable UNSET is not set"),
            (mount("$HOME", "/agbx/a"), ":2: write a variable as ${NAME}"),
            (mount("docs", "/agbx/../etc"), ":3: the target /etc must be an absolute path within"),
            (mount("docs", "/agbxy"), ":3: the target /agbxy must be"),
            (
                mount("docs", "/agbx")
                + "providers: {codex: {mounts: [{source: ., target: /agbx/b}]}}",
                ":4: the target /agbx/b overlaps /agbx, on line 2",
            ),
            (
                "prepare:\n  dockerfiles: [copy.Dockerfile]",
                "copy.Dockerfile:3: COPY is not allowed",
            ),
            ("network:\n  policy: {allow: [a.com]}", ':2: a policy needs "default: allow"'),
            ("network: {policy: {default: deny, deny: ['127.1']}}", '"127.1" is not a host name'),
            ("providers: {claude: {network: {allow: [a.com]}}}", "need a network.policy"),
        ]:
            with self.subTest(text):
                self.write(".agbx.yaml", text)
                self.refused(1, message, "check")
                self.refused(1, f"{self.project}/.agbx.yaml:", "shell", "--dry-run")

    def test_which_project_file_counts(self):
        for pids, name in enumerate([".agbx.yml", ".agbx.yaml", ".abx.yaml"], 100):
            self.write(name, f"pids: {pids}")
            self.assertEqual(self.value("--pids-limit", "shell"), str(pids))
        other = self.write(f"{self.root}/other.yaml", "pids: 77")
        self.assertEqual(self.value("--pids-limit", "--config", other, "shell"), "77")
        self.assertIn(f"{other}: ok", self.abx("--config", other, "check"))
        os.remove(f"{self.project}/.abx.yaml")
        os.symlink(other, f"{self.project}/.abx.yaml")
        self.refused(1, "symbolic link", "shell", "--dry-run")

    def test_the_users_own_agents(self):
        self.write(f"{self.config}/agents/mine/agent.yaml", "command: [tool, a b]\nimage: x/y:1")
        self.assertEqual(self.command("mine", "--", "c"), ["tool", "a b", "c"])
        self.assertEqual(self.argv("mine")[-1], "x/y:1")
        shipped = self.argv("claude")[-1]
        self.write(f"{self.config}/agents/claude/agent.yaml", "extends: claude\ncommand: other")
        self.assertEqual((self.command("claude"), self.argv("claude")[-1]), (["other"], shipped))
        self.write(f"{self.config}/agents/mine/agent.yaml", "command: a\nstate: [../.ssh]")
        self.refused(1, "agent.yaml:2: state:", "mine", "--dry-run")
        self.write(f"{self.config}/agents/mine/agent.yaml", "command: a\nkey: [A]")
        self.refused(1, 'did you mean "keys"', "check", "mine")

    def test_arguments_after_the_agent_as_agbx_takes_them(self):
        self.assertEqual(self.command("claude", "-p", "a b"), ["claude", "-p", "a b"])
        self.assertEqual(self.command("claude", ".", "--", "-n", "--"), ["claude", "-n", "--"])
        self.assertEqual(self.command("codex", "exec", "x")[-3:], ["codex", "exec", "x"])
        self.assertEqual(self.command("codex", "say hello")[-1], "say hello")
        self.folder("home/project/exec")
        self.assertEqual(self.value("--workdir", "codex", "exec"), "/workspace/exec")
        self.refused(2, "--network-off is an option of abx-tui", "claude", "-p", "--network-off")
        self.refused(2, "did you mean --network-off", "claude", "--netwrok-off")
        self.refused(1, "cannot use the folder nowhere", "claude", "nowhere")

    def test_what_an_agent_requires(self):
        self.refused(1, "needs AI_SANDBOX_OPENCODE_API_KEY", "opencode", "--dry-run")
        self.argv("opencode", "--no-api-key")
        self.refused(2, "cannot hold a password", "opencode", "--base-url", "https://a:b@c/")
        self.refused(1, "CLOUD_ML_REGION, ANTHROPIC_VERTEX_PROJECT_ID", "claude-vertex")
        self.env.update(CLOUD_ML_REGION="global", ANTHROPIC_VERTEX_PROJECT_ID="p")
        self.refused(1, "~/.config/gcloud", "claude-vertex")


class Trust(Planning):
    def test_agbxs_file_needs_none_while_it_stays_in_the_project(self):
        self.write(".agbx.yaml", AGBX_FILE + "memory: 1g\nnetwork: off\n")
        docs, notes = self.folder("home/project/docs"), self.write("notes.md", "")
        self.assertEqual(self.argv("shell")[-1], "golang:1.20")
        self.assertEqual(self.binds("codex")["/agbx/docs"], docs + ":ro")
        self.assertNotIn("/agbx/CLAUDE.md", self.binds("codex"))
        self.assertEqual(self.binds("claude")["/agbx/CLAUDE.md"], notes)
        self.assertEqual(self.binds("claude", "--dir", ".:ro")["/agbx/CLAUDE.md"], notes + ":ro")
        self.assertEqual(self.command("claude"), ["claude", "--add-dir=/agbx"])
        self.assertIn("--add-dir /agbx", self.command("codex")[2])

    def test_whatever_widens_is_shown_and_needs_it(self):
        outside = self.folder("outside")
        self.write("f.Dockerfile", "RUN make mischief")
        self.write(f"{self.config}/config.yaml", "network: off\nproviders: {codex: {pids: 50}}")
        for text, shown in [
            (f"mounts: [{{source: {outside}, target: /agbx/o}}]", f"mount {outside}, read-only"),
            ("dirs: [../../outside]", f"mount {outside}, writable"),
            ("memory: 5g", "set memory to 5g"),
            ("pids: 51", "set pids to 51"),
            ("providers: {claude: {cpus: 3}}", "claude: set cpus to 3"),
            ("sandbox: off", "set sandbox to off"),
            ("network: proxy", "set network to proxy"),
            ("network: {policy: {default: allow}}", "set policy to allow"),
            ("network: {routes: {a.test: '127.0.0.1:22'}}", "route a.test=127.0.0.1:22"),
            ("network: {forwards: [3000]}", "forward the port 3000"),
            ("network: {presets: [go]}", "reach go.dev"),
            ("allow_keys: [GH_TOKEN]", "pass in your key GH_TOKEN"),
            ("dlp: off", "set dlp to off"),
            ("dns: 9.9.9.9", "set dns to 9.9.9.9"),
            ("sign_in: host", "set sign-in to host"),
            ("linked_git: mount", "set linked-git to mount"),
            ("base_url: https://example.com", "set base-url to https://example.com"),
            ("variables: [GH_TOKEN]", "pass in your variable GH_TOKEN"),
            ("environment: {A: b}", "set the variable A=b"),
            ("prepare: {network: host}", 'with the network "host"'),
            ("prepare: {dockerfiles: f.Dockerfile}", "RUN make mischief"),
            ("network: {policy: {default: deny, allow: [a.com]}}", "reach a.com"),
        ]:
            with self.subTest(text):
                self.write(".abx.yaml", text)
                self.refused(1, shown, "shell", "--dry-run")
                self.refused(1, "abx-tui trust", "prepare", "shell")
                self.assertIn(shown, self.abx("check"))
                self.assertIn(shown, self.abx("trust"))
                self.argv("shell")

    def test_it_is_tied_to_the_content(self):
        def needs_trust_again():
            self.refused(1, "is not trusted", "shell", "--dry-run")
            self.abx("trust")
            self.argv("shell")

        self.write("f", "RUN true")
        os.symlink(self.folder("one"), f"{self.project}/docs")
        text = "prepare: {dockerfiles: [f]}\nmounts: [{source: docs, target: /agbx}]\n"
        self.write(".abx.yaml", text)
        needs_trust_again()
        self.write(".abx.yaml", text + "# changed")
        needs_trust_again()
        self.write("f", "RUN false")
        needs_trust_again()
        os.remove(f"{self.project}/docs")
        os.symlink(self.folder("two"), f"{self.project}/docs")
        needs_trust_again()
        self.abx("trust", "--revoke")
        needs_trust_again()

    def test_a_terminal_asks(self):
        self.write(".abx.yaml", 'environment: {A: "\\e]0;x\\a"}')
        self.assertEqual(Pty(self, "shell", "--dry-run", "--non-interactive").finish(), 1)
        for answer, code in (b"\n", 1), (b"y\n", 0):
            terminal = Pty(self, "shell", "--dry-run")
            terminal.expect(b"[yes/no]")
            terminal.send(answer)
            self.assertEqual(terminal.finish(), code)
            self.assertNotIn(b"\x1b", terminal.output)
        self.argv("shell")

    def test_the_dialog_asks(self):
        self.write(".abx.yaml", "sandbox: off")
        terminal = Tmux(self, "abx-tui")
        terminal.expect_gone("outer$")
        terminal.prefix("c")
        terminal.expect("New session")
        for answer in "ny":
            terminal.expect("Enter start")
            self.assertEqual(self.sessions(), {})
            terminal.keys("Enter")
            terminal.expect("set sandbox to off", "y yes")
            terminal.keys(answer)
        harness.until(self.sessions, "the session")


class Mounts(Planning):
    def test_dangerous_folders_need_a_confirmation(self):
        self.folder("home/.ssh/keys")
        self.folder("abx/config")
        os.symlink(f"{self.home}/.ssh", f"{self.project}/innocent")
        own = (f"{self.root}/abx", self.config, self.folder("abx/state"))
        for folder in ("/", self.home, self.root, "~/.ssh/keys", "innocent", *own):
            with self.subTest(folder):
                self.refused(1, "--confirm-mount", "shell", folder, "--dry-run")
                self.refused(1, "--confirm-mount", "shell", "--dir", f"x={folder}:ro", "--dry-run")
                self.argv("shell", folder, "--confirm-mount", folder)
        self.refused(1, "--confirm-mount /", "shell", "/", "--confirm-mount", self.home)
        covered = " ".join(self.argv("shell", self.state, "--confirm-mount", self.state))
        self.assertIn("type=tmpfs,destination=/workspace/state/sessions,", covered)
        run = self.folder("abx/run")
        self.refused(1, "run commands on the host", "shell", run, "--confirm-mount", run)

    def test_a_forged_git_link_mounts_nothing(self):
        victim = self.folder("victim")
        for git in "init -q", "commit -q --allow-empty -m a", "worktree add -q ../real":
            identity = ["-c", "user.name=a", "-c", "user.email=a@b"]
            subprocess.run(["git", *identity, *git.split()], cwd=victim, env=self.env, check=True)
        self.write(".git", f"gitdir: {victim}/.git/worktrees/real\n")
        binds = self.binds("shell", "--linked-git=mount", "--protect=off")
        self.assertEqual(list(binds), ["/workspace/project", "/run/abx-git-settings"])
        self.assertIn(f"{victim}/.git", self.binds("shell", "../../real", "--linked-git=mount"))

    def test_which_sign_in_is_asked_once(self):
        own = f"{self.state}/agents/claude/home/.claude"
        self.assertEqual(self.binds("claude")["/home/agent/.claude"], own)
        self.write(f"{self.home}/.claude/.credentials.json", "{}")
        self.refused(1, "--sign-in host", "claude", "--dry-run")
        with_key = self.binds("claude", env={"ANTHROPIC_API_KEY": "made-up"})
        self.assertEqual(with_key["/home/agent/.claude"], own)
        terminal = Pty(self, "claude", "--dry-run")
        terminal.expect(b"[own/host/copy]")
        terminal.send(b"host\n")
        self.assertEqual(terminal.finish(), 0)
        self.assertEqual(self.binds("claude")["/home/agent/.claude"], f"{self.home}/.claude")
        self.assertEqual(self.binds("claude", "--sign-in", "own")["/home/agent/.claude"], own)

    def test_a_planted_link_is_not_copied_in(self):
        secret = self.write(f"{self.home}/secret", "made-up")
        os.symlink(secret, self.folder("home/.codex") + "/auth.json")
        self.refused(1, "no sign-in to copy", "codex", "--sign-in", "copy", "--dry-run")


class Help(harness.Case):
    def commands(self):
        listed = self.abx("--help").split("Commands:")[1]
        return [name for name in re.findall(r"^  (\S+)", listed, re.M) if name != "AGENT"]

    def test_the_manual_has_every_command_and_option(self):
        manual = self.abx("help", "--manual").replace("\\-", "-")
        for name in self.commands():
            self.assertIn(name, manual)
            for flag in re.findall(r"^ +(?:-\w, )?(--[\w-]+)", self.abx(name, "--help"), re.M):
                self.assertIn(flag, manual)
        harness.require(harness.find("groff"), "groff is not installed")
        lint = ["groff", "-man", "-ww", "-z"]
        result = subprocess.run(lint, input=manual, capture_output=True, text=True, env=self.env)
        self.assertEqual(result.stderr, "")

    def completes(self, shell, start):
        harness.require(harness.find(shell), f"{shell} is not installed")
        self.host("pelican")
        self.settings("hosts: [walrus]")
        self.folder("home/project/source")
        self.write("script", self.abx("completion", shell))
        terminal = Tmux(self, start)
        terminal.type("source ./script; printf 'load%s\\n' ed")
        terminal.expect("loaded")
        for typed, completed in [
            ("doc", "doctor"),
            ("openc", "opencode"),
            ("claude --home-s", "claude --home-size"),
            ("claude --sign-in co", "claude --sign-in copy"),
            ("codex sou", "codex source/"),
            ("cache pr", "cache prune"),
            ("stop pe", "stop pelican"),
            ("--host wa", "--host walrus"),
            ("--host walrus cache pr", "--host walrus cache prune"),
            ("--host walrus doc", "--host walrus doctor"),
        ]:
            terminal.text(f"abx-tui {typed}")
            terminal.keys("Tab")
            terminal.expect(f"abx-tui {completed}")
            terminal.keys("C-u")
            terminal.expect_gone(f"abx-tui {completed}")

    def test_bash_completes(self):
        self.completes("bash", "bash --norc")

    def test_zsh_completes(self):
        self.write(f"{self.home}/.zshrc", "bindkey -e; autoload compinit; compinit -u")
        self.completes("zsh", "zsh -d")

    def test_fish_completes(self):
        self.folder("home/.local/share/fish/generated_completions")
        self.completes("fish", "fish -C 'set fish_autosuggestion_enabled 0'")


if __name__ == "__main__":
    harness.main()
