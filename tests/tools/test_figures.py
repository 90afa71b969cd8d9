"""The tables, the plot and the manual's figures follow from the results."""

import dataclasses
import json

import pytest

from tools.benchmark import figures, floor, frameworks, gains, plot, results
from tools.benchmark.rows import Row


def save(root, run, *entries, correct=True):
    """An entry is an operation, a batch, and the peers' times against our 1 ms."""
    machine = {"hardware": run, "driver": "", "date": "", "versions": {}, "arrays": "numpy"}
    saved = results.Results({**machine, "device": "cpu" if run == "cpu" else "cuda:0"})
    for op, batch, times in entries:
        row = Row(op, batch, 8, 8, 1, "float32", 0.5, "numpy", limit=batch / 10 * (run == "h100"))
        peers = {name: {"ms": ms} for name, ms in times.items()}
        ours = {"ms": 1, "correct": correct}
        saved.records[row] = {**dataclasses.asdict(row), "ours": ours, "peers": peers}
    saved.save(root / figures.RESULTS / f"{run}.json")


@pytest.fixture
def root(tmp_path):
    save(tmp_path, "cpu", ("qr", 9, {"numpy": 3}), ("qr", 1, {"numpy": 2, "torch": 0.5}))
    save(
        tmp_path, "h100", ("qr", 9, {"jax": 2, "cupy": 7}), ("qr", 99, {"jax": 8}), ("eigh", 9, {})
    )
    save(tmp_path, "h100-more", ("eigh", 9, {"jax": 0.25}), ("qr+grad", 9, {"torch": 50}))
    blocks = [f"<!-- generated: {name} -->\nold\n<!-- end -->\n" for name in figures._BLOCKS]
    (tmp_path / "README.md").write_text("prose\n".join(blocks))
    return tmp_path


def test_the_checkout_is_up_to_date():
    assert not figures.stale(), "run: tools/run figures"
    assert "<!-- generated: headline -->" in (figures.ROOT / "README.md").read_text()


def test_one_command_follows_the_results(root):
    pytest.importorskip("matplotlib")
    assert figures.stale(root) == figures.update(root)
    assert figures.stale(root) == figures.update(root) == []
    text = (root / "README.md").read_text()
    assert (text.count("prose"), text.count("old")) == (len(figures._BLOCKS) - 1, 0)
    for expected in (
        "| H100 | 4 |" + " - |" * 10 + "\n| CPU | 3 |",
        "Of the 5 cases that have a peer, 2 are slower",
        "| Operation | H100 | H100, more | CPU |",
        "| `qr` | 4 (2 to 8) | - | 3 (3 to 3) |",
        "| `eigh` | - | 0.25 (0.25 to 0.25) | - |",
        "| CPU | `qr` | 1 x 8 x 8 | float32 | 1 | PyTorch 0.5 | 0.5 |",
        "| H100 | `qr` and its gradient | 9 x 8 x 8 | float32 | 1 | PyTorch 50 | 50 |",
        "| `qr` | 128683 / - | - / - | - / - |",  # 1 ms over 768 bytes for 9 and for 99 matrices
        "--: |\n| H100 | `qr` | 9 x 8 x 8 | float32 | 1 | 2 | 0.9 ms |\n\n",
    ):
        assert expected in text

    save(root, "cpu", ("qr", 9, {"numpy": 4}))
    assert {path.name for path in figures.stale(root)} == {"README.md", "cpu.md", "speedup.svg"}


@pytest.mark.parametrize(
    "op, batch, n, dtype, ms",
    [("inv", 10**6, 2, "float64", 64e6 / 2.95e9), ("inv", 1, 1000, "float32", 2e9 / 51.6e9)],
)
def test_the_floor_is_the_longer_of_memory_and_arithmetic(op, batch, n, dtype, ms):
    assert floor.floor_ms(Row(op, batch, n, n, 1, dtype, 0)) == pytest.approx(ms)


def test_the_plot_shows_every_row_and_marks_each_loss():
    pytest.importorskip("matplotlib")
    every = gains.read(figures.ROOT / figures.RESULTS)
    drawn, lost = set(), []
    for axes in plot.draw(every).axes:
        (left, right), (low, high) = axes.get_xlim(), axes.get_ylim()
        for line in axes.lines[1:]:  # The first is the line at 1.
            assert all(left < x < right and low < y < high for x, y in line.get_xydata())
            drawn.update(line.get_ydata())
            lost += list(line.get_ydata()) if line.get_marker() == "v" else []
    speedups = [gain.speedup for gain in every if gain.row.op == gain.row.function]
    assert drawn == set(speedups)
    assert sorted(lost) == sorted(each for each in speedups if each < 1)


@pytest.mark.slow
def test_the_frameworks_rows_are_measured_and_judged(tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch"), pytest.importorskip("jax")
    rows = [
        frameworks.Case(frameworks.BACKWARD, "qr", 2, 3, 1e-9),
        frameworks.Case(frameworks.SCAN, "solve", 1, 3, 1e9),
    ]
    monkeypatch.setattr(frameworks, "cases", lambda kind: rows)
    frameworks.main(["--budget", "0.01", "--output", str(output := tmp_path / "cpu.json")])
    table = capsys.readouterr().out
    assert ["missed" in line for line in table.splitlines()[2:]] == [True, False]
    assert table.strip() == frameworks.table([json.loads(output.read_text())])


def test_a_wrong_result_is_not_published(root):
    save(root, "cpu", ("qr", 9, {"numpy": 3}), correct=False)
    with pytest.raises(ValueError, match="qr 9x8x8 float32 as WRONG"):
        figures.update(root)
    assert not list((root / figures.RESULTS).glob("*.md"))
