// Householder QR of a strip in registers, whose first row is that of its diagonal.
//
// A step needs one exchange between the waves, for the products of the pivot column's tail with
// itself and with all the later columns. They give the reflector, and its weight in each column.

#pragma once
#include "include/reflector.cuh"
#include "include/vector.cuh"
#include "strip_qr/block_reflector.cuh"

namespace strip_qr {

template <class Strip> struct PanelFactorisation {
  static constexpr int BLOCKS = Strip::BLOCKS, WAVES = Strip::WAVES, TILES = Strip::TILES;
  static constexpr bool IS_WIDENED = sizeof(typename Strip::Stored) < sizeof(Scalar);
  // A tail within these squares cannot make a product with another column underflow.
  static constexpr Real LEAST = IS_WIDENED ? 0x1p-300 : 0x1p-80;
  // And below this, a column's weight cannot overflow when it takes on the tail's scale.
  static constexpr Real MOST = 0x1p700;

  // What a lane knows of one column: a sum over the rows, and the entry in the pivot's row.
  struct alignas(16) Column {
    Scalar sum, top;
  };
  struct Shared {
    Scalar sums[WAVES][32], tops[32];
    Column inbox[BLOCKS][32];
  };
  static_assert(2 * sizeof(Shared) <= WAVES * PAIRS * sizeof(Pair));

  Strip &strip;
  BlockReflectors<Strip> &reflectors;
  const int top;
  const unsigned lane = pinned_lane_id();
  const int rank = shuffle(Cluster<BLOCKS>::block_rank(), 0), first_row = strip.row(0, 0) - top;
  int parity = 0;

  DEVICE int lane_g() const { return lane / 4; }
  DEVICE int lane_t() const { return lane % 4; }

  // The later columns are multiplied by Q^H. Tau is left in shared memory.
  DEVICE void factor(int steps) {
    if (threadIdx.x < WIDTH) reflectors.shared.tau[threadIdx.x] = 0;
    Cluster<BLOCKS>::sync();
    factor_group<0>(steps);
    Cluster<BLOCKS>::sync();
  }

  // The lane in which reduce_scatter leaves column g of group c.
  static DEVICE int lane_of(int c, int g) { return 4 * g + (GROUPS == 4 ? c / 2 + c % 2 * 2 : c); }
  DEVICE int lane_column() const {
    return 8 * (GROUPS == 4 ? lane_t() / 2 + lane_t() % 2 * 2 : lane_t() % 2) + lane_g();
  }
  // How far below row j this lane's row of the first tile is.
  DEVICE int below(int j, int e) const { return first_row + 4 * e - j; }

  // Calls visit(i, e) for the lane's rows. The later half of the tiles is often past the end.
  template <class Visit> DEVICE void each_row(Visit visit) const {
    constexpr int HALF = TILES > 4 ? TILES / 2 : TILES;
    UNROLLED(i, 0, HALF) UNROLLED(e, 0, 2) INLINED visit(i, e);
    if (HALF < TILES && strip.reaches(HALF))
      UNROLLED(i, HALF, TILES) UNROLLED(e, 0, 2) INLINED visit(i, e);
  }

  DEVICE Column exchange(Scalar (&sums)[GROUPS], int j) {
    Shared &shared = reinterpret_cast<Shared *>(reflectors.shared.partials)[parity ^= 1];
    const int own = lane_of(lane_column() / 8, lane_g());
    if (below(j, 0) == 0 || below(j, 1) == 0)
      UNROLLED(c, 0, GROUPS)
        shared.tops[lane_of(c, lane_g())] = j & 4 ? strip.at[0][c][1] : strip.at[0][c][0];
    reduce_scatter<GROUPS, 1, 4>(sums, lane);
    shared.sums[reflectors.wave][lane] = sums[0];
    sync_block();
    const auto of_block = [&] {
      return Column{tree_sum<WAVES>([&](int i) { return shared.sums[i][lane]; }), shared.tops[own]};
    };
    if constexpr (BLOCKS == 1) return of_block();
    NO_UNROLL for (int block = reflectors.wave; block < BLOCKS; block += WAVES)
      reflectors.mailbox.send(block, shared.inbox[rank][lane], of_block());
    reflectors.mailbox.receive(sizeof shared.inbox);
    const Scalar sum = tree_sum<BLOCKS>([&](int i) { return shared.inbox[i][lane].sum; });
    return {sum, shared.inbox[unsigned(top + j) / 8 % BLOCKS][lane].top};
  }

  template <int C> DEVICE void factor_group(int steps) {
    Scalar scale = 1;  // that makes a reflector of this lane's tail
    ROLLED(g, 0, smaller(steps - 8 * C, 8)) step<C>(g, scale);
    each_row([&](int i, int e) {
      if (i > 0 || below(strip.column(C), e) > 0) strip.at[i][C][e] *= scale;
    });
    if constexpr (C + 1 < GROUPS) factor_group<C + 1>(steps);
  }

  using Tail = Scalar[TILES][2];

  // Gives all lanes the tail of column g in group C, and finds its products.
  template <int C> DEVICE Column multiply_tail(int g, Tail &x) {
    const int j = 8 * C + g;
    Scalar sums[GROUPS] = {};
    each_row([&](int i, int e) {
      x[i][e] = shuffle(strip.at[i][C][e], 4 * g + lane_t());
      if (i == 0 && below(j, e) <= 0) x[i][e] = 0;
      UNROLLED(c, C, GROUPS) sums[c] = mul_add(conj(x[i][e]), strip.at[i][c][e], sums[c]);
    });
    return exchange(sums, j);
  }

  // The slow path, for a tail that is zero or out of range. It is scaled by its 1-norm, and x comes
  // within a `factor` near 1 of the reflector's own tail, or is zero if that is not finite. Only
  // powers of two differ from the fast path, so no column's digits depend on a later one.
  template <int C>
  DEVICE Reflector by_scaling(int g, Scalar alpha, Tail &x, Column &column, Scalar &factor) {
    const int j = 8 * C + g;
    Scalar sums[GROUPS] = {};
    each_row([&](int i, int e) { sums[C] += abs1(x[i][e]); });
    const Real size = shuffle(real(exchange(sums, j).sum), lane_of(C, g));
    const int exponent = exponent_of(larger(magnitude(size), magnitude(alpha)));
    const Real down = lane_g() == g ? power_of_two(-exponent) : 1;
    each_row([&](int i, int e) { strip.at[i][C][e] *= i > 0 || below(j, e) > 0 ? down : 1; });
    column = multiply_tail<C>(g, x);
    const Real squares = shuffle(real(column.sum), lane_of(C, g));
    const Reflector h = make_reflector(alpha, squares, size != 0, exponent);
    const bool is_sound = is_finite(squares) & is_finite(h.scale);
    const int part = smaller(exponent_of(magnitude(h.scale)), 64) + 1;
    factor = is_sound ? h.scale * power_of_two(-part) : 0;
    each_row([&](int i, int e) { x[i][e] = is_sound ? x[i][e] * power_of_two(part) : 0; });
    return h;
  }

  template <int C> DEVICE void step(int g, Scalar &scale) {
    const int j = 8 * C + g;
    Tail x;
    Column column = multiply_tail<C>(g, x);
    const Scalar alpha = shuffle(column.top, lane_of(C, g));
    const Real squares = shuffle(real(column.sum), lane_of(C, g));
    const bool is_moderate = larger(magnitude(column.sum), magnitude(column.top)) < magnitude(MOST);
    const bool is_plain = (squares > LEAST) & (squares + abs_squared(alpha) < 1 / LEAST);
    Reflector h = make_reflector(alpha, squares);
    Scalar factor = h.scale;  // that x still lacks
    const bool is_rare = any_lane(!is_plain | (!is_moderate & (lane_column() > j)));
    if (!LIKELY(!is_rare)) h = by_scaling<C>(g, alpha, x, column, factor);

    const Scalar weight = conj(h.tau) * mul_add(conj(h.scale), column.sum, column.top);
    Scalar weights[GROUPS], scaled[GROUPS];
    UNROLLED(c, C, GROUPS) {
      weights[c] = shuffle(lane_column() > j ? -weight : 0, lane_of(c, lane_g()));
      scaled[c] = weights[c] * factor;
    }
    each_row([&](int i, int e) {
      const Scalar v = i > 0 ? x[i][e] : below(j, e) == 0 ? 1 : x[i][e] * factor;
      UNROLLED(c, C, GROUPS)
        strip.at[i][c][e] = mul_add(v, i > 0 ? scaled[c] : weights[c], strip.at[i][c][e]);
    });
    if (lane_g() == g) scale = h.scale;
    UNROLLED(e, 0, 2) if (lane_g() == g && below(j, e) == 0) strip.at[0][C][e] = h.beta;
    if ((reflectors.wave | lane) == 0) reflectors.shared.tau[j] = h.tau;
  }
};

}  // namespace strip_qr
