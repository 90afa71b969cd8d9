// A thread's share of a matrix of N rows, in registers.
//
// Shared memory can feed only half of the multiply-adds that a multiprocessor can do. So the
// threads of COLUMNS columns each hold some rows of all those columns, and each element that is
// read serves COLUMNS times. Rows are dealt out in short runs, so every share shrinks with the
// matrix.

#pragma once
#include "eigen/team.cuh"
#include "include/packet.cuh"

namespace eigen {

template <class Coord, int N, int COLUMNS, int STAGES> struct RegisterTile {
  static constexpr int SLICES = Coord::PARTS * COLUMNS;  // threads that hold some of one column
  static constexpr int DEPTH = N / SLICES, WIDTH = COLUMNS;
  // Loops over the registers have a constant length, which drops in stages.
  static constexpr int STAGE = N / STAGES;
  // A run is one packet if a stage has no room for more, or if no two lanes read the same run:
  // a longer one would then make their banks collide.
  static constexpr int RUN = SLICES < 32 && STAGE % (4 * SLICES) == 0 ? 4 : PACKET;
  static_assert(STAGE % (RUN * SLICES) == 0);

  const Coord &coord;
  Scalar at[COLUMNS][DEPTH];  // the thread's own column comes first
  unsigned slice = recomputed(threadIdx.x % Coord::WIDTH / (Coord::WIDTH / SLICES));

  DEVICE explicit RegisterTile(const Coord &coord) : coord(coord) {}

  static DEVICE int mask(int m) { return m * (Coord::WAVE_COLUMNS / COLUMNS); }
  DEVICE int column(int m) const { return coord.column ^ mask(m); }
  DEVICE int row(int i) const { return (i / RUN * SLICES + slice) * RUN + i % RUN; }

  // Takes this thread's term for each of its columns, and returns its own column's total.
  DEVICE Scalar collect(const Scalar (&terms)[COLUMNS]) const {
    Scalar sum = terms[0];
    UNROLLED(m, 1, COLUMNS) sum += shuffle_xor(terms[m], mask(m));
    return coord.sum_parts(sum);
  }

  // The own column's entry in a row that is one of the STAGE before LENGTH.
  template <int LENGTH> DEVICE Scalar entry(int wanted) const {
    Scalar found[COLUMNS] = {};
    UNROLLED(i, (LENGTH - STAGE) / SLICES, LENGTH / SLICES)
      UNROLLED(m, 0, COLUMNS) found[m] = row(i) == wanted ? at[m][i] : found[m];
    return collect(found);
  }

  // The own column's adjoint times x, over the first LENGTH rows.
  template <int LENGTH> DEVICE Scalar dot(Scalar *x) const {
    constexpr int CHAINS = COLUMNS > 2 ? 1 : 2;
    Scalar sums[CHAINS][COLUMNS];
    UNROLL for (int i = 0; i < LENGTH / SLICES; i += RUN) {
      const auto xs = aligned<RUN>(x + row(i));
      UNROLLED(k, 0, RUN) {
        UNROLLED(m, 0, COLUMNS) {
          Scalar &sum = sums[(i + k) % CHAINS][m];
          const Scalar factor = conj(at[m][i + k]);
          sum = i + k < CHAINS ? factor * xs.at[k] : mul_add(factor, xs.at[k], sum);
        }
      }
    }
    UNROLLED(m, 0, COLUMNS) if (CHAINS > 1) sums[0][m] += sums[CHAINS - 1][m];
    return collect(sums[0]);
  }

  // Adds to the first LENGTH rows of each column the multiple of x that its owner gives.
  template <int LENGTH> DEVICE void add_multiple(Scalar *x, Scalar multiple) {
    Scalar multiples[COLUMNS] = {multiple};
    UNROLLED(m, 1, COLUMNS) multiples[m] = shuffle_xor(multiple, mask(m));
    UNROLL for (int i = 0; i < LENGTH / SLICES; i += RUN) {
      const auto xs = aligned<RUN>(x + row(i));
      UNROLLED(k, 0, RUN)
        UNROLLED(m, 0, COLUMNS) at[m][i + k] = mul_add(xs.at[k], multiples[m], at[m][i + k]);
    }
  }

  // The first LENGTH rows of a sum over this wave's columns, each times what its owner gives.
  template <int LENGTH> DEVICE void combine(Scalar multiple, Scalar *sum) const {
    constexpr int PEERS = Coord::WIDTH / SLICES;  // the lanes that hold the same rows
    static_assert(PEERS >= RUN);
    Scalar multiples[COLUMNS] = {multiple};
    UNROLLED(m, 1, COLUMNS) multiples[m] = shuffle_xor(multiple, mask(m));
    UNROLL for (int i = 0; i < LENGTH / SLICES; i += RUN) {
      Scalar terms[RUN] = {};
      UNROLLED(k, 0, RUN)
        UNROLLED(m, 0, COLUMNS) terms[k] = mul_add(at[m][i + k], multiples[m], terms[k]);
      const int k = reduce_scatter<RUN, 1, PEERS>(terms);
      if (threadIdx.x % PEERS < RUN) sum[row(i) + k] = terms[0];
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
    UNROLLED(m, 0, COLUMNS) UNROLLED(i, 0, DEPTH) visit(at[m][i]);
  }

  // Each entry becomes entry(its row, its column).
  template <class Entry> DEVICE void fill(Entry entry) {
    UNROLLED(m, 0, COLUMNS) UNROLLED(i, 0, DEPTH) at[m][i] = entry(row(i), column(m));
  }

  // The first LENGTH rows of this thread's column m, to shared memory.
  template <int LENGTH> DEVICE void store_column(int m, Scalar *to) const {
    UNROLL for (int i = 0; i < LENGTH / SLICES; i += RUN) {
      AlignedArray<Scalar, RUN> run;
      UNROLLED(k, 0, RUN) run.at[k] = at[m][i + k];
      aligned<RUN>(to + row(i)) = run;
    }
  }

  // All of its rows, from shared memory.
  DEVICE void load_column(int m, Scalar *from) {
    UNROLL for (int i = 0; i < DEPTH; i += RUN) {
      const auto run = aligned<RUN>(from + row(i));
      UNROLLED(k, 0, RUN) at[m][i + k] = run.at[k];
    }
  }

  // Calls visit(element, its place in v) for each within the leading `order` rows and columns.
  template <class Visit>
  DEVICE void each_within(const Batch<Scalar> &v, Index matrix, int order, Visit visit) {
    slice = recomputed(slice);
    UNROLLED(m, 0, COLUMNS) {
      const int rows = column(m) < order ? order : 0;
      Scalar *place = &v(matrix, row(0), column(m));
      UNROLLED(i, 0, DEPTH) {
        if (row(i) < rows) visit(at[m][i], *place);
        place += ((i + 1) % RUN ? 1 : 1 + (SLICES - 1) * RUN) * v.row_stride;
      }
    }
  }
};

}  // namespace eigen
