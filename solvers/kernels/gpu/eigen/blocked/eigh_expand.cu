// The eigenvectors of a tridiagonal matrix of order up to 2 MOST_THREADS, from its recorded merges.
//
// A merge turns each row of the vectors into a new row, whatever the others hold. So a block owns
// HEIGHT rows, in shared memory, and takes them through all the merges. A thread owns two columns
// of the merged block that those rows lie in, or its wave shares 64 for the matrix instruction.

#include "eigen/blocked/history.cuh"
#include "eigen/merge_coefficients.cuh"
#include "include/range.cuh"

using namespace eigen;

// The padding spreads the columns over the banks.
constexpr int PITCH = HEIGHT + (BY_INSTRUCTION ? 4 : 16 / sizeof(Real));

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
    if constexpr (BY_INSTRUCTION)
      if (size >= 64) return merge_by_instruction(size, coefficients, j - 2 * LANE_ID, from);
    MergedRows<HEIGHT> merged{coefficients};
    const int to = merged.is_needed() ? smaller(from + length, width) : from;
    NO_UNROLL for (int i = from; i < to; i += 4)
      merged.add(quad(poles + i), quad(components + i), vectors + i * PITCH, PITCH);
    sync_block();
    merged.store(0, vectors + j * PITCH);
    merged.store(1, vectors + (j + 1) * PITCH);
  }

  // The wave's columns start at `first`. Lane 4 g + t finds the shares of every fourth old vector
  // in the columns that lane g of each 8 owns.
  template <class T = Real>
  DEVICE void merge_by_instruction(int size, const MergeCoefficients (&of)[2], int first,
                                   int from) const {
    const int g = LANE_ID / 4, t = LANE_ID % 4;
    InverseDistance to_roots[8];
    UNROLLED(c, 0, 8) {
      const InverseDistance own = of[c % 2].inverse_distance;
      const int owner = c / 2 * 8 + g;
      to_roots[c] = {shuffle(own.origin, owner), shuffle(own.inverse_offset, owner)};
    }
    T sums[8][2][2] = {};
    const bool is_needed = any_lane(of[0].scale != 0 || of[1].scale != 0);
    const int to = is_needed ? smaller(from + size / 2, width) : 0;
    NO_UNROLL for (int i = from; i < to; i += 4) {
      const Real pole = poles[i + t], *old = vectors + (i + t) * PITCH + g;
      const Real above = old[0] * components[i + t], below = old[8] * components[i + t];
      UNROLLED(c, 0, 8)
        matrix_multiply_add<T>(sums[c][0], sums[c][1], above, below, to_roots[c](pole));
    }
    sync_block();
    UNROLLED(c, 0, 8) UNROLLED(e, 0, 2) {
      const int lane = c / 2 * 8 + 2 * t + e;
      const Real scale = shuffle(of[c % 2].scale, lane);
      Real *merged = vectors + (first + 2 * lane + c % 2) * PITCH + g;
      if (scale != 0) merged[0] = sums[c][0][e] * scale, merged[8] = sums[c][1][e] * scale;
    }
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

KERNEL(MOST_THREADS) eigh_expand(const Arguments args) {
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
