// A strip of WIDTH columns in the registers of a cluster, while earlier panels update it. This is
// for LU and Cholesky, and its host's side is held_strips.py.
//
// Bands of WIDTH rows are dealt out to the blocks in turn, and a block's tiles of 16 rows to its
// waves, so that all stay busy as the factorisation moves down. A wave's rows are its *slots*. It
// holds them as one ThreadTile, and has the same rows of the next panel in shared memory. A block
// has an even number of waves.

#pragma once
#include "include/cluster.cuh"
#include "include/tile.cuh"

template <int ROWS, int BLOCKS> struct HeldStrip {
  static constexpr int WIDTH = sizeof(Scalar) < 16 ? 32 : 16, PITCH = PITCH_OF<WIDTH>;
  static constexpr int SLOTS = 8 * ROWS, LANE_SLOTS = ROWS / 4;
  using Tile = ThreadTile<8, 4, ROWS, WIDTH / 4>;
  // For each of a lane's slots, where a row starts in memory, in elements, or below 0. Lane l has
  // the slots l, l + 32 and so on.
  using Places = int[LANE_SLOTS];

  struct alignas(16) Shared {
    Scalar u[2][WIDTH][PITCH];  // by a panel's parity, what its rows are multiplied by
    Scalar slots[32][SLOTS * PITCH];  // only as many exist as the block has waves
  };

  Shared &shared;
  const int top, height;  // the first position that is held, and the matrix's rows
  const int wave = uniform_wave_id();
  Tile tile;

  static DEVICE int waves() { return blockDim.x / 32; }
  static DEVICE int lane() { return opaque(threadIdx.x % 32); }
  DEVICE Scalar *slots() const { return shared.slots[wave]; }

  // Of the first row in one of the wave's tiles.
  DEVICE int position(int tile) const {
    const unsigned row = 16 * wave, band = row / WIDTH * BLOCKS + Cluster<BLOCKS>::block_rank();
    return top + band * WIDTH + row % WIDTH + tile * 16 * BLOCKS * waves();
  }
  DEVICE int lane_position(int r) const { return position(2 * r + lane() / 16) + lane() % 16; }

  // Calls visit(packet of the tile, its place) within `width` columns of the matrix at `corner`.
  template <class Visit>
  DEVICE void each_packet(const Places &places, Scalar *corner, int width, Visit visit) {
    corner += tile.column(0), width -= tile.column(0);
    UNROLLED(i, 0, ROWS) {
      const int place = shuffle(places[i / 4], Tile::row(i % 4), 32);
      UNROLL for (int j = 0; j < Tile::COLUMNS; j += PACKET) {
        Packet own;
        UNROLLED(k, 0, PACKET) own.at[k] = tile.at[i][j + k];
        if ((place >= 0) & (4 * j < width)) visit(own, packet(corner + place + 4 * j));
        UNROLLED(k, 0, PACKET) tile.at[i][j + k] = own.at[k];
      }
    }
  }

  // Starts to copy the left or the right half of a panel's rows into the slots.
  DEVICE void fetch(const Places &places, Scalar *corner, int half) const {
    constexpr unsigned PACKETS = WIDTH / 2 / PACKET;
    const int first = lane() / PACKETS, j = half * WIDTH / 2 + lane() % PACKETS * PACKET;
    Scalar *const to = slots() + first * PITCH + j, *const from = corner + j;
    UNROLL for (int slot = 0; slot < SLOTS; slot += 32 / PACKETS) {
      const int place = shuffle(places[slot / 32], slot % 32 + first, 32);
      start_streaming(packet(to + slot * PITCH), packet(from + place), place >= 0);
    }
  }

  // Adds half of the product of the slots and a panel's u, to the rows from FIRST on.
  template <int FIRST = 0> DEVICE void add_half(int panel, int half) {
    Scalar *u = shared.u[panel % 2][half * WIDTH / 2];
    tile.template add_product<PITCH, PITCH, FIRST>(slots() + half * WIDTH / 2, u, WIDTH / 2);
  }

  // Through the slots, the tile becomes a whole row for each of a lane's slots, and back.
  DEVICE Packet *tile_row(int i) const {
    return &packet(slots() + tile.row(i) * PITCH + tile.column(0));
  }
  DEVICE Packet *whole_row(int r) const { return &packet(slots() + (32 * r + lane()) * PITCH); }
  DEVICE void put_tile() const {
    UNROLLED(i, 0, ROWS) write_share<4>(tile_row(i), tile.at[i]);
    sync_wave();
  }
  DEVICE void get_tile() {
    sync_wave();
    UNROLLED(i, 0, ROWS) read_share<4>(tile_row(i), tile.at[i]);
  }
};
