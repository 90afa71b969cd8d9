// A strip of WIDTH columns of an LU in the registers of a cluster, and its update by earlier panels.
//
// Bands of WIDTH rows are dealt out to the blocks in turn, and a block's tiles of 16 rows to its
// waves, so that all stay busy as the factorisation moves down. A wave's rows are its *slots*. It
// holds them as one ThreadTile, and has the same rows of the next panel in shared memory. A block
// has an even number of waves.

#pragma once
#include "include/cluster.cuh"
#include "include/tile.cuh"

namespace lu {

template <int ROWS, int BLOCKS> struct HeldStrip {
  static constexpr int WIDTH = sizeof(Scalar) < 16 ? 32 : 16, PITCH = PITCH_OF<WIDTH>;
  static constexpr int SLOTS = 8 * ROWS, LANE_SLOTS = ROWS / 4;
  static constexpr int RUN = WIDTH / 8;  // the rows that a lane solves for
  using Tile = ThreadTile<8, 4, ROWS, WIDTH / 4>;
  // For each of a lane's slots, where a row starts in memory, in elements, or -1. Lane l has the
  // slots l, l + 32 and so on.
  using Places = int[LANE_SLOTS];

  struct alignas(16) Shared {
    Scalar u[2][WIDTH][PITCH];  // a panel's rows of the strip, negated once they are solved for
    Scalar triangle[8][RUN * WIDTH + PACKET];  // runs of rows, on different banks
    int tokens[8];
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

  // Calls visit(i, j) for the packets of a panel's band, if this block has that.
  DEVICE bool has_band(int panel) const {
    return unsigned(panel - top / WIDTH) % BLOCKS == Cluster<BLOCKS>::block_rank();
  }
  template <class Visit> DEVICE void each_in_band(int panel, Visit visit) const {
    const unsigned end = has_band(panel) * smaller(height - WIDTH * panel, WIDTH) * WIDTH;
    NO_UNROLL for (unsigned e = threadIdx.x * PACKET; e < end; e += blockDim.x * PACKET)
      visit(e / WIDTH, e % WIDTH);
  }

  DEVICE void fetch_triangle(int panel, Scalar *corner, int down) const {
    each_in_band(panel, [&](unsigned i, unsigned j) {
      Scalar *const to = shared.triangle[i / RUN] + i % RUN * WIDTH + j;
      start_streaming(packet(to), packet(corner + (WIDTH * panel + i) * down + j));
    });
    close_copies();
  }

  // Finds the panel's rows of U, for every block and for the strip's memory.
  DEVICE void solve(int panel, Mailbox<BLOCKS> &mailbox, Scalar *corner, int down, int width) {
    Scalar(*u)[PITCH] = shared.u[panel % 2];
    UNROLLED(i, 0, ROWS)
      if (const unsigned row = position(i / 2) - WIDTH * panel; row < WIDTH)
        write_share<4>(&packet(&u[row + Tile::row(i % 2)][tile.column(0)]), tile.at[i]);
    finish_copies_but<1>();
    sync_block();
    if (BLOCKS > 1 && threadIdx.x < BLOCKS)
      mailbox.send(threadIdx.x, shared.tokens[Cluster<BLOCKS>::block_rank()], 0);
    if (has_band(panel))
      NO_UNROLL for (int j = 8 * wave; j < WIDTH; j += 8 * waves()) substitute(u, j, mailbox);
    mailbox.receive(WIDTH * WIDTH * sizeof(Scalar) + BLOCKS * sizeof(int));
    each_in_band(panel, [&](int i, int j) {
      Packet x = packet(&u[i][j]);
      UNROLLED(k, 0, PACKET) x.at[k] = -x.at[k];
      if (j < width) packet(corner + (WIDTH * panel + i) * down + j) = x;
    });
  }

  // For 8 columns. Lane 4 g + t has run g of two of them. Each run in turn is solved for by all the
  // lanes, and those of run g send it to block g. They subtract in the order of the products, so
  // that equal rows cancel.
  DEVICE void substitute(Scalar (*u)[PITCH], int first, Mailbox<BLOCKS> &mailbox) const {
    using Pair = AlignedArray<Scalar, 2>;
    using Run = AlignedArray<Scalar, RUN>;
    const int g = lane() / 4, t = lane() % 4;
    Scalar *const columns = u[0] + first + 2 * t;
    Scalar x[RUN][2];
    UNROLLED(i, 0, RUN) UNROLLED(e, 0, 2) x[i][e] = -columns[(RUN * g + i) * PITCH + e];
    sync_wave();
    UNROLL_BY(2) for (int run = 0; run < 8; ++run) {
      Pair known[RUN];
      Run diagonal[RUN], own[RUN];
      UNROLLED(i, 0, RUN) {
        UNROLLED(e, 0, 2) known[i].at[e] = shuffle(x[i][e], 4 * run + t, 32);
        diagonal[i] = aligned<RUN>(shared.triangle[run] + i * WIDTH + RUN * run);
        own[i] = aligned<RUN>(shared.triangle[g] + i * WIDTH + RUN * run);
      }
      UNROLLED(k, 0, RUN) UNROLLED(i, 0, RUN) UNROLLED(e, 0, 2) {
        if (i > k) known[i].at[e] = mul_add(diagonal[i].at[k], -known[k].at[e], known[i].at[e]);
        x[i][e] = mul_add(own[i].at[k], -known[k].at[e], x[i][e]);
      }
      if (g < BLOCKS)
        UNROLLED(i, 0, RUN) mailbox.send(g, aligned<2>(columns + (RUN * run + i) * PITCH), known[i]);
    }
  }

  // Subtracts half of the product of the panel's rows with U, from the tiles below its band.
  template <int FIRST = 0> DEVICE void subtract(int panel, int half) {
    if (position(FIRST / 2) >= height) return;
    if (position(FIRST / 2) >= WIDTH * (panel + 1)) {
      Scalar *u = shared.u[panel % 2][half * WIDTH / 2];
      tile.template add_product<PITCH, PITCH, FIRST>(slots() + half * WIDTH / 2, u, WIDTH / 2);
    } else if constexpr (FIRST + 2 < ROWS) {
      subtract<FIRST + 2>(panel, half);
    }
  }
};

}  // namespace lu
