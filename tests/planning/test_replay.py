"""A recording does what its routine would, wherever the operands lie."""

import pytest

from solvers.planning.replay import replay
from solvers.runtime import ALIGNMENT, Queue

SCRATCH = 2**46


class Device:
    """Logs the launches that really run, and the sizes that are really allocated."""

    def __init__(self):
        self.launched, self.sizes = [], []
        self.queue = Queue(None, allocator=self.allocate)

    def allocate(self, nbytes, stream):
        self.sizes.append(nbytes)
        return SCRATCH, None

    def launch(self, queue, pointers):
        if queue.record:
            queue.record(self.launch, pointers)
        else:
            self.launched.append(list(pointers))


def test_a_routine_runs_once_and_its_launches_follow_the_addresses():
    device, runs = Device(), []

    def routine(queue, pointers):
        runs.append(pointers)
        device.launch(queue, [pointers[1] + 2**40, 0, pointers[0] - 12])

    calls = [[2**47 - 28, 4096], [516, 2**56 + 16]]
    for pointers in calls:
        replay(routine, device.queue, pointers)
    assert len(runs) == 1
    assert device.launched == [[b + 2**40, 0, a - 12] for a, b in calls]
    assert device.sizes == []


def test_a_routine_may_go_by_null_equal_and_aligned_addresses():
    replayed, direct = Device(), Device()

    def on(device):
        def routine(queue, pointers):
            a, b = pointers
            for holds, shift in [(a == b, 100), (b == 0, 200), (a % 16 == 0, 300), (True, 0)]:
                if holds:
                    device.launch(queue, [a + shift, b])

        return routine

    routine = on(replayed)
    for pointers in [[1024, 2048], [1024, 1024], [1024, 0], [1032, 2048], [1028, 1032]] * 2:
        replay(routine, replayed.queue, pointers)
        on(direct)(direct.queue, pointers)
    assert replayed.launched == direct.launched


def test_scratch_is_one_allocation_in_which_only_dropped_pieces_are_used_again():
    device = Device()

    def inner(queue, pointers):
        piece, _owner = queue.allocate(1000)
        device.launch(queue, [*pointers, piece])

    def routine(queue, pointers):
        kept, _owner = queue.allocate(4)
        for _ in range(2):
            replay(inner, queue, [kept])

    replay(routine, device.queue, [])
    assert device.sizes == [ALIGNMENT + 1000]
    assert device.launched == [[SCRATCH, SCRATCH + ALIGNMENT]] * 2


def test_a_recording_that_is_interrupted_has_run_nothing_and_is_not_kept():
    device, faults = Device(), [KeyboardInterrupt]

    def routine(queue, pointers):
        device.launch(queue, pointers)
        if faults:
            raise faults.pop()
        device.launch(queue, pointers)

    with pytest.raises(KeyboardInterrupt):
        replay(routine, device.queue, [64])
    assert device.launched == []
    replay(routine, device.queue, [64])
    assert device.launched == [[64], [64]]
