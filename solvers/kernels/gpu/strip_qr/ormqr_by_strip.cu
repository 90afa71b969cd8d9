// Multiplies by Q or its adjoint, or forms Q. A cluster holds a strip of the result in its
// registers while all the block reflectors pass. Shared memory is that of block_reflector.cuh.

#include "include/lookahead.cuh"
#include "strip_qr/block_reflector.cuh"

using namespace strip_qr;
using Held = Strip<PART, CLUSTER, WAVES, TILES>;
using Stored = Held::Stored;

struct Arguments {
  Batch<Stored> packed;
  Batch<const Stored> c;  // If it is absent, it is the identity. Below its own rows it is zero.
  Batch<Stored> out;
  Index count, leaves, rows, c_rows, cols, panels, adjoint, conjugate;
};

KERNEL(32 * WAVES, LEAST_BLOCKS) IN_CLUSTERS_OF(CLUSTER) ormqr_by_strip(const Arguments args) {
  BlockReflectors<Held> reflectors;
  const int rows = args.rows, strips = (args.cols + WIDTH - 1) / WIDTH;
  Cluster<CLUSTER>::each_job(args.count * strips, [&](Index job) {
    const StripJob at(job, args.count, strips);
    const int matrix = at.matrix, number = at.number;
    const int own = strips - 1 - number;
    const Index left = Index(own) * WIDTH;
    // Later panels leave a strip of the identity alone.
    const int count = args.c ? args.panels : smaller<int>(args.panels, own + 1);
    const int first = args.adjoint ? 0 : count - 1;
    const Panels<Stored> panels(args.packed, matrix, rows);
    Held strip(0, rows);
    reflectors.prefetch(strip, panels, first, true);
    strip.load(leaf_of(args.c, matrix, args.leaves, args.c_rows), args.c_rows, left, args.cols);
    const int diagonal = left + strip.column(0) - strip.row(0, 0);
    strip.each([&](int i, int c, int e) {
      Scalar &x = strip.at[i][c][e];
      const bool is_one = !args.c & (8 * Held::SPREAD * i + 4 * e - 8 * c == diagonal);
      x = is_one ? 1 : conj_if(args.conjugate, x);
    });
    reflectors.apply(strip, panels, first, count, args.adjoint);
    strip.retire(rows, leaf_of(args.out, matrix, args.leaves, rows), rows, left, args.cols,
                 [&](Scalar x, int, int) { return conj_if(args.conjugate, x); });
  });
}
