// Brings the parts of each column of a stack to one scale (see stack.cuh). They stay scaled up only
// if all of them are. A block owns a column, and a thread some of its parts. Any size; no shared
// memory.

#include "include/batch.cuh"
#include "least_squares/stack.cuh"

using namespace least_squares;

struct Arguments {
  Batch<Scalar> stack;
  Index count, parts, part_rows, columns;
};

KERNEL(256) align_parts(const Arguments args) {
  GRID_STRIDE(job, args.count * args.columns) {
    const Index matrix = job / args.columns, column = job % args.columns;
    const auto entry = [&](Index part, Index i) -> Scalar & {
      return args.stack(matrix, part * args.part_rows + i, column);
    };
    bool has_plain = false, has_scaled = false;
    UNROLL_BY(4) BLOCK_STRIDE(Index, part, 0, args.parts) {
      const Mark mark = mark_of(entry(args.parts, part));
      has_plain |= mark == PLAIN, has_scaled |= mark == SCALED;
    }
    const bool is_plain = any_thread(has_plain);
    for (Index part = threadIdx.x; is_plain && has_scaled && part < args.parts; part += blockDim.x)
      if (mark_of(entry(args.parts, part)) == SCALED)
        for (Index i = 0; i < args.part_rows; ++i) entry(part, i) *= 1 / SCALE_UP;
    const bool is_scaled_up = any_thread(has_scaled) && !is_plain;
    if (threadIdx.x == 0) entry(args.parts, 0) = stored(is_scaled_up ? SCALED : PLAIN);
  }
}
