// The squared norm of each column. A team of threads owns a column of any length, and adds up its
// partial sums in shared memory, in a fixed order and in double precision.

#include "include/batch.cuh"
#include "include/range.cuh"

struct Arguments {
  Batch<const Scalar> source;
  Batch<Real> norms;
  Batch<const int> up;
  Index count, rows, columns;
  Index team;  // a power of two, at most the block's size
};

KERNEL(1024) square_norms(const Arguments args) {
  double *sums = shared_memory<double>();
  const Index total = args.count * args.columns, teams = blockDim.x / args.team;
  const int member = threadIdx.x % args.team;
  for (Index first = blockIdx.x * teams; first < total; first += gridDim.x * teams) {
    const Index job = first + threadIdx.x / args.team;
    const Index matrix = job / args.columns, column = job % args.columns;
    const double scale = args.up && job < total ? power_of_two(args.up(matrix, 0, column)) : 1;
    double sum = 0;
    UNROLL_BY(4) for (Index row = member; job < total && row < args.rows; row += args.team) {
      const Scalar x = args.source(matrix, row, column);
      const double re = real(x) * scale, im = imag(x) * scale;
      sum += re * re + im * im;
    }
    for (int half = args.team / 2; half > 0; half /= 2) {
      sums[threadIdx.x] = sum;
      sync_block();
      if (member < half) sum += sums[threadIdx.x + half];
      sync_block();
    }
    if (member == 0 && job < total) args.norms(matrix, column) = sum;
  }
}
