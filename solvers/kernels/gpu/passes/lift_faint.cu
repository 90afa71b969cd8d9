// Lifts the faint columns, in place or on their way from a source. A block takes LANES columns at a
// time, and its waves deal out their rows. Shared memory holds a flag for each thread.

#include "include/batch.cuh"
#include "include/faint.cuh"

struct Arguments {
  Batch<const Scalar> source;  // may be the target
  Batch<Scalar> target;
  Batch<int> lifts;
  Index count, rows, columns;
};

KERNEL(1024) lift_faint(const Arguments args) {
  int *const flags = shared_memory<int>();
  const int lane = threadIdx.x % LANES, wave = threadIdx.x / LANES, waves = blockDim.x / LANES;
  const Index total = args.count * args.columns;
  for (Index first = Index(blockIdx.x) * LANES; first < total; first += Index(gridDim.x) * LANES) {
    const Index job = first + lane, matrix = job / args.columns, column = job % args.columns;
    const auto entry = [&](Index row) { return args.source(matrix, row, column); };
    // One entry of each column is nearly always enough to show that none is faint.
    bool faint = job < total && is_faint(entry(column % args.rows));
    if (any_thread(faint)) {
      constexpr int AHEAD = 4;
      for (Index row = wave; faint && row < args.rows; row += AHEAD * waves)
#pragma unroll
        for (int i = 0; i < AHEAD; ++i)
          faint &= is_faint(entry(smaller(row + i * waves, args.rows - 1)));
      flags[threadIdx.x] = faint;
      sync_block();
      for (int other = 0; other < waves; ++other) faint &= flags[other * LANES + lane];
    }
    if (job >= total) continue;
    if (wave == 0) args.lifts(matrix, 0, column) = faint ? LIFT_EXPONENT : 0;
    if (!faint && args.source.data == args.target.data) continue;
    for (Index row = wave; row < args.rows; row += waves)
      args.target(matrix, row, column) = entry(row) * (faint ? LIFT : Real(1));
  }
}
