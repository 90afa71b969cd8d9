// The eigenvectors of a tridiagonal matrix of order up to 1024, from the record of its merges.
//
// A merge turns each row of the vectors into a new row, whatever the others hold. So a block owns
// HEIGHT rows, in shared memory, and takes them through all the merges. A thread owns two columns
// of the merged block that those rows lie in.

#include "eigen/blocked/history.cuh"
#include "eigen/merge_coefficients.cuh"
#include "include/range.cuh"

using namespace eigen;

constexpr int PITCH = HEIGHT + 16 / sizeof(Real);  // the padding spreads the columns over the banks

struct Arguments {
  Batch<Real> history;
  Batch<const int> columns;
  Batch<Scalar> v;
  Index count, n;
};

struct Strip {
  History history;
  int top, width;  // the first row, and n in whole quads
  Real *vectors, *poles, *components;

  DEVICE void start() const {
    for (int i = 4 * threadIdx.x; i < width * PITCH; i += 4 * blockDim.x) quad(vectors + i) = {};
    sync_block();
    const int j = top + threadIdx.x;
    if (threadIdx.x >= HEIGHT || j >= width) return;
    vectors[j * PITCH + (threadIdx.x & ~1u)] = history.leaf(0, j);
    vectors[j * PITCH + (threadIdx.x | 1)] = history.leaf(1, j);
  }

  DEVICE void merge(int size) const {
    const int reach = larger(size, HEIGHT), j = (top & -reach) + 2 * threadIdx.x;
    MergeCoefficients coefficients[2] = {};
    UNROLLED(c, 0, 2) {
      if (2 * threadIdx.x >= reach || j >= width) break;
      const auto field = [&](HistoryField name) { return history.merge(size, name, j + c); };
      poles[j + c] = field(POLE);
      components[j + c] = field(COMPONENT);
      coefficients[c] = {{field(ORIGIN), field(INVERSE_OFFSET)}, field(SCALE)};
    }
    sync_block();

    // Rows that lie in one half of a block are zero in the other half's vectors.
    const int length = size > HEIGHT ? size / 2 : size, from = (size > HEIGHT ? top : j) & -length;
    MergedRows<HEIGHT> merged{coefficients};
    const int to = merged.is_needed() ? smaller(from + length, width) : from;
    NO_UNROLL for (int i = from; i < to; i += 4)
      merged.add(quad(poles + i), quad(components + i), vectors + i * PITCH, PITCH);
    sync_block();
    merged.store(0, vectors + j * PITCH);
    merged.store(1, vectors + (j + 1) * PITCH);
  }

  DEVICE void store_sorted(const Arguments &args) const {
    const int rows = smaller<int>(HEIGHT, args.n - top);
    BLOCK_STRIDE(int, j, 0, args.n) {
      const int column = args.columns(history.matrix, j);
      Scalar *to = &args.v(history.matrix, top, j);
      UNROLL_BY(4) for (int r = 0; r < rows; ++r, to += args.v.row_stride)
        *to = column < 0 ? not_a_number() : Scalar(vectors[column * PITCH + r]);
    }
  }
};

KERNEL(512) eigh_expand(const Arguments args) {
  const int width = (args.n + 3) & -4, strips = (args.n + HEIGHT - 1) / HEIGHT;
  Real *vectors = shared_memory<Real>(), *poles = vectors + width * PITCH;
  GRID_STRIDE(task, args.count * strips) {
    const History history = {args.history, task / strips};
    const int top = task % strips * HEIGHT;
    const Strip strip = {history, top, width, vectors, poles, poles + width};
    strip.start();
    NO_UNROLL for (int size = 4; size / 2 < args.n; size *= 2) strip.merge(size);
    sync_block();
    strip.store_sorted(args);
    sync_block();
  }
}
