// Adds up the partial results of a long product. A thread takes an element of the sum. Any size; no
// shared memory.

#include "include/batch.cuh"

struct Arguments {
  Batch<const Scalar> parts;  // `runs` neighbouring matrices for each of the sums
  Batch<Scalar> sum;
  Index count, rows, cols, runs;
};

KERNEL(BLOCK_THREADS) add_runs(const Arguments args) {
  constexpr Index SHORT_SUM = 32;  // Two levels of short sums round less than one long sum.
  const Index size = args.rows * args.cols;
  each_index(args.count * size, [&](Index e) {
    const Index matrix = e / size, i = e % args.rows, j = e % size / args.rows;
    Scalar total = 0;
    for (Index first = 0; first < args.runs; first += SHORT_SUM) {
      Scalar sum = 0;
      for (Index run = first; run < smaller(first + SHORT_SUM, args.runs); ++run)
        sum += args.parts(matrix * args.runs + run, i, j);
      total += sum;
    }
    args.sum(matrix, i, j) = total;
  });
}
