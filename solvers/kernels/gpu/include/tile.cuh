// A thread's part of a matrix product whose factors lie in shared memory, by rows.
//
// The group is a grid that repeats down and across the result. A thread has ROWS rows of COLUMNS
// entries, which come in packets. Each 32 lanes form 8 rows of the grid by 4 columns, as the matrix
// instruction has them.

#pragma once
#include "include/moves.cuh"

// Rows this far apart begin on different banks.
template <int LENGTH> constexpr int PITCH_OF = LENGTH + (sizeof(Scalar) < 16 ? 4 : 1);

// The matrix instruction, or for complex numbers four of them.
template <class T> DEVICE void add_by_instruction(T *upper, T *lower, T above, T below, T right) {
  if constexpr (!IS_COMPLEX) {
    matrix_multiply_add(upper, lower, above, below, right);
  } else {
    Real re[4] = {upper[0].re, upper[1].re, lower[0].re, lower[1].re};
    Real im[4] = {upper[0].im, upper[1].im, lower[0].im, lower[1].im};
    matrix_multiply_add(re, re + 2, above.re, below.re, right.re);
    matrix_multiply_add(im, im + 2, above.re, below.re, right.im);
    matrix_multiply_add(re, re + 2, above.im, below.im, -right.im);
    matrix_multiply_add(im, im + 2, above.im, below.im, right.re);
    UNROLLED(j, 0, 2) upper[j] = T(re[j], im[j]), lower[j] = T(re[j + 2], im[j + 2]);
  }
}

template <int GRID_ROWS, int GRID_COLUMNS, int ROWS_, int COLUMNS_> struct ThreadTile {
  using Threads = Group<GRID_ROWS * GRID_COLUMNS>;
  static constexpr int ROWS = ROWS_, COLUMNS = COLUMNS_;
  static constexpr int HEIGHT = GRID_ROWS * ROWS, WIDTH = GRID_COLUMNS * COLUMNS;
  static constexpr int DOWN = smaller(GRID_ROWS, 8), ACROSS = smaller(GRID_COLUMNS, 4);
  static constexpr bool BY_INSTRUCTION =
      HAS_MATRIX_INSTRUCTION && sizeof(Real) == 8 && DOWN * ACROSS == 32 && ROWS % 2 == 0;
  Scalar at[ROWS][COLUMNS];

  static DEVICE int row(int i) {
    const unsigned rank = Threads::thread_rank();
    return i * GRID_ROWS + rank / (DOWN * GRID_COLUMNS) * DOWN + rank / ACROSS % DOWN;
  }
  // Of the lane that is `place` across among its 32.
  static DEVICE int column(int j, unsigned place = Threads::thread_rank() % ACROSS) {
    const unsigned first = Threads::thread_rank() / (DOWN * ACROSS) * ACROSS % GRID_COLUMNS;
    return (j / PACKET * GRID_COLUMNS + first + place) * PACKET + j % PACKET;
  }

  // Calls visit(i, j) for each of the thread's own places.
  template <class Visit> static DEVICE void each(Visit visit) {
    UNROLLED(i, 0, ROWS) UNROLLED(j, 0, COLUMNS) INLINED visit(i, j);
  }
  DEVICE void clear() {
    each([&](int i, int j) { at[i][j] = 0; });
  }

  // Calls visit(entry, its place in x) for those in the leading rows and columns. That is a whole
  // packet at a time where x allows it.
  template <class T, class Visit>
  DEVICE void each_within(const Batch<T> &x, Index matrix, int rows, int columns, Visit visit) {
    const bool is_aligned = has_packets(x, columns);
    UNROLLED(i, 0, ROWS) UNROLL for (int j = 0; j < COLUMNS; j += PACKET) {
      if (row(i) >= rows || column(j) >= columns) continue;
      Scalar *const first = const_cast<Scalar *>(&x(matrix, row(i), column(j)));
      Packet own;
      UNROLLED(k, 0, PACKET) own.at[k] = at[i][j + k];
      if (is_aligned) visit(own, packet(first));
      UNROLLED(k, 0, PACKET)
        if (!is_aligned && column(j + k) < columns) visit(own.at[k], first[k * x.column_stride]);
      UNROLLED(k, 0, PACKET) at[i][j + k] = own.at[k];
    }
  }
  // What lies outside becomes zero.
  DEVICE void load(const Batch<const Scalar> &x, Index matrix, int rows, int columns) {
    clear();
    each_within(x, matrix, rows, columns, [](auto &own, auto &place) { own = place; });
  }
  DEVICE void store(const Batch<Scalar> &x, Index matrix, int rows, int columns) {
    each_within(x, matrix, rows, columns, [](auto &own, auto &place) { place = own; });
  }

  // Adds a b to the rows from FIRST on, which is even. The inner length is a multiple of 4.
  template <int A_PITCH, int B_PITCH, int FIRST = 0>
  DEVICE void add_product(Scalar *a, Scalar *b, int inner) {
    static_assert(COLUMNS % PACKET == 0);
    a += row(0) * A_PITCH;
    if constexpr (BY_INSTRUCTION) {
      const unsigned depth = threadIdx.x % 4, side = threadIdx.x / 4 % 8;
      a += depth, b += depth * B_PITCH + column(side % 2, side / 2);
      UNROLL_BY(2) for (int k = 0; k < inner; k += 4) {
        Scalar left[ROWS];
        UNROLLED(i, FIRST, ROWS) left[i] = a[i * GRID_ROWS * A_PITCH + k];
        UNROLL for (int j = 0; j < COLUMNS; j += 2) {
          const Scalar right = b[k * B_PITCH + j * GRID_COLUMNS];
          UNROLL for (int i = FIRST; i < ROWS; i += 2)
            add_by_instruction(&at[i][j], &at[i + 1][j], left[i], left[i + 1], right);
        }
      }
    } else {
      b += column(0);
      UNROLL_BY(2) for (int k = 0; k < inner; k += PACKET) {
        Packet left[ROWS];
        UNROLLED(i, FIRST, ROWS) left[i] = packet(a + i * GRID_ROWS * A_PITCH + k);
        UNROLLED(m, 0, PACKET) UNROLL for (int j = 0; j < COLUMNS; j += PACKET) {
          const Packet right = packet(b + (k + m) * B_PITCH + j * GRID_COLUMNS);
          UNROLLED(i, FIRST, ROWS)
            UNROLLED(e, 0, PACKET) at[i][j + e] = mul_add(left[i].at[m], right.at[e], at[i][j + e]);
        }
      }
    }
  }
};

