// Copies a Hermitian matrix into the tiles of tiles.cuh, with its largest entry brought near 1 if
// it is far from that. One that is not finite becomes zero.
//
// A block owns a matrix of any order, and a wave one tile at a time. Shared memory holds a number
// for each wave.

#include "eigen/blocked/tiles.cuh"
#include "include/range.cuh"

using namespace eigen;

constexpr Real MODERATE = 0x1p10;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> tiles;
  Batch<int> largest;  // the magnitude by which the matrix was scaled
  Index count, n, conjugate;
};

// Calls visit(place in the tiles, entry of a there) for each, reading a's lower triangle alone.
template <class Visit> DEVICE void each_entry(const Arguments &args, Index matrix, Visit visit) {
  constexpr int AHEAD = 8;
  TiledMatrix{&args.tiles(matrix)}.each(args.n, false, [&](StoredTile tile) {
    NO_UNROLL for (int first = LANE_ID; first < TILE * TILE; first += AHEAD * LANES) {
      Scalar x[AHEAD];
      UNROLLED(k, 0, AHEAD) {
        const int e = first + k * LANES, i = tile.top + e / TILE, j = tile.left + e % TILE;
        const int row = larger(i, j), column = smaller(i, j);
        x[k] = row < args.n ? args.a(matrix, row, column) : Scalar(0);
        x[k] = i == j ? real(x[k]) : conj_if((i < j) != bool(args.conjugate), x[k]);
      }
      UNROLLED(k, 0, AHEAD) visit(tile.entries[first + k * LANES], x[k]);
    }
  });
}

KERNEL(BLOCK_THREADS) eigh_load(const Arguments args) {
  GRID_STRIDE(matrix, args.count) {
    int largest = 0;
    each_entry(args, matrix, [&](Scalar &place, Scalar x) {
      place = x, largest = larger(largest, magnitude(x));
    });
    largest = Group<BLOCK_THREADS>::max(largest, shared_memory<int>());
    const bool is_moderate = largest > magnitude(1 / MODERATE) && largest < magnitude(MODERATE);
    if (threadIdx.x == 0) args.largest(matrix) = is_moderate ? magnitude(Real(1)) : largest;
    const Real scale = power_of_two(-exponent_of(largest));
    const bool finite = is_finite_magnitude(largest);
    if (!is_moderate)
      each_entry(args, matrix, [&](Scalar &place, Scalar x) { place = finite ? x * scale : 0; });
    sync_block();
  }
}
