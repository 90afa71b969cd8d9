// A strip of WIDTH columns of an LU in the registers of a cluster, and its update by earlier panels.
//
// Bands of WIDTH rows are dealt out to the blocks in turn, and a block's tiles of 16 rows to its
// waves, so that all stay busy as the factorisation moves down. A wave's rows are its *slots*. It
// holds them as one ThreadTile, and has the same rows of the next panel in shared memory.
//
// No pass interchanges rows. A strip lies in memory in the order that the rows had when it was
// last written, and is gathered from there.

#pragma once
#include "include/cluster.cuh"
#include "include/tile.cuh"

namespace lu {

// For the order of the rows after each panel, two tables: the row of the input that is at a
// position, and the position of such a row. They cover the positions from that panel's top on.
struct RowOrders {
  const Batch<int> &tables;
  Index matrix;

  DEVICE int &origin(int panel, int position) const { return tables(matrix, 2 * panel, position); }
  DEVICE int &position(int panel, int origin) const { return tables(matrix, 2 * panel + 1, origin); }
};

template <int ROWS, int BLOCKS> struct HeldStrip {
  static constexpr int WIDTH = sizeof(Scalar) < 16 ? 32 : 16, PITCH = PITCH_OF<WIDTH>;
  static constexpr int SLOTS = 8 * ROWS, LANE_SLOTS = ROWS / 4;
  using Tile = ThreadTile<8, 4, ROWS, WIDTH / 4>;
  // For each of a lane's slots, a row in memory, or -1. Lane l has the slots l, l + 32 and so on.
  using Places = int[LANE_SLOTS];

  struct alignas(16) Shared {
    Scalar u[2][WIDTH][PITCH];  // a panel's rows of the strip, negated once they are solved for
    Scalar triangle[WIDTH][WIDTH];
    Scalar slots[1024 / 32][SLOTS * PITCH];  // only as many exist as the block has waves
  };

  Shared &shared;
  const int top, height;  // the first position that is held, and the matrix's rows
  const int wave = uniform_wave_id(), waves = blockDim.x / 32;
  Tile tile;

  DEVICE Scalar *slots() const { return shared.slots[wave]; }

  DEVICE int position(int slot) const {
    const unsigned row = (slot / 16 * waves + wave) * 16 + slot % 16;
    return top + (row / WIDTH * BLOCKS + Cluster<BLOCKS>::block_rank()) * WIDTH + row % WIDTH;
  }
  DEVICE int lane_position(int r) const { return position(32 * r + threadIdx.x % 32); }

  // Calls visit(i, row) for the tile's rows.
  template <class Visit> static DEVICE void each_row(const Places &places, Visit visit) {
    UNROLLED(i, 0, ROWS) INLINED visit(i, shuffle(places[i / 4], Tile::row(i % 4), 32));
  }
  // Calls visit(packet of the tile, its place) within `width` columns of the matrix at `corner`.
  template <class Visit>
  DEVICE void each_packet(const Places &places, Scalar *corner, Index down, int width, Visit visit) {
    each_row(places, [&](int i, int row) {
      UNROLL for (int j = 0; j < Tile::COLUMNS; j += PACKET) {
        Packet own;
        UNROLLED(k, 0, PACKET) own.at[k] = tile.at[i][j + k];
        if ((row >= 0) & (tile.column(j) < width)) visit(own, packet(corner + row * down + tile.column(j)));
        UNROLLED(k, 0, PACKET) tile.at[i][j + k] = own.at[k];
      }
    });
  }

  // Starts to copy the left or the right half of a panel's rows into the slots.
  DEVICE void fetch(const Places &places, Scalar *corner, Index down, int half) const {
    constexpr int RUN = WIDTH / 2 / PACKET;
    const int first = threadIdx.x % 32 / RUN, j = half * WIDTH / 2 + threadIdx.x % RUN * PACKET;
    UNROLL for (int slot = 0; slot < SLOTS; slot += 32 / RUN) {
      const int row = shuffle(places[slot / 32], slot % 32 + first, 32);
      start_streaming(packet(slots() + (slot + first) * PITCH + j), packet(corner + row * down + j), row >= 0);
    }
  }

  DEVICE bool has_band(int panel) const {
    return (panel - top / WIDTH) % BLOCKS == Cluster<BLOCKS>::block_rank();
  }
  DEVICE void fetch_triangle(int panel, Scalar *corner, Index down) const {
    if (has_band(panel))
      NO_UNROLL BLOCK_STRIDE(int, e, 0, WIDTH * WIDTH / PACKET) {
        const int i = e / (WIDTH / PACKET), j = e % (WIDTH / PACKET) * PACKET, row = WIDTH * panel + i;
        start_streaming(packet(&shared.triangle[i][j]), packet(corner + row * down + j), row < height);
      }
    close_copies();
  }

  // Finds the panel's rows of U, in `u` and in the strip's memory. One wave solves, with a lane for
  // each column. It subtracts in the order of the products, so that equal rows cancel.
  DEVICE void solve(int panel, Scalar *corner, Index down, int width) {
    Scalar(*u)[PITCH] = shared.u[panel % 2];
    const int start = WIDTH * panel, depth = smaller(height - start, WIDTH), j = threadIdx.x % WIDTH;
    UNROLLED(i, 0, ROWS)
      if (const unsigned row = position(8 * (i & -2)) - start; row < WIDTH)
        write_share<4>(&packet(&u[row + Tile::row(i % 2)][tile.column(0)]), tile.at[i]);
    finish_copies_but<1>();
    sync_block();
    corner += start * down + j;
    if (has_band(panel) && wave == blockIdx.x / BLOCKS % waves) {
      Scalar x[WIDTH];
      UNROLLED(i, 0, WIDTH) x[i] = u[i][j];
      sync_wave();
      UNROLL for (int first = 0; first < WIDTH; first += PACKET) {
        UNROLLED(i, first + 1, WIDTH) {
          const Packet l = packet(&shared.triangle[i][first]);
          UNROLLED(k, first, smaller(first + PACKET, i)) x[i] = mul_add(l.at[k - first], -x[k], x[i]);
        }
      }
      if (threadIdx.x % 32 < WIDTH) UNROLLED(i, 0, WIDTH) {
        u[i][j] = -x[i];
        if ((i < depth) & (j < width)) corner[i * down] = x[i];
      }
    }
    Cluster<BLOCKS>::sync();
    if constexpr (BLOCKS > 1) {
      if (!has_band(panel) && j < width)
        UNROLL_BY(4) for (int i = threadIdx.x / WIDTH; i < depth; i += blockDim.x / WIDTH)
          u[i][j] = -corner[i * down];
      sync_block();
    }
  }

  // Subtracts half of the product of the panel's rows with U, from the tiles below its band.
  template <int FIRST = 0> DEVICE void subtract(int panel, int half) {
    const int next = position(8 * FIRST);
    if (next >= height) return;
    if (next >= WIDTH * (panel + 1)) {
      Scalar *u = shared.u[panel % 2][half * WIDTH / 2];
      tile.template add_product<PITCH, PITCH, FIRST>(slots() + half * WIDTH / 2, u, WIDTH / 2);
    } else if constexpr (FIRST + 2 < ROWS) {
      subtract<FIRST + 2>(panel, half);
    }
  }
};

}  // namespace lu
