// The right-hand sides of QR's gradient, dq + q H, where H is the Hermitian matrix whose upper
// triangle is that of dr r^H - q^H dq.
//
// A block of 8 x 8 threads takes one matrix of up to SIZE rows, and a thread owns every eighth row
// and column of each product. Three matrices sit in shared memory, padded with zeros.

#include "include/batch.cuh"
#include "include/scalar.cuh"

constexpr int SIDE = 8, OWNED = SIZE / SIDE;

// An odd row length keeps a column's elements on different banks.
using Square = Scalar[SIZE][ROW_LENGTH];
static_assert(ROW_LENGTH >= SIZE);
using Sums = Scalar[OWNED][OWNED];

struct Arguments {
  Batch<const Scalar> q, r, dq, dr;
  Batch<Scalar> sides;
  Index count, m, n, has_dq, has_dr;
};

DEVICE int own_row(int i) { return threadIdx.x / SIDE + SIDE * i; }
DEVICE int own_column(int j) { return threadIdx.x % SIDE + SIDE * j; }

template <class Work> DEVICE void each_owned(Work work) {
  UNROLL for (int i = 0; i < OWNED; ++i)
    UNROLL for (int j = 0; j < OWNED; ++j) work(i, j);
}

DEVICE void load(Square &to, const Batch<const Scalar> &from, Index matrix, int rows, int columns) {
  UNROLL_BY(4) for (unsigned e = threadIdx.x; e < SIZE * SIZE; e += SIDE * SIDE) {
    const int row = e / SIZE, column = e % SIZE;
    if (row < rows && column < columns) start_copy(to[row][column], from(matrix, row, column));
    else to[row][column] = 0;
  }
}

// Adds the product of the matrices whose elements are left(row, k) and right(k, column).
template <class Left, class Right>
DEVICE void add_product(Sums &sums, int length, Left left, Right right) {
  UNROLL_BY(2) for (int k = 0; k < length; ++k) {
    Scalar x[OWNED], y[OWNED];
    UNROLL for (int i = 0; i < OWNED; ++i)
      x[i] = left(own_row(i), k), y[i] = right(k, own_column(i));
    each_owned([&](int i, int j) { sums[i][j] = mul_add(x[i], y[j], sums[i][j]); });
  }
}

KERNEL(SIDE * SIDE, 6) qr_sides(const Arguments args) {
  Square &a = shared_memory<Square>()[0], &b = (&a)[1], &c = (&a)[2];
  const int m = args.m, n = args.n;
  for (Index matrix = blockIdx.x; matrix < args.count; matrix += gridDim.x) {
    Sums sums;
    each_owned([&](int i, int j) { sums[i][j] = 0; });
    load(a, args.q, matrix, m, n);
    if (args.has_dr) {
      load(b, args.r, matrix, n, n);
      load(c, args.dr, matrix, n, n);
      finish_copies();
      sync_block();
      add_product(sums, n, [&](int i, int k) { return c[i][k]; },
                  [&](int k, int j) { return conj(b[j][k]); });
      sync_block();
    }
    load(b, args.dq, matrix, args.has_dq ? m : 0, n);
    finish_copies();
    sync_block();
    add_product(sums, args.has_dq ? m : 0, [&](int i, int k) { return -conj(a[k][i]); },
                [&](int k, int j) { return b[k][j]; });

    each_owned([&](int i, int j) {
      const int row = own_row(i), column = own_column(j);
      if (row < column) c[row][column] = sums[i][j], c[column][row] = conj(sums[i][j]);
      if (row == column) c[row][row] = real(sums[i][j]);
      sums[i][j] = b[row][column];
    });
    sync_block();
    add_product(sums, n, [&](int i, int k) { return a[i][k]; },
                [&](int k, int j) { return c[k][j]; });
    each_owned([&](int i, int j) {
      if (own_row(i) < m && own_column(j) < n)
        args.sides(matrix, own_row(i), own_column(j)) = sums[i][j];
    });
    sync_block();
  }
}
