// A panel's update of a held strip: solve for its band of U, and subtract from the rows below.
// The strip's `u` takes that band in, and then has it solved for and negated.

#pragma once
#include "include/held_strip.cuh"

namespace lu {

template <int ROWS, int BLOCKS> struct StripUpdate {
  using Strip = HeldStrip<ROWS, BLOCKS>;
  static constexpr int WIDTH = Strip::WIDTH, PITCH = Strip::PITCH;
  static constexpr int RUN = WIDTH / 8;  // the rows that a lane solves for

  struct alignas(16) Shared {
    Scalar triangle[8][RUN * WIDTH + PACKET];  // runs of rows, on different banks
    int tokens[8];  // Only one block has a band to send, but every block must send something.
  };

  Strip &strip;
  Shared &shared;

  DEVICE bool has_band(int panel) const {
    return unsigned(panel - strip.top / WIDTH) % BLOCKS == Cluster<BLOCKS>::block_rank();
  }
  // Calls visit(i, j) for the packets of a panel's band, if this block has that.
  template <class Visit> DEVICE void each_in_band(int panel, Visit visit) const {
    const unsigned end = has_band(panel) * smaller(strip.height - WIDTH * panel, WIDTH) * WIDTH;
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
    Scalar(*u)[PITCH] = strip.shared.u[panel % 2];
    UNROLLED(i, 0, ROWS)
      if (const unsigned row = strip.position(i / 2) - WIDTH * panel; row < WIDTH)
        write_share<4>(&packet(&u[row + strip.tile.row(i % 2)][strip.tile.column(0)]),
                       strip.tile.at[i]);
    finish_copies_but<1>();
    sync_block();
    if (BLOCKS > 1 && threadIdx.x < BLOCKS)
      mailbox.send(threadIdx.x, shared.tokens[Cluster<BLOCKS>::block_rank()], 0);
    if (has_band(panel))
      NO_UNROLL for (int j = 8 * strip.wave; j < WIDTH; j += 8 * strip.waves())
        substitute(u, j, mailbox);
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
    const int g = strip.lane() / 4, t = strip.lane() % 4;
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
        UNROLLED(i, 0, RUN)
          mailbox.send(g, aligned<2>(columns + (RUN * run + i) * PITCH), known[i]);
    }
  }

  // Subtracts half of the product of the panel's rows with U, from the tiles below its band.
  template <int FIRST = 0> DEVICE void subtract(int panel, int half) {
    const int next = strip.position(FIRST / 2);
    if (next >= strip.height) return;
    if (next >= WIDTH * (panel + 1)) strip.template add_half<FIRST>(panel, half);
    else if constexpr (FIRST + 2 < ROWS) subtract<FIRST + 2>(panel, half);
  }
};

}  // namespace lu
