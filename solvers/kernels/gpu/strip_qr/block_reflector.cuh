// Block reflectors I - V T V^H, as in LAPACK's xLARFB and xLARFT, on a strip in registers.
//
// Each wave keeps the tiles of V that match its own in shared memory, and fetches the next panel's
// as soon as it has done with them, 16 reflectors at a time. The strip is a factor of V^H C just as
// it lies. The waves' parts of that are summed in a fixed order, so every block has the same bits.

#pragma once
#include "include/tile.cuh"
#include "strip_qr/strip.cuh"

namespace strip_qr {

// One matrix's reflectors. Each panel has a packed strip V, with its zeros and ones, and then its
// triangle T by columns.
template <class Stored> struct Panels {
  Stored *first;
  Index stride;
  int rows;

  DEVICE Panels(const Batch<Stored> &packed, Index matrix, int rows)
      : first(&packed(matrix)), stride(packed.row_stride), rows(rows) {}

  DEVICE Stored *tile(int panel, int i) const { return first + panel * stride + i * TILE_SIZE; }
  DEVICE Stored *triangle(int panel) const { return tile(panel, (rows + 7) / 8); }
};

// V^H times a strip lies as the lanes have it: a pair for each group of reflectors and of columns.
using Pair = AlignedArray<Scalar, 2>;
constexpr int PAIRS = WIDTH * WIDTH / 2;
DEVICE int product_place(unsigned reflector, unsigned column) {
  return (reflector / 8 * GROUPS + column / 8) * 64 + reflector % 8 * 8 + column % 8;
}

template <class Strip> struct BlockReflectors {
  using Stored = typename Strip::Stored;
  using StoredPair = typename Strip::StoredPair;
  using OwnPairs = typename Strip::OwnPairs;
  static constexpr int BLOCKS = Strip::BLOCKS, WAVES = Strip::WAVES, TILES = Strip::TILES;
  static constexpr int THREADS = 32 * WAVES, SHARE = (PAIRS + BLOCKS - 1) / BLOCKS;

  struct alignas(16) Shared {
    Stored v[WAVES][TILES][TILE_SIZE];
    Pair partials[WAVES][PAIRS];  // The factorisation of a panel borrows these.
    Pair weights[GROUPS][GROUPS / 2][2][32];  // -T V^H C or -T^H V^H C, in pairs as a tile has them
    Scalar tau[WIDTH];
    Arrivals arrivals[2];
    Pair total[PAIRS], inbox[BLOCKS][SHARE];  // These exist only in a cluster of several.
  };

  Shared &shared = *pinned_shared_memory<Shared>();
  const int wave = uniform_wave_id();
  Mailbox<BLOCKS> mailbox{shared.arrivals};

  DEVICE Stored *own_tile(int i) const { return shared.v[wave][i]; }
  DEVICE Pair *total() const { return BLOCKS > 1 ? shared.total : shared.partials[0]; }

  // Fetches 16 reflectors of a panel, a tile at a time.
  struct Fetcher {
    using Bytes = AlignedArray<int, 4>;
    static constexpr int LENGTH = TILE_SIZE * sizeof(Stored) / sizeof(Bytes);
    unsigned wanted;
    Bytes *to, *from;

    DEVICE void operator()(int i) const {
      if (wanted >> i & 1)
        UNROLL for (int k = 0; k < LENGTH * 2 / GROUPS; k += 32)
          start_streaming(to[i * LENGTH + k], from[i * Strip::SPREAD * LENGTH + k]);
    }
  };
  DEVICE Fetcher fetcher(const Strip &strip, const Panels<Stored> &panels, int panel, int j,
                         bool wanted) const {
    const auto own = [&](Stored *tile) {
      return reinterpret_cast<typename Fetcher::Bytes *>(tile + 64 * j) + opaque(LANE_ID);
    };
    const unsigned tiles = wanted ? strip.tiles_from(WIDTH * panel) : 0;
    return {tiles, own(own_tile(0)), own(panels.tile(panel, strip.tile(0)))};
  }

  // This comes before `apply`, with its first panel.
  DEVICE void prefetch(const Strip &strip, const Panels<Stored> &panels, int panel,
                       bool wanted) const {
    NO_UNROLL for (int j = 0; j < GROUPS; j += 2) {
      const Fetcher fetch = fetcher(strip, panels, panel, j, wanted);
      UNROLLED(i, 0, TILES) fetch(i);
      close_copies();
    }
  }

  // Applies `count` panels: upwards from `panel` as their adjoints, or else downwards.
  DEVICE void apply(Strip &strip, const Panels<Stored> &panels, int panel, int count,
                    bool adjoint) {
    const int step = adjoint ? 1 : -1;
    NO_UNROLL for (; count > 0; --count, panel += step) {
      project(strip, WIDTH * panel);
      Stored triangle[GROUPS][2];
      load_triangle(panels.triangle(panel), adjoint, triangle);
      add_partials();
      weigh(triangle, adjoint);
      NO_UNROLL for (int j = 0; j < GROUPS; j += 2)
        subtract(strip, WIDTH * panel, j, fetcher(strip, panels, panel + step, j, count > 1));
    }
  }

  // Finds T from tau and V, which is both in the strip and in the waves' tiles. Its rows do not
  // depend on each other, so a wave takes 8, and four lanes take every fourth entry of one.
  DEVICE void form_triangle(const Strip &v, Stored *triangle) {
    project(v, 0);
    add_partials();
    if (wave < GROUPS && Cluster<BLOCKS>::block_rank() == 0) {
      const int i = 8 * wave + lane_g();
      const Scalar *gram = total()->at + opaque(lane_t());
      Scalar row[WIDTH / 4];
      UNROLLED(j, 0, WIDTH / 4) row[j] = Real(i == 4 * j + lane_t());
      UNROLLED(k, 0, WIDTH) {
        const Scalar entry = shuffle(row[k / 4], k % 4, 4) * shared.tau[k];
        if (lane_t() == k % 4) triangle[k * WIDTH + i] = entry;
        UNROLLED(j, k / 4, WIDTH / 4)
          row[j] = mul_add(-entry, gram[product_place(k, 4 * j)], row[j]);
      }
    }
    sync_block();
  }

 private:
  // Calls use(i, v) for the tiles from `top` on, with a lane's pairs of V, and then done(i). The
  // pairs are read a tile ahead, as the compiler moves nothing past a branch.
  template <class Use, class Done>
  static DEVICE void each_tile(const Strip &strip, int top, const StoredPair *first,
                               const StoredPair *second, Use use, Done done) {
    const unsigned tiles = strip.tiles_from(top);
    StoredPair next[2] = {*first, *second};
    UNROLLED(i, 0, TILES) {
      const StoredPair v[2] = {next[0], next[1]};
      if (const int ahead = (i + 1) * TILE_SIZE / 2; i + 1 < TILES)
        next[0] = first[ahead], next[1] = second[ahead];
      if (tiles >> i & 1) INLINED use(i, v);
      INLINED done(i);
    }
  }

  // This wave's part of V^H times the strip.
  DEVICE void project(const Strip &strip, int top) const {
    NO_UNROLL for (int j = 0; j < GROUPS; j += 2) {
      finish_copies_but<GROUPS / 2 - 1>();
      close_copies();
      sync_wave();
      const OwnPairs own_pair;
      Pair sums[2][GROUPS] = {};
      const auto use = [&](int i, const StoredPair *v) {
        UNROLLED(e, 0, 2) UNROLLED(c, 0, GROUPS)
          add_by_instruction(sums[0][c].at, sums[1][c].at, conj(v[e].at[0].value()),
                             conj(v[e].at[1].value()), strip.at[i][c][e]);
      };
      Stored *const tiles = own_tile(0);
      each_tile(strip, top, &own_pair(tiles, j, 0), &own_pair(tiles, j, 1), use, [](int) {});
      Pair *own = shared.partials[wave] + opaque(j * GROUPS * 32 + LANE_ID);
      UNROLLED(k, 0, 2) UNROLLED(c, 0, GROUPS) own[(k * GROUPS + c) * 32] = sums[k][c];
    }
  }

  template <int COUNT, int STRIDE> static DEVICE Pair sum_of(const Pair *first) {
    Pair sum = *first;
    UNROLLED(i, 1, COUNT) UNROLLED(e, 0, 2) sum.at[e] += Pair(first[i * STRIDE]).at[e];
    return sum;
  }

  // In a cluster, each block adds up a share of the entries, and sends that to all.
  DEVICE void add_partials() {
    const int rank = Cluster<BLOCKS>::block_rank(), own = smaller(SHARE, PAIRS - rank * SHARE);
    sync_block();
    Group<THREADS>::template each<PAIRS>(PAIRS, [&](int i) {
      Pair &place = BLOCKS > 1 ? shared.inbox[rank][i % SHARE] : total()[i];
      mailbox.send(i / SHARE, place, sum_of<WAVES, PAIRS>(&shared.partials[0][i]));
    });
    mailbox.receive(BLOCKS * own * sizeof(Pair));
    if constexpr (BLOCKS > 1) {
      Group<THREADS>::each(own, [&](int i) {
        const Pair sum = sum_of<BLOCKS, SHARE>(&shared.inbox[0][i]);
        UNROLLED(block, 0, BLOCKS) mailbox.send(block, total()[rank * SHARE + i], sum);
      });
      mailbox.receive(sizeof shared.total);
    }
  }

  // Wave j finds the weights of the reflectors' group j. Its lanes get those of reflectors t and
  // t + 4, which is how the last product takes them.
  DEVICE void load_triangle(const Stored *triangle, bool adjoint, Stored (*to)[2]) const {
    const int n = wave % GROUPS * 8 + lane_g() / 2 + lane_g() % 2 * 4, step = adjoint ? 1 : WIDTH;
    triangle += opaque(n * (WIDTH + 1 - step) + lane_t() * step);
    UNROLLED(j, 0, GROUPS) UNROLLED(e, 0, 2) to[j][e] = triangle[(8 * j + 4 * e) * step];
  }
  DEVICE void weigh(const Stored (*triangle)[2], bool adjoint) const {
    if (wave < GROUPS) {
      const Scalar *own = total()->at + opaque(product_place(lane_t(), lane_g()));
      Scalar weights[GROUPS][2] = {};
      UNROLLED(j, 0, GROUPS) Strip::each_pair([&](int c, int e) {
        const auto w = [&](int c) { return own[product_place(8 * j + 4 * e, 8 * c)]; };
        add_by_instruction(weights[c], weights[c + 1], w(c), w(c + 1),
                           -conj_if(adjoint, triangle[j][e].value()));
      });
      Strip::each_pair([&](int c, int e) {
        shared.weights[wave][c / 2][e][LANE_ID] = {{weights[c][e], weights[c + 1][e]}};
      });
    }
    sync_block();
  }

  // For the reflectors' groups j and j + 1.
  DEVICE void subtract(Strip &strip, int top, int j, Fetcher fetch) const {
    const StoredPair *pairs = &aligned<2>(own_tile(0) + 64 * j) + packed_place(lane_g(), lane_t());
    Pair w[2][GROUPS / 2][2];
    UNROLLED(k, 0, 2) UNROLLED(c, 0, GROUPS / 2) UNROLLED(e, 0, 2)
      w[k][c][e] = shared.weights[j + k][c][e][LANE_ID];
    const auto use = [&](int i, const StoredPair *v) {
      UNROLLED(e, 0, 2) UNROLLED(k, 0, 2) UNROLL for (int c = 0; c < GROUPS; c += 2) {
        const Scalar *left = w[k][c / 2][e].at, right = v[e].at[k].value();
        add_by_instruction(strip.at[i][c], strip.at[i][c + 1], left[0], left[1], right);
      }
    };
    each_tile(strip, top, pairs, pairs + 32, use, [&](int i) { sync_wave(), fetch(i); });
    close_copies();
  }
};

// Packs the reflectors that lie below the diagonal of a strip's first columns, in the panel's place
// and in the waves' tiles. The strip starts at that diagonal, and stays as it is.
template <class Strip>
DEVICE void pack_reflectors(const Strip &strip, const BlockReflectors<Strip> &reflectors,
                            const Panels<typename Strip::Stored> &panels, int panel, int steps) {
  const typename Strip::OwnPairs own_pair;
  UNROLLED(i, 0, Strip::TILES)
    if (strip.reaches(i))
      Strip::each_pair([&](int c, int e) {
        typename Strip::StoredPair pair;
        UNROLLED(k, 0, 2) {
          const int column = strip.column(c + k), below = strip.row(i, e) - WIDTH * panel - column;
          const Scalar entry = i > 0 || below > 0 ? strip.at[i][c + k][e] : Real(below == 0);
          pair.at[k] = column < steps ? entry : 0;
        }
        own_pair(reflectors.own_tile(i), c, e) = pair;
        own_pair(panels.tile(panel, strip.tile(i)), c, e) = pair;
      });
}

}  // namespace strip_qr
