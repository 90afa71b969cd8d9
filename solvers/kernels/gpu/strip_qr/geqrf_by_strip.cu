// One turn of a blocked QR; see lookahead.cuh. A cluster holds a strip in its registers, applies
// the panels that it has missed, and may then factor it. A strip that has more panels to meet
// waits where its own reflectors will lie. Shared memory is that of block_reflector.cuh.

#include "include/lookahead.cuh"
#include "strip_qr/panel.cuh"

using namespace strip_qr;
using Held = Strip<PART, CLUSTER, WAVES, TILES>;
using Stored = Held::Stored;

struct Arguments {
  Batch<const Stored> a;
  Batch<const int> shifts;  // the exponents by which to scale the columns meanwhile; may be absent
  Batch<Stored> packed, h;
  Batch<Stored> tau;  // If it is absent, h is R, with zeros below the diagonal.
  Index count, leaves, rows, cols, steps, h_rows;
  Lookahead order;
};

KERNEL(32 * WAVES, LEAST_BLOCKS) IN_CLUSTERS_OF(CLUSTER) geqrf_by_strip(const Arguments args) {
  BlockReflectors<Held> reflectors;
  const int rows = args.rows, turn = args.order.turn;
  Cluster<CLUSTER>::each_job(args.count * args.order.visits, [&](Index job) {
    const StripJob at(job, args.count, args.order.visits);
    const int matrix = at.matrix, visit = at.number;
    const int own = args.order.strip(visit), first = args.order.first_panel(own);
    const Index left = Index(own) * WIDTH;
    const Panels<Stored> panels(args.packed, matrix, rows);
    Held strip(WIDTH * first, rows);
    const auto shifts = leaf_of(args.shifts, matrix, args.leaves, 0);
    const int own_shift =
        args.shifts ? shifts(0, 0, smaller(left + LANE_ID % WIDTH, args.cols - 1)) : 0;
    const auto shift = [&](int c) { return shuffle(own_shift, strip.column(c)); };

    reflectors.prefetch(strip, panels, first, first < turn);
    if (first > 0) {
      strip.resume(panels.tile(own, 0));
    } else {
      strip.load(leaf_of(args.a, matrix, args.leaves, rows), rows, left, args.cols);
      if (any_lane(own_shift != 0)) UNROLLED(c, 0, GROUPS) {
        const Real up = power_of_two(shift(c));
        UNROLLED(i, 0, TILES) UNROLLED(e, 0, 2) strip.at[i][c][e] *= up;
      }
    }
    reflectors.apply(strip, panels, first, turn - first, true);

    const auto retire = [&](int bottom) {
      Real down[GROUPS];
      int last_of_r[GROUPS];
      UNROLLED(c, 0, GROUPS) {
        down[c] = power_of_two(-shift(c));
        last_of_r[c] = left + strip.column(c) < args.steps ? left + strip.column(c) : rows;
      }
      const auto h = leaf_of(args.h, matrix, args.leaves, args.h_rows);
      strip.retire(bottom, h, args.h_rows, left, args.cols, [&](Scalar x, int i, int c) {
        return i <= last_of_r[c] ? x * down[c] : args.tau ? x : Scalar(0);
      });
    };
    retire(args.order.is_last() ? rows : WIDTH * turn);
    if (args.order.is_last()) return;
    if (own > turn) return strip.park(panels.tile(own, 0));

    const int steps = smaller<int>(args.steps - left, WIDTH);
    PanelFactorisation<Held>{strip, reflectors, WIDTH * turn}.factor(steps);
    if (args.tau && threadIdx.x < steps && Cluster<CLUSTER>::block_rank() == 0)
      args.tau(matrix, left + threadIdx.x) = reflectors.shared.tau[threadIdx.x];
    pack_reflectors(strip, reflectors, panels, own, steps);
    retire(args.h_rows);
    Held v(WIDTH * turn, rows);
    v.unpack(reflectors.own_tile(0));
    reflectors.form_triangle(v, panels.triangle(own));
  });
}
