"""The benchmark's rows, checks, treatment of peers, results and command line."""

import dataclasses
import json
import os
import re
from unittest import mock

import numpy as np
import pytest

import solvers
from tools import timing
from tools.benchmark import accuracy, cli, functions, peers, report, results, rows, runner
from tools.benchmark.arrays import NumPyArrays
from tools.benchmark.rows import Row

SMALL = ["qr:9x7x4", "qr:9x4x7", "solve:9x5x5x3", "eigh:9x5x5", "lstsq:9x7x4x2", "lstsq:9x4x7"]
SMALL += ["cholesky:9x5x5", "inv:9x5x5", "slogdet:9x5x5", "svd:9x7x4", "svd:9x4x7"]
SMALL += ["svdvals:9x7x4"]
SMALL += ["eig:9x5x5", "expm:9x5x5"]
SINGLE = ["qr:1x6x6", "solve:1x6x6", "eigh:1x6x6", "lstsq:1x9x4"]


def row_of(text, dtype="float32"):
    return rows.parse_shape(text, "gpu", [dtype])[0]


def solved(row, peer=None):
    """A row's inputs, and a peer's results for them as NumPy arrays."""
    peer, home = peer or peers.NumPy("cpu"), NumPyArrays()
    inputs = home.inputs(row)
    function = peer.functions.get(row.op) or {"expm": solvers.expm}[row.op]  # NumPy has none.
    result = function(*(peer.adopt(x, home) for x in inputs))
    peer.wait([result])
    return inputs, [np.asarray(x) for x in (result if isinstance(result, tuple) else [result])]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Run the command in an empty folder; return its status and the rows that it saved."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOLVERS_DEVICE", "cpu")

    def bench(*arguments, output="run.json"):
        status = cli.main(["--budget", "0", "--output", output, *arguments])
        return status, json.loads((tmp_path / output).read_text())["rows"]

    return bench


@pytest.fixture(params=["numpy", "torch", pytest.param("jax", marks=pytest.mark.slow)])
def peer(request):
    """A peer, whose settings do not outlast the test."""
    library = pytest.importorskip(request.param)
    names = ["jax_enable_x64", "jax_default_matmul_precision"] if request.param == "jax" else []
    settings = {name: getattr(library.config, name) for name in names}
    with mock.patch.dict(os.environ):
        yield peers.PEERS[request.param]("cpu")
    for name, value in settings.items():
        library.config.update(name, value)


def test_peers_solve_the_same_problems(peer):
    for row in (row_of(text, "complex128") for text in SMALL):
        assert accuracy.worst_ratio(row, *solved(row, peer)) < accuracy.limit(row.op), row


@pytest.mark.parametrize("dtype", rows.REAL + rows.COMPLEX)
@pytest.mark.parametrize("text", SMALL)
def test_the_check_rejects_one_damaged_matrix(text, dtype):
    row = row_of(text, dtype)
    inputs, outputs = solved(row)
    assert accuracy.worst_ratio(row, inputs, outputs) < accuracy.limit(row.op)
    for index in range(len(outputs)):
        for factor in (0, np.nan, 1 + 2e4 * np.finfo(dtype).eps):
            damaged = [x.copy() for x in outputs]
            damaged[index][-1] *= factor
            assert accuracy.worst_ratio(row, inputs, damaged) > accuracy.limit(row.op)
    assert accuracy.worst_ratio(row, inputs, [x[..., :0] for x in outputs]) == np.inf


@pytest.mark.parametrize("op", ["qr", "lstsq"])
def test_the_check_rejects_zeros_on_very_tall_input(op):
    row = dataclasses.replace(row_of(f"{op}:1x1048576x2"), batch=2)
    inputs, outputs = solved(row)
    assert accuracy.worst_ratio(row, inputs, outputs) < 30
    assert accuracy.worst_ratio(row, inputs, [0 * outputs[0], *outputs[1:]]) > 30


def test_the_check_rejects_a_solution_that_is_not_the_shortest():
    row = row_of("lstsq:9x4x7")
    (a, b), (x,) = solved(row)
    assert accuracy.worst_ratio(row, [a, b], [x + np.linalg.svd(a).Vh[:, -1, :, None]]) > 30


def test_every_sample_has_both_ends():
    for row in rows.targets("gpu") + rows.between("gpu"):
        sample = accuracy.sample(row)
        assert (sample[0], sample[-1]) == (0, row.batch - 1)


class Scripted(peers.NumPy):
    """A peer whose cost, on a clock of its own, is a function of the batch."""

    def __init__(self, cost):
        self.now, self.cost, self.batches = 0.0, cost, []
        self.functions = {"qr": self.qr}

    def qr(self, a):
        self.now += self.cost(len(a))
        self.batches.append(len(a))


def time_peer(cost, monkeypatch):
    peer = Scripted(cost)
    monkeypatch.setattr(
        runner, "measure", lambda call, budget: timing.measure(call, budget, lambda: peer.now)
    )
    row, home = row_of("qr:100000x2x2"), NumPyArrays()
    return runner.Runner("cpu", home, {}, 0.01)._peer(peer, row, home.inputs(row)), peer.batches


