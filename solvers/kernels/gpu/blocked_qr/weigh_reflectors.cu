// Turns w = V^H c into T w or T^H w, where T is the triangular factor of LAPACK's xLARFT. T is
// never formed. Each weight is tau times what the earlier reflectors have left of its entry of w,
// and that follows from the Gram matrix V^H V.
//
// A thread owns a column of w, of up to WIDTH rows. Shared memory holds the Gram matrix and tau, in
// the order in which the reflectors act. Row j of the former starts just past its diagonal.

#include "include/batch.cuh"

struct Arguments {
  Batch<const Scalar> gram, tau;
  Batch<Scalar> w;
  Index count, steps, cols, is_rising, conjugate_tau;
};

struct alignas(16) Shared {
  Scalar gram[WIDTH][WIDTH], tau[WIDTH];
};

KERNEL(BLOCK_THREADS) weigh_reflectors(const Arguments args) {
  Shared &shared = *shared_memory<Shared>();
  const int steps = args.steps;
  const auto reflector = [&](int turn) { return args.is_rising ? turn : steps - 1 - turn; };
  const Index pieces = (args.cols - 1) / BLOCK_THREADS + 1;
  GRID_STRIDE(item, args.count * pieces) {
    const Index matrix = item / pieces, col = item % pieces * BLOCK_THREADS + threadIdx.x;
    UNROLL_BY(4) for (int e = threadIdx.x; e < WIDTH * WIDTH; e += BLOCK_THREADS) {
      const int early = e / WIDTH, late = early + 1 + e % WIDTH;
      Scalar &entry = shared.gram[early][e % WIDTH];
      if (late < steps) start_copy(entry, args.gram(matrix, reflector(late), reflector(early)));
      else entry = 0;
    }
    for (int j = threadIdx.x; j < WIDTH; j += BLOCK_THREADS)
      shared.tau[j] = j < steps ? conj_if(args.conjugate_tau, args.tau(matrix, reflector(j))) : 0;

    const int rows = col < args.cols ? steps : 0;
    const Index down = args.w.row_stride * opaque(args.is_rising ? 1 : -1);
    Scalar *column = &args.w(matrix, reflector(0), col), w[WIDTH];
    UNROLLED(j, 0, WIDTH) w[j] = j < rows ? column[j * down] : 0;
    finish_copies();
    sync_block();
    // Registers cannot be indexed at run time, so each step moves what is left of w up by one.
    NO_UNROLL for (int j = 0; j < rows; ++j, column += down) {
      const Scalar weight = *column = shared.tau[j] * w[0];
      UNROLLED(i, 0, WIDTH - 1) w[i] = mul_add(shared.gram[j][i], -weight, w[i + 1]);
    }
    sync_block();
  }
}
