"""Arrays whose types say how they are spread over devices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec

try:
    from jax.sharding import reshard
except ImportError:  # Before JAX 0.7.
    from jax.experimental.shard import reshard


def is_sharded(operands: Sequence[Any]) -> bool:
    """Whether any is split over an explicit axis of a mesh."""
    return any(any(jax.typeof(x).sharding.spec) for x in operands)


def by_shards(
    function: Callable[..., list[Any]], cores: Sequence[int], operands: Sequence[Any]
) -> list[Any]:
    """`function` of each shard of the batch. A matrix that is itself split is gathered first.

    `cores` counts the axes that follow each operand's batch, and any further operands are numbers.
    """
    if not is_sharded(operands):
        return function(*operands)
    types = [jax.typeof(x) for x in operands]
    mesh = next(each.sharding.mesh for each in types if any(each.sharding.spec))
    batches = [each.shape[: each.ndim - core] for each, core in zip(types, cores, strict=False)]
    # For each of the batch's axes, counted from its end, the axes of the mesh that split it.
    splits: dict[int, Any] = {}
    taken: set[str] = set()
    for each, batch in zip(types, batches, strict=False):
        for axis, names in zip(range(-len(batch), 0), each.sharding.spec, strict=False):
            own = set(names) if isinstance(names, tuple) else {names}
            if names and batch[axis] > 1 and axis not in splits and not own & taken:
                splits[axis] = names
                taken |= own
    specs = [
        PartitionSpec(*(splits.get(i) if batch[i] != 1 else None for i in range(-len(batch), 0)))
        for batch in batches + [()] * (len(operands) - len(cores))
    ]
    whole = PartitionSpec(*map(splits.get, range(-max(map(len, batches)), 0)))
    moved = [reshard(x, NamedSharding(mesh, spec)) for x, spec in zip(operands, specs, strict=True)]
    mapped = jax.shard_map(
        function,
        mesh=mesh,
        in_specs=tuple(specs),
        out_specs=whole,
        axis_names=set(mesh.explicit_axes),
    )
    return list(mapped(*moved))


def _varying_axes(x: Any) -> frozenset[Any]:
    kind = jax.typeof(x)
    return frozenset(kind.mat.varying if hasattr(kind, "mat") else getattr(kind, "vma", ()))


def varying_with(x: Any, others: Sequence[Any]) -> Any:
    """shard_map tracks which values differ between devices, but not through our calls."""
    axes = frozenset().union(*map(_varying_axes, others)) - _varying_axes(x)
    if not axes:
        return x
    if hasattr(jax.lax, "pcast"):  # From JAX 0.8.2.
        return jax.lax.pcast(x, tuple(axes), to="varying")
    return jax.lax.pvary(x, tuple(axes))
