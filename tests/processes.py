"""Code that needs a process of its own: to fork, to be interrupted, or to be first."""

import subprocess
import sys


def run_python(code):
    """The words that it prints. It must succeed, and leave nothing on stderr even as it exits."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()
