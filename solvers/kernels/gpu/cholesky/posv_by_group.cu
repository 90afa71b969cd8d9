// Solves positive definite systems whose triangle fits in shared memory. A group of THREADS threads
// takes some columns of one system, `span` at a time; see triangle.cuh and substitution.cuh.
//
// If IS_FACTORED, the matrix is its Cholesky factor already, and nothing is checked. Unless
// IS_WHOLE, only the forward substitution is done.

#include "cholesky/substitution.cuh"

using namespace cholesky;

struct Arguments {
  Operands<IS_FACTORED> of;
  Index conjugate, nrhs, span, passes, parts;  // A matrix has `parts` jobs of `passes` spans each.
  Sizes sizes;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) posv_by_group(const Arguments args) {
  const Triangle<THREADS, PANEL> l(args.sizes);
  const Sides<THREADS, PANEL> sides{l};
  const bool conjugates = IS_COMPLEX && args.conjugate;
  l.run(args.sizes.count * args.parts, args.sizes.groups, [&](Index job, bool is_present) {
    const Index matrix = args.parts == 1 ? job : job / args.parts;
    Index first = (job - matrix * args.parts) * args.passes * args.span;
    int code = 0;
    l.load(args.of.a, matrix);
    NO_UNROLL for (Index pass = 0; pass < args.passes; ++pass, first += args.span) {
      const int width = is_present ? larger<Index>(smaller(args.nrhs - first, args.span), 0) : 0;
      sides.load(args.of.b, matrix, first, width);
      l.finish_loads();
      if (pass == 0) {
        IS_FACTORED ? l.invert_diagonal() : l.factor();
        if (!IS_FACTORED) code = l.failure_code(args.of.a, matrix);
        if (is_present && first == 0 && l.rank == 0) args.of.report(matrix, code);
      }
      if (conjugates) sides.conjugate(width);
      sides.substitute<true>(0, width, args.span, l.order);
      if (IS_WHOLE) sides.substitute<false>(0, width, args.span, l.order);
      if (conjugates) sides.conjugate(width);
      sides.store(args.of.x, matrix, first, width, code != 0);
      l.sync();
    }
  });
}
