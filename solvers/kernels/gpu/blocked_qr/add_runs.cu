// Adds up the partial results of a long product. SHARE lanes take an element of the sum, and add
// short runs of terms, which round less than one long sum. Any size; no shared memory.

#include "include/group.cuh"

using Threads = Group<SHARE>;

struct Arguments {
  Batch<const Scalar> parts;  // `runs` neighbouring matrices for each of the sums
  Batch<Scalar> sum;
  Index count, rows, cols, runs;
};

KERNEL(BLOCK_THREADS) add_runs(const Arguments args) {
  constexpr int SHORT_SUM = 16;
  const Index size = args.rows * args.cols;
  Threads::each_job(args.count * size, BLOCK_THREADS / SHARE, [&](Index e) {
    const Index matrix = e / size, i = e % args.rows, j = e % size / args.rows;
    const Index runs = matrix < args.count ? args.runs : 0;
    Scalar total = 0;
    for (Index first = Threads::thread_rank(); first < runs; first += SHORT_SUM * SHARE) {
      Scalar sum = 0;
      UNROLLED(k, 0, SHORT_SUM) {
        const Index run = first + k * SHARE;
        sum += run < runs ? args.parts(matrix * runs + run, i, j) : Scalar(0);
      }
      total += sum;
    }
    total = Threads::sum(total);
    if (runs && Threads::thread_rank() == 0) args.sum(matrix, i, j) = total;
  });
}
