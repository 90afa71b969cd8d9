"""A pytest plugin that puts us under another project's tests, and fails if they never met us."""

import solvers

handle = solvers.accelerate("numpy", always=True)


def pytest_sessionfinish(session):
    if "served" not in handle.report():
        session.exitstatus = 1
