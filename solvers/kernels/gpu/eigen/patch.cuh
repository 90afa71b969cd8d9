// A thread's share of a matrix of N rows, in registers.
//
// Shared memory can feed only half of the multiply-adds that a multiprocessor can do. So the
// threads of MATES columns pool them, each holding some rows of them all, and an element read
// serves MATES times. Rows are dealt out in short runs, so every share shrinks with the matrix.

#include "eigen/seat.cuh"
#include "include/batch.cuh"
#include "include/run.cuh"

constexpr int SLICES = PARTS * MATES;  // threads that hold some of one column
constexpr int DEPTH = N / SLICES;
// Where no two lanes read the same run, one longer than a packet would make their banks collide.
constexpr int RUN = SLICES < 32 ? 4 : PACKET;
// Loops over the registers have a constant length, which drops in stages.
constexpr int STAGE = N / STAGES;
static_assert(STAGE % (RUN * SLICES) == 0);

struct Patch {
  const Seat &seat;
  Scalar at[MATES][DEPTH];  // the thread's own column comes first
  unsigned slice = recomputed(threadIdx.x % SPAN / (SPAN / SLICES));

  DEVICE explicit Patch(const Seat &seat) : seat(seat) {}

  static DEVICE int mask(int mate) { return mate * (ACROSS / MATES); }
  DEVICE int column(int mate) const { return seat.column ^ mask(mate); }
  DEVICE int row(int i) const { return (i / RUN * SLICES + slice) * RUN + i % RUN; }

  // Takes this thread's term for each of its columns, and returns its own column's total.
  DEVICE Scalar collect(const Scalar (&terms)[MATES]) const {
    Scalar sum = terms[0];
#pragma unroll
    for (int m = 1; m < MATES; ++m) sum += shuffle_xor(terms[m], mask(m));
    return seat.sum_parts(sum);
  }

  // The own column's entry in a row that is one of the STAGE before LENGTH.
  template <int LENGTH> DEVICE Scalar entry(int wanted) const {
    Scalar found[MATES] = {};
#pragma unroll
    for (int i = (LENGTH - STAGE) / SLICES; i < LENGTH / SLICES; ++i) {
#pragma unroll
      for (int m = 0; m < MATES; ++m) found[m] = row(i) == wanted ? at[m][i] : found[m];
    }
    return collect(found);
  }

  // The own column's adjoint times x, over the first LENGTH rows.
  template <int LENGTH> DEVICE Scalar dot(Scalar *x) const {
    constexpr int CHAINS = MATES > 2 ? 1 : 2;
    Scalar sums[CHAINS][MATES];
#pragma unroll
    for (int i = 0; i < LENGTH / SLICES; i += RUN) {
      const auto xs = run<RUN>(x + row(i));
#pragma unroll
      for (int k = 0; k < RUN; ++k) {
#pragma unroll
        for (int m = 0; m < MATES; ++m) {
          Scalar &sum = sums[(i + k) % CHAINS][m];
          const Scalar factor = conj(at[m][i + k]);
          sum = i + k < CHAINS ? factor * xs.at[k] : mul_add(factor, xs.at[k], sum);
        }
      }
    }
#pragma unroll
    for (int m = 0; m < MATES; ++m)
      if (CHAINS > 1) sums[0][m] += sums[CHAINS - 1][m];
    return collect(sums[0]);
  }

  // Adds to the first LENGTH rows of each column the multiple of x that its owner gives.
  template <int LENGTH> DEVICE void add_multiple(Scalar *x, Scalar multiple) {
    Scalar multiples[MATES] = {multiple};
#pragma unroll
    for (int m = 1; m < MATES; ++m) multiples[m] = shuffle_xor(multiple, mask(m));
#pragma unroll
    for (int i = 0; i < LENGTH / SLICES; i += RUN) {
      const auto xs = run<RUN>(x + row(i));
#pragma unroll
      for (int k = 0; k < RUN; ++k) {
#pragma unroll
        for (int m = 0; m < MATES; ++m)
          at[m][i + k] = mul_add(xs.at[k], multiples[m], at[m][i + k]);
      }
    }
  }

  // Applies I - tau v v^H, where v ends before row LENGTH.
  template <int LENGTH> DEVICE void reflect(Scalar *v, Scalar tau) {
    const Scalar multiple = -tau * conj(dot<LENGTH>(v));
    // The barrier makes the compiler read a long reflector again, and not hold it in registers.
    if constexpr (sizeof(Scalar) * (LENGTH / SLICES) > 128) sync_wave();
    add_multiple<LENGTH>(v, multiple);
  }

  template <class Visit> DEVICE void each(Visit visit) {
#pragma unroll
    for (int m = 0; m < MATES; ++m) {
#pragma unroll
      for (int i = 0; i < DEPTH; ++i) visit(at[m][i]);
    }
  }

  // Calls visit(element, its place in v) for each within the leading `order` rows and columns.
  template <class Visit>
  DEVICE void each_within(const Batch<Scalar> &v, Index matrix, int order, Visit visit) {
    slice = recomputed(slice);
#pragma unroll
    for (int m = 0; m < MATES; ++m) {
      const int rows = column(m) < order ? order : 0;
      Scalar *place = &v(matrix, row(0), column(m));
#pragma unroll
      for (int i = 0; i < DEPTH; ++i) {
        if (row(i) < rows) visit(at[m][i], *place);
        place += ((i + 1) % RUN ? 1 : 1 + (SLICES - 1) * RUN) * v.row_stride;
      }
    }
  }
};
