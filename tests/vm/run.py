"""run.py KERNEL [TEST...]: boots the guest, and runs the test_*.py of this folder against it."""

import os
import sys
import unittest

import guest
from harness import leave_network


def run(names):
    loader = unittest.defaultTestLoader
    folder = os.path.dirname(os.path.abspath(__file__))
    tests = loader.loadTestsFromNames(names) if names else loader.discover(folder)
    result = unittest.TextTestRunner(verbosity=2).run(tests)
    failed, skipped = len(result.failures) + len(result.errors), len(result.skipped)
    passed = max(0, result.testsRun - failed - skipped)
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return passed > 0 and not failed


if __name__ == "__main__":
    leave_network()
    with guest.started(sys.argv[1]) as guest.GuestCase.guest:
        sys.exit(0 if run(sys.argv[2:]) else 1)
