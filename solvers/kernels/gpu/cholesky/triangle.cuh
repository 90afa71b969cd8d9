// A lower triangle in shared memory, and its Cholesky factorisation by a group of threads.
//
// The method is left-looking, by panels of PANEL columns. A thread takes a row of the panel into
// registers and subtracts its products with the earlier columns. Then every thread factors the
// panel's top square for itself, which saves a barrier for each column, and solves for its rows.
//
// The rows of a panel's height are stored equally long, and one packet longer than they need be.
// That puts neighbouring rows on different banks, and has room for the diagonal's reciprocals. The
// matrix is padded with the identity to whole panels.

#pragma once
#include "include/moves.cuh"
#include "cholesky/thread.cuh"
#include "include/divisor.cuh"

namespace cholesky {

// A kernel's last arguments.
struct Sizes {
  Index count, n, groups, bytes;  // A block has `groups` groups, with `bytes` of workspace each.
};

template <int THREADS, int PANEL> struct Triangle : Group<THREADS> {
  static_assert(PANEL % PACKET == 0);
  using Threads = Group<THREADS>;
  Scalar *data;
  int n, order, rank;

  DEVICE explicit Triangle(const Sizes &sizes)
      : data(&Threads::template workspace<Scalar>(sizes.bytes)), n(sizes.n),
        order((n + PANEL - 1) / PANEL * PANEL), rank(Threads::thread_rank()) {}

  DEVICE Scalar *row(unsigned i) const {
    const unsigned top = i / PANEL * PANEL;
    return data + (top + PANEL) * (i - top / 2) + i * PACKET;
  }
  static DEVICE int pitch(int top) { return top + PANEL + PACKET; }
  DEVICE Scalar &reciprocal(unsigned i) const { return row(i)[i / PANEL * PANEL + PANEL]; }
  DEVICE Scalar *end() const { return row(order); }

  // Calls work(matrix, is_present) for this group's jobs. One past the end repeats the last.
  template <class Work> DEVICE void run(Index count, Index groups, Work work) const {
    Threads::each_job(count, groups, [&](Index job) {
      INLINED work(smaller(job, count - 1), Threads::has_job(job, count));
      Threads::sync();
    });
  }

  // Starts to copy the triangle. Packets may bring along a few entries above the diagonal.
  DEVICE void load(const Batch<const Scalar> &a, Index matrix) const {
    const Scalar *corner = &a(matrix);
    if (has_packets(a, n)) {
      walk<Threads, PACKET>(n, n, [&](int i, int j) {
        Scalar *from = const_cast<Scalar *>(corner + i * a.row_stride + j);
        start_copy(packet(row(i) + j), packet(from), j <= i);
      });
    } else {
      each_entry<Threads>(a, n, n, [&](int i, int j) {
        start_copy(row(i)[j], corner[i * a.row_stride + j * a.column_stride], j <= i);
      });
    }
    ROLLED(i, n, order) Threads::each(order, [&](int j) { row(i)[j] = Real(i == j); });
  }

  DEVICE void finish_loads() const { finish_copies(), Threads::sync(); }

  // With `clear`, the entries above the diagonal are written too.
  DEVICE void store(const Batch<Scalar> &c, Index matrix, bool clear, bool failed) const {
    Scalar *corner = &c(matrix);
    // As a variable, this would lie on AMD's stack in complex128.
    const auto above = [&] { return failed ? not_a_number() : Scalar(0); };
    if (clear && has_packets(c, n)) {
      walk<Threads, PACKET>(n, n, [&](int i, int j) {
        Packet x = packet(row(i) + (j <= i ? j : 0));
        UNROLLED(e, 0, PACKET) x.at[e] = failed || j + e > i ? above() : x.at[e];
        packet(corner + i * c.row_stride + j) = x;
      });
    } else {
      each_entry<Threads>(c, n, n, [&](int i, int j) {
        if (clear || j <= i)
          corner[i * c.row_stride + j * c.column_stride] = failed || j > i ? above() : row(i)[j];
      });
    }
  }

  // The square on the diagonal from row `top` on. What lies above the diagonal is arbitrary.
  DEVICE void read_square(int top, Scalar (&square)[PANEL][PANEL]) const {
    Scalar *corner = row(top) + top;
    UNROLLED(i, 0, PANEL) UNROLL for (int j = 0; j <= i; j += PACKET) {
      const Packet x = packet(corner + i * pitch(top) + j);
      UNROLLED(e, 0, PACKET) square[i][j + e] = x.at[e];
    }
  }

  DEVICE void factor() const {
    NO_UNROLL for (int top = 0; top < order; top += PANEL) {
      if (top > 0) {
        NO_UNROLL for (int i = top + rank; i < order; i += THREADS) update_row(i, top);
        Threads::sync();
      }
      Scalar square[PANEL][PANEL] = {};
      Real reciprocals[PANEL];
      const int first = top + PANEL + rank;
      if (rank < Threads::WIDTH || first - rank % Threads::WIDTH < order) {
        read_square(top, square);
        cholesky::factor(square, reciprocals);
        NO_UNROLL for (int i = first; i < order; i += THREADS) {
          Scalar x[PANEL];
          read_share<1>(&packet(row(i) + top), x);
          UNROLLED(c, 0, PANEL) x[c] = conj(x[c]);
          forward(square, reciprocals, x);
          UNROLLED(c, 0, PANEL) x[c] = conj(x[c]);
          write_share<1>(&packet(row(i) + top), x);
        }
      }
      Threads::sync();
      if (rank == 0) write_square(top, square, reciprocals);  // No later panel reads it.
    }
    Threads::sync();
  }

  // In place of factor(), for a triangle that is the factor.
  DEVICE void invert_diagonal() const {
    Threads::each(order, [&](int i) {
      reciprocal(i) = Divisor(row(i)[i]).quotient(Scalar(1));
    });
    Threads::sync();
  }

  // NaN or Inf in the matrix reaches a pivot, so only one that has failed is read again.
  DEVICE int failure_code(const Batch<const Scalar> &a, Index matrix) const {
    const bool failed = is_nan(row(n - 1)[n - 1]);
    if (LIKELY(!any_lane(failed))) return 0;
    bool has_nan = false;
    each_entry<Threads>(a, failed ? n : 0, failed ? n : 0, [&](int i, int j) {
      if (j <= i) has_nan |= !is_finite(i == j ? real(a(matrix, i, j)) : a(matrix, i, j));
    });
    int code = 0;
    NO_UNROLL for (int k = n - 1; k >= 0; --k) code = is_nan(row(k)[k]) ? k + 1 : code;
    return Threads::any(has_nan) ? NOT_FINITE : code;
  }

 private:
  DEVICE void update_row(int i, int top) const {
    Scalar *own = row(i), *others = row(top), x[PANEL];
    read_share<1>(&packet(own + top), x);
    NO_UNROLL for (int first = 0; first < top; first += PANEL)
      UNROLL for (int k = first; k < first + PANEL; k += PACKET) {
        const Packet left = packet(own + k);
        UNROLLED(c, 0, PANEL) {
          const Packet right = packet(others + c * pitch(top) + k);
          UNROLLED(e, 0, PACKET) x[c] = mul_add(-left.at[e], conj(right.at[e]), x[c]);
        }
      }
    write_share<1>(&packet(own + top), x);
  }

  DEVICE void write_square(int top, const Scalar (&square)[PANEL][PANEL],
                           const Real (&reciprocals)[PANEL]) const {
    Scalar *corner = row(top) + top;
    UNROLLED(i, 0, PANEL) {
      UNROLL for (int j = 0; j <= i; j += PACKET) {
        Packet x;
        UNROLLED(e, 0, PACKET) x.at[e] = square[i][j + e];
        packet(corner + i * pitch(top) + j) = x;
      }
      corner[i * pitch(top) + PANEL] = reciprocals[i];
    }
  }
};

}  // namespace cholesky
