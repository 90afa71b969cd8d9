// Right-hand sides in shared memory, and substitution with a Triangle.
//
// Each column is split across as many threads as the group can spare. All of them solve for a
// panel's unknowns, and each then takes those out of some of the other equations.

#pragma once
#include "cholesky/triangle.cuh"

namespace cholesky {

// Solves with the square on the diagonal from row `top` on, or with its adjoint.
template <bool FORWARD, int THREADS, int PANEL>
DEVICE void solve_square(const Triangle<THREADS, PANEL> &l, int top, Scalar (&x)[PANEL]) {
  Scalar square[PANEL][PANEL], reciprocals[PANEL];
  l.read_square(top, square);
  UNROLLED(k, 0, PANEL) reciprocals[k] = l.row(top)[k * l.pitch(top) + top + PANEL];
  FORWARD ? forward(square, reciprocals, x) : backward(square, reciprocals, x);
}

// Solves with the leading `height` rows of L, or of L^H, for a column that one thread has to
// itself. Left-looking, it writes each unknown once and needs no barrier.
template <bool FORWARD, int THREADS, int PANEL>
DEVICE void substitute_alone(const Triangle<THREADS, PANEL> &l, Scalar *x, int height) {
  NO_UNROLL for (int done = 0; done < height; done += PANEL) {
    const int top = FORWARD ? done : height - PANEL - done;
    Scalar rest[PANEL], known[PANEL], factors[PANEL];
    read_share<1>(&packet(x + top), rest);
    NO_UNROLL for (int other = FORWARD ? 0 : top + PANEL, end = other + done; other < end;
                   other += PANEL) {
      Scalar *corner = FORWARD ? l.row(top) + other : l.row(other) + top;
      read_share<1>(&packet(x + other), known);
      UNROLLED(i, 0, PANEL) {
        read_share<1>(&packet(corner + i * l.pitch(FORWARD ? top : other)), factors);
        UNROLLED(j, 0, PANEL) {
          if (FORWARD) rest[i] = mul_add(-factors[j], known[j], rest[i]);
          else rest[j] = mul_add(-conj(factors[j]), known[i], rest[j]);
        }
      }
    }
    solve_square<FORWARD>(l, top, rest);
    write_share<1>(&packet(x + top), rest);
  }
}

template <int THREADS, int PANEL> struct Sides {
  using Threads = Group<THREADS>;
  const Triangle<THREADS, PANEL> &l;

  // The columns follow the triangle, and are one packet longer than they need be.
  DEVICE Scalar *column(int j) const { return l.end() + j * (l.order + PACKET); }

  // Starts to copy `width` columns, from `first` on.
  DEVICE void load(const Batch<const Scalar> &b, Index matrix, Index first, int width) const {
    Scalar *corner = const_cast<Scalar *>(&b(matrix, 0, first));
    if (has_packets(transposed(b), l.n)) {
      walk<Threads, PACKET>(width, l.n, [&](int j, int i) {
        start_copy(packet(column(j) + i), packet(corner + j * b.column_stride + i));
      });
    } else {
      each_entry<Threads>(b, l.n, width, [&](int i, int j) {
        start_copy(column(j)[i], corner[i * b.row_stride + j * b.column_stride]);
      });
    }
    ROLLED(i, l.n, l.order) Threads::each(width, [&](int j) { column(j)[i] = 0; });
  }

  DEVICE void store(const Batch<Scalar> &x, Index matrix, Index first, int width,
                    bool failed) const {
    Scalar *corner = &x(matrix, 0, first);
    if (!failed && has_packets(transposed(x), l.n)) {
      walk<Threads, PACKET>(width, l.n, [&](int j, int i) {
        packet(corner + j * x.column_stride + i) = packet(column(j) + i);
      });
    } else {
      each_entry<Threads>(x, l.n, width, [&](int i, int j) {
        corner[i * x.row_stride + j * x.column_stride] = failed ? not_a_number() : column(j)[i];
      });
    }
  }

  // conj(A) x = b is A conj(x) = conj(b), so the columns are conjugated in place of the matrix.
  DEVICE void conjugate(int width) const {
    walk<Threads, 1>(width, l.n, [&](int j, int i) { column(j)[i] = conj(column(j)[i]); });
    Threads::sync();
  }

  // Solves with L or with L^H, for the `width` columns from `first` on. `span` is a power of two,
  // from `width` to THREADS. Going backward, the rows from `height` on must be zero.
  template <bool FORWARD> DEVICE void substitute(int first, int width, int span, int height) const {
    const int part = unsigned(l.rank) / span, turn = THREADS / span * PACKET;
    const bool is_spare = (THREADS & (THREADS - 1)) != 0 && part >= THREADS / span;
    const bool has_column = !is_spare && (l.rank & (span - 1)) < width;
    Scalar *x = column(first + (l.rank & (span - 1)));
    NO_UNROLL for (int done = 0; done < height; done += PANEL) {
      const int top = FORWARD ? done : height - PANEL - done;
      const int begin = (FORWARD ? top + PANEL : 0) + part * PACKET, end = FORWARD ? height : top;
      Scalar known[PANEL];
      if (has_column && (part == 0 || begin < end)) {
        read_share<1>(&packet(x + top), known);
        solve_square<FORWARD>(l, top, known);
        NO_UNROLL for (int i = begin; i < end; i += turn) eliminate<FORWARD>(x, i, top, known);
      }
      Threads::sync();
      if (has_column && part == 0) write_share<1>(&packet(x + top), known);  // No step reads them.
    }
    Threads::sync();
  }

 private:
  // From the packet of equations at row i.
  template <bool FORWARD>
  DEVICE void eliminate(Scalar *x, int i, int top, const Scalar (&known)[PANEL]) const {
    Packet rest = packet(x + i);
    if constexpr (FORWARD) {
      UNROLLED(e, 0, PACKET) {
        Scalar factors[PANEL];
        read_share<1>(&packet(l.row(i) + e * l.pitch(i / PANEL * PANEL) + top), factors);
        UNROLLED(k, 0, PANEL) rest.at[e] = mul_add(-factors[k], known[k], rest.at[e]);
      }
    } else {
      UNROLLED(k, 0, PANEL) {
        const Packet factors = packet(l.row(top) + k * l.pitch(top) + i);
        UNROLLED(e, 0, PACKET) rest.at[e] = mul_add(-conj(factors.at[e]), known[k], rest.at[e]);
      }
    }
    packet(x + i) = rest;
  }
};

}  // namespace cholesky
