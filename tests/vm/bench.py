"""bench.py KERNEL: what each engine adds to an exec that it allows.

Emulated time means nothing, so the guest's clock is made to count instructions, one a nanosecond.
"""

import statistics
import sys

import guest
from harness import leave_network

EXECS, RUNS = 60, 5
MANY = ["git:push", *(f"program{i}:word" for i in range(63))]


def measure(name):
    script = f"for run in $(seq {RUNS}); do ./probe --repeat {EXECS} git status; done"
    lines = guest.GuestCase.inside(name, script).splitlines()
    assert [line.split()[0] for line in lines] == [str(EXECS)] * RUNS, lines
    return statistics.median(float(line.split()[2]) for line in lines)


def report(label, name, base):
    cost = measure(name)
    print(f"{label:44} {cost:7.1f} {100 * (cost / base - 1):+6.1f}%", flush=True)


def try_rules(engine, base):
    for label, *edit in (
        ("a rule for another program", "--add=curl:"),
        ("a rule for this program", "--lift=curl:", "--add=git:push"),
        ("64 rules", *(f"--add={rule}" for rule in MANY)),
    ):
        guest.GuestCase.abx("rules", engine, *edit)
        report(f"{engine}, {label}", engine, base)


def main():
    case = guest.GuestCase
    case.setUpClass()
    case.sandbox("seccomp", "--block-engine", "seccomp", "-b", "curl:")
    case.sandbox("plain")
    case.sandbox("bpf")
    print(f"Linux {case.sh('uname -r').strip()}: thousands of instructions to fork, exec and wait")
    # Each against itself before it had rules, where that can be.
    plain, bpf = measure("plain"), measure("bpf")
    report("no rules, measured again", "bpf", bpf)
    try_rules("seccomp", plain)
    try_rules("bpf", bpf)
    report("no rules, beside a sandbox that uses bpf", "plain", plain)


if __name__ == "__main__":
    leave_network()
    with guest.started(sys.argv[1], "-smp", "1", "-icount", "0") as guest.GuestCase.guest:
        main()
