"""Development commands: the demo, the benchmark and the launcher behind ``tools/run``."""
