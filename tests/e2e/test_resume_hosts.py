"""Resuming the sessions of another machine, over a real sshd."""

import harness
import outages
from machines import MachineCase
from terminals import Tmux

AGENT = '#!/bin/sh\necho "key is $ANTHROPIC_API_KEY"; exec cat\n'


class FarReboot(MachineCase):
    def setUp(self):
        super().setUp()
        self.far = far = self.machine("far")
        far.write(f"{far.root}/bin/claude", AGENT, 0o755)
        far.login(PATH=f"{far.root}/bin:{far.env['PATH']}")
        launch = ("claude", "--sandbox=off", "--detach", "--name=one")
        far.abx(*launch, env={"ANTHROPIC_API_KEY": "made-up-1"})
        far.wait_text("one", "key is made-up-1")
        outages.reboot(far)

    def test_the_command_takes_the_keys_of_that_machine(self):
        here = {"ANTHROPIC_API_KEY": "made-up-here"}
        self.refused(1, "had ANTHROPIC_API_KEY", "--host", "far", "resume", "--all", env=here)
        self.far.login(ANTHROPIC_API_KEY="made-up-2")
        self.assertEqual(self.abx("--host", "far", "resume", "--all", env=here), "one\n")
        self.far.wait_text("one", "key is made-up-2")

    def test_the_cockpit_tells_of_it_and_resumes_on_a_key(self):
        self.settings("hosts: [far]\n")
        tmux = Tmux(self, "abx-tui")
        self.assertNotIn("Resume sessions", tmux.expect("A reboot of far ended 1 session;"))
        tmux.prefix("u")
        tmux.expect("Resume sessions", "far:one")
        tmux.keys("Enter")
        tmux.expect("had ANTHROPIC_API_KEY, which far does not")
        tmux.type("made-up-2")
        self.far.expect_resumed("one", "key is made-up-2")
        tmux.expect_gone("Resume sessions")


if __name__ == "__main__":
    harness.main()
