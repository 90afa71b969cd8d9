import os

if __name__ == "__main__":
    # There is a process for each core. The libraries read these when they are first imported.
    for name in ("SOLVERS_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    from tests.swarm.command import main

    raise SystemExit(main())
