// Inverts positive definite matrices as M M^H, with M = L^-H. Shared memory holds L and M, and a
// group of THREADS threads takes a matrix; see triangle.cuh and substitution.cuh.
//
// Unlike a second substitution, the product stays accurate when it is made exactly Hermitian.

#include "cholesky/substitution.cuh"

using namespace cholesky;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> x;
  Status status;
  Index span;
  Sizes sizes;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) definite_inv_by_group(const Arguments args) {
  using Threads = Group<THREADS>;
  const Triangle<THREADS, PANEL> l(args.sizes);
  const Sides<THREADS, PANEL> m{l};
  const int n = l.n, order = l.order, span = args.span;
  l.run(args.sizes.count, args.sizes.groups, [&](Index matrix, bool is_present) {
    l.load(args.a, matrix);
    walk<Threads, 1>(n, order, [&](int j, int i) { m.column(j)[i] = Real(i == j); });
    l.finish_loads();
    l.factor();
    const int code = l.failure_code(args.a, matrix);
    NO_UNROLL for (int first = 0; first < n; first += span)
      m.substitute<false>(first, smaller(n - first, span), span, smaller(first + span, order));

    // The lower triangle of the product takes the place of L. A thread makes a panel of one row.
    NO_UNROLL for (int left = 0; left < n; left += PANEL)
      NO_UNROLL for (int i = left + l.rank; i < n; i += THREADS) {
        Scalar sums[PANEL] = {}, others[PANEL];
        UNROLL_BY(2) for (int k = i - l.rank % Threads::WIDTH; k < n; ++k) {
          read_share<1>(&packet(m.column(k) + left), others);
          const Scalar own = m.column(k)[i];
          UNROLLED(c, 0, PANEL) sums[c] = mul_add(own, conj(others[c]), sums[c]);
        }
        write_share<1>(&packet(l.row(i) + left), sums);
      }
    l.sync();
    if (!is_present) return;
    each_entry<Threads>(args.x, n, n, [&](int i, int j) {
      const Scalar x = l.row(larger(i, j))[smaller(i, j)];
      args.x(matrix, i, j) = code ? not_a_number() : i == j ? real(x) : conj_if(j > i, x);
    });
    if (l.rank == 0) args.status.report(matrix, code);
  });
}