// Two square matrices in a group's shared memory, the factors of its products. The host's side of
// this is tiles.py.
template <class Tile> struct Factors {
  using Threads = typename Tile::Threads;
  static constexpr int N = Tile::HEIGHT, PITCH = PITCH_OF<N>;
  static_assert(Tile::WIDTH == N);
  Scalar *const p, *const q;
  const int order;  // past which they are zero

  DEVICE Factors(int bytes, int order)
      : p(&Threads::template workspace<Scalar>(bytes)), q(p + N * PITCH), order(order) {}

  // There is room after the two for a number from each wave.
  DEVICE int *partials() const { return reinterpret_cast<int *>(q + N * PITCH); }
  static DEVICE Scalar &entry(Scalar *x, int i, int j) { return x[i * PITCH + j]; }

  // These two begin and end with a barrier.
  static DEVICE void put(Scalar *to, const Tile &x) {
    Threads::sync();
    UNROLLED(i, 0, Tile::ROWS)
      write_share<N / Tile::COLUMNS>(&packet(&entry(to, x.row(i), x.column(0))), x.at[i]);
    Threads::sync();
  }
  static DEVICE void put_adjoint(Scalar *to, const Tile &x) {
    Threads::sync();
    x.each([&](int i, int j) { entry(to, x.column(j), x.row(i)) = conj(x.at[i][j]); });
    Threads::sync();
  }

  static DEVICE void get(Scalar *from, Tile &x) {
    UNROLLED(i, 0, Tile::ROWS)
      read_share<N / Tile::COLUMNS>(&packet(&entry(from, x.row(i), x.column(0))), x.at[i]);
  }

  DEVICE void multiply(Scalar *left, Scalar *right, Tile &x) const {
    x.clear();
    x.template add_product<PITCH, PITCH>(left, right, N <= 8 ? N : (order + 3) & -4);
  }
};
