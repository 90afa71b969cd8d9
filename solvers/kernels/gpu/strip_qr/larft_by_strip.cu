// Makes block reflectors of LAPACK's packed ones. A cluster holds one panel in its registers, and
// shared memory is that of block_reflector.cuh.

#include "include/lookahead.cuh"
#include "strip_qr/block_reflector.cuh"

using namespace strip_qr;
using Held = Strip<PART, CLUSTER, WAVES, TILES>;
using Stored = Held::Stored;

struct Arguments {
  Batch<const Stored> h, tau;
  Batch<Stored> packed;
  Index count, rows, steps, panels;
};

KERNEL(32 * WAVES, LEAST_BLOCKS) IN_CLUSTERS_OF(CLUSTER) larft_by_strip(const Arguments args) {
  BlockReflectors<Held> reflectors;
  Cluster<CLUSTER>::each_job(args.count * args.panels, [&](Index job) {
    const StripJob at(job, args.count, args.panels);
    const int matrix = at.matrix, panel = at.number;
    const int left = WIDTH * panel, steps = smaller<int>(args.steps - left, WIDTH);
    const Panels<Stored> panels(args.packed, matrix, args.rows);
    if (const int j = threadIdx.x; j < WIDTH)
      reflectors.shared.tau[j] = j < steps ? args.tau(matrix, left + j).value() : 0;
    Held v(left, args.rows);
    v.load(leaf_of(args.h, matrix, 1, 0), args.rows, left, args.steps);
    pack_reflectors(v, reflectors, panels, panel, steps);
    v.unpack(reflectors.own_tile(0));
    reflectors.form_triangle(v, panels.triangle(panel));
  });
}
