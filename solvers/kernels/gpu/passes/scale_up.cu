// Scales up the columns that are near underflow, in place or while copying. A lane owns a column of
// any length, and the waves take its rows in turn. Shared memory holds a flag for each thread.

#include "include/batch.cuh"
#include "include/underflow.cuh"

struct Arguments {
  Batch<const Scalar> source;  // may be the target
  Batch<Scalar> target;        // absent if only the exponents are wanted
  Batch<int> exponents;
  Index count, rows, columns;
};

KERNEL(1024) scale_up(const Arguments args) {
  int *const flags = shared_memory<int>();
  const int lane = LANE_ID, wave = WAVE_ID, waves = blockDim.x / LANES;
  const Index total = args.count * args.columns;
  for (Index first = Index(blockIdx.x) * LANES; first < total; first += Index(gridDim.x) * LANES) {
    const Index job = first + lane, matrix = job / args.columns, column = job % args.columns;
    const auto entry = [&](Index row) { return args.source(matrix, row, column); };
    // One entry of each column is nearly always enough to show that none is near underflow.
    bool is_tiny = job < total && is_near_underflow(entry(column % args.rows));
    if (any_thread(is_tiny)) {
      constexpr int AHEAD = 4;
      for (Index row = wave; is_tiny && row < args.rows; row += AHEAD * waves)
        UNROLLED(i, 0, AHEAD)
          is_tiny &= is_near_underflow(entry(smaller(row + i * waves, args.rows - 1)));
      flags[threadIdx.x] = is_tiny;
      sync_block();
      for (int other = 0; other < waves; ++other) is_tiny &= flags[other * LANES + lane];
    }
    if (job >= total) continue;
    if (wave == 0) args.exponents(matrix, 0, column) = is_tiny ? SCALE_UP_EXPONENT : 0;
    if (!args.target || (!is_tiny && args.source.data == args.target.data)) continue;
    for (Index row = wave; row < args.rows; row += waves)
      args.target(matrix, row, column) = entry(row) * (is_tiny ? SCALE_UP : Real(1));
  }
}
