from pathlib import Path


def test_the_manuals_examples(python):
    page = Path(__file__).parents[2] / "docs" / "dynload.md"
    # In a process of their own, since they add declarations to the shared `lapack`.
    code = f"import doctest; print(*doctest.testfile({str(page)!r}, module_relative=False))"
    *report, failed, attempted = python(code).split()
    assert int(failed) == 0, " ".join(report)
    assert int(attempted) > 10