def test_a_peer_that_loops_is_timed_on_a_slice_and_scaled(monkeypatch):
    record, batches = time_peer(lambda count: 40e-6 * count, monkeypatch)
    assert (record["ms"], record["slice"]) == (pytest.approx(4000), 1024)
    assert max(batches) == 1024


def test_a_fixed_cost_is_not_scaled(monkeypatch):
    record, _ = time_peer(lambda count: 5e-3 + 1e-8 * count, monkeypatch)
    assert record["ms"] == pytest.approx(6)
    assert "slice" not in record


def test_a_peer_that_refuses_the_batch_gets_it_in_chunks(monkeypatch):
    def cost(count):
        if count > 32768:
            raise MemoryError
        return 1e-4 + 1e-8 * count

    record, batches = time_peer(cost, monkeypatch)
    assert (record["ms"], record["chunk"]) == (pytest.approx(1.4), 32768)
    assert batches[-4:] == [32768, 32768, 32768, 1696]


def test_a_peer_that_fails_is_recorded(monkeypatch):
    record, _ = time_peer(lambda count: 1 / 0, monkeypatch)
    assert record == {"error": "ZeroDivisionError: division by zero"}


def gpu_results(*entries):
    machine = {"device": "cuda:0", "hardware": "A GPU", "driver": "", "date": "", "versions": {}}
    run = results.Results({**machine, "arrays": "torch"})
    for row, ours, others in entries:
        ours = {"ms": ours, "correct": True}
        run.records[row] = {**dataclasses.asdict(row), "ours": ours, "peers": others}
    return run


def test_the_verdict_is_against_the_fastest_peer_that_ran():
    row = Row("qr", 262144, 8, 8, 1, "float32", 12)
    others = {"a": {"ms": 900, "slice": 1024}, "b": {"ms": 24}, "c": {"error": "no room"}}
    assert gpu_results((row, 2.1, others)).verdict(row) == "MISS"
    table = report.markdown(gpu_results((row, 2, others)))
    assert "| qr | 262144 x 8 x 8 | float32 | 2 | 900 (s) | 24 | failed | 12 | 12x | ok |" in table
    assert "c failed on qr 262144x8x8 float32: no room" in table


@pytest.mark.parametrize(
    ("hardware", "ms", "verdict"),
    [("NVIDIA H100", 0.08, "ok"), ("NVIDIA H100", 0.09, "MISS"), ("NVIDIA T4", 0.09, "no peer")],
)
def test_a_limit_is_judged_on_the_hardware_that_it_is_for(hardware, ms, verdict):
    row = row_of("cholesky:262144x8x8")
    run = gpu_results((row, ms, {}))
    run.machine["hardware"] = hardware
    assert (row.limit, run.verdict(row)) == (0.085, verdict)


def test_a_row_may_name_its_peer():
    row = Row("qr", 1, 8, 8, 1, "float32", 0.5, "numpy")
    run = gpu_results((row, 2, {"numpy": {"ms": 1}, "torch": {"ms": 0.1}}))
    assert run.verdict(row) == "ok"


@pytest.mark.parametrize(("ms", "verdict"), [(1.2, "ok"), (1.3, "CLIFF")])
def test_an_odd_size_is_held_to_the_next_larger_row(ms, verdict):
    odd, larger = row_of("qr:262144x5x5"), row_of("qr:262144x8x8")
    assert odd in rows.between("gpu")
    run = gpu_results((odd, ms, {"a": {"ms": 9}}), (larger, 1, {}))
    assert run.verdict(odd) == verdict


def test_a_run_is_saved_and_its_table_can_be_made_again(bench, tmp_path, capsys):
    status, saved = bench("--shape", *SMALL, *SINGLE, "--peers", "numpy")
    assert (status, len(saved)) == (0, 36)
    for record in saved:
        assert record["ours"]["correct"]
        assert record["ours"]["peak_bytes"] > 0
        assert record["op"] == "expm" or record["peers"]["numpy"]["ms"] > 0
    progress = capsys.readouterr().err.splitlines()[1:]
    assert [line.split()[0] for line in progress] == [f"[{i}/36" for i in range(1, 37)]
    assert all(" MB " in line for line in progress)
    assert cli.main(["--report", "run.json"]) == 0
    assert capsys.readouterr().out == (tmp_path / "run.md").read_text()


def test_a_baseline_supplies_the_peers(bench):
    _, (before,) = bench("--shape", "qr:9x7x4", "--dtype", "complex64", "--peers", "numpy")
    arguments = [
        "--shape",
        "qr:9x7x4",
        "qr:9x2x2",
        "--dtype",
        "complex64",
        "--baseline",
        "run.json",
    ]
    _, (again, new) = bench(*arguments, output="ours.json")
    assert again["peers"] == {"numpy": {**before["peers"]["numpy"], "earlier": True}}
    assert new["peers"] == {}


def test_wrong_and_failed_rows_set_the_status_and_the_run_goes_on(bench, monkeypatch):
    monkeypatch.setattr(solvers, "explain", lambda *arguments: "")
    monkeypatch.setattr(solvers, "solve", lambda a, b: b)
    monkeypatch.setattr(solvers, "qr", lambda a: 1 / 0)
    for broken, key in (("solve:9x3x3", "correct"), ("qr:9x3x3", "ms")):
        status, saved = bench("--shape", broken, "eigh:9x3x3", "--peers", "--dtype", "float32")
        assert status == 1
        assert [bool(record["ours"].get(key)) for record in saved] == [False, True]


def test_an_interrupted_run_keeps_its_rows(bench, monkeypatch, tmp_path):
    def interrupt(a):
        raise KeyboardInterrupt

    monkeypatch.setattr(solvers, "eigh", interrupt)
    with pytest.raises(KeyboardInterrupt):
        bench("--shape", "qr:9x3x3", "eigh:9x3x3", "--peers")
    assert [row.op for row in results.load([tmp_path / "run.json"]).records] == ["qr", "qr"]


@pytest.mark.slow
def test_warming_calls_every_row(bench, capsys):
    assert bench("--shape", "solve:100x3x3", "--peers", "--warm")[0] == 0
    log = capsys.readouterr().err
    assert "warmed 2/2" in log
    assert "failed" not in log


@pytest.mark.targets("emulated", "cuda")
def test_a_run_on_a_gpu(bench, ctx):
    shapes = ["qr:64x4x4", "solve:1x4x4"]
    arguments = ["--shape", *shapes, "--dtype", "float32", "--peers", "--arrays", "solvers"]
    status, (qr, _) = bench("--device", ctx.device, *arguments)
    assert status == 0
    results_bytes = 2 * 64 * 4 * 4 * 4
    assert results_bytes <= qr["ours"]["peak_bytes"] < 2 * results_bytes


@pytest.mark.parametrize(
    "text", ["qr+grad:9x7x4", "qr+grad:9x4x7", "solve+grad:9x5x5x2", "eigh+grad:9x4x4"]
)
def test_rows_with_a_backward_pass(bench, text):
    torch = pytest.importorskip("torch")
    # PyTorch refuses a random cotangent for complex eigenvectors, as it depends on their phases.
    dtype = "float32" if text.startswith("eigh") else "complex64"
    options = ["--shape", text, "--dtype", dtype, "--arrays", "torch"]
    status, (record,) = bench(*options, "--peers", "numpy", "torch")
    assert (status, list(record["peers"])) == (0, ["torch"])
    assert "ms" in record["peers"]["torch"]

    row = row_of(text)
    inputs = NumPyArrays().inputs(row)
    outputs = peers.Torch("cpu").functions[row.op](*map(torch.tensor, inputs))
    outputs = [x.detach().numpy() for x in outputs]
    assert accuracy.worst_ratio(row, inputs, outputs) < accuracy.limit(row.op)
    outputs[2][4] *= 1.01
    assert accuracy.worst_ratio(row, inputs, outputs) > accuracy.limit(row.op)


def test_a_gpu_that_cannot_be_used_points_to_the_cpu(bench, monkeypatch, capsys):
    monkeypatch.setattr(solvers, "Context", mock.Mock(side_effect=OSError("no driver")))
    with pytest.raises(SystemExit, match="2"):
        bench("--device", "cuda")
    assert re.search("no driver.*--device cpu", capsys.readouterr().err, re.DOTALL)


def test_filters(bench, capsys):
    assert cli.main(["--list", "--op", "qr", "lstsq", "--size", "9:16", "--dtype", "float64"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "qr 4096x16x16 float64  must 2.5x",
        "lstsq 16384x16x4 float64  must 4x",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--shape qr:0x3x3", "positive sizes"),
        ("--shape schur:9x3x3", "OP one of"),
        ("--shape solve:9x3x4", "square"),
        ("--shape qr:9x3x3x2", "no right-hand sides"),
        ("--size small", "LOW:HIGH"),
        ("--size 7:2", "no row"),
        ("--device tpu", "not a device"),
        ("--suite gradients --peers", "use --arrays torch"),
        ("--budget -1", "0 or more"),
        ("--peers cupy", "GPUs only"),
        ("--baseline absent.json", "cannot read"),
        ("--output table.md", ".json"),
    ],
)
def test_bad_arguments_are_refused(bench, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        bench(*arguments.split())
    assert message in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(("of", "starred"), [("eigh", "`logmh`"), ("svd", "`polar`")])
def test_a_table_of_multiples(capsys, monkeypatch, of, starred):
    calls = functions.TABLES[of].calls
    monkeypatch.setitem(calls, starred, (calls[starred][0], 0))
    functions.main(["--of", of, "--size", "3", "--rounds", "1"])
    header, _, line = (x.strip("| ").split(" | ") for x in capsys.readouterr().out.splitlines())
    assert (header[1:], line[0]) == (list(calls), "65536 x 3 x 3")
    assert re.fullmatch(r"[\d.]+\\\* / [\d.]+\\\*", line[2])
