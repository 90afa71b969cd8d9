// One turn of a blocked Cholesky factorisation; see lookahead.cuh. A cluster holds a strip from its
// diagonal down, as held_strip.cuh says, applies the panels that it has missed, and may then factor
// it. One wave of each block factors the top square, and then a thread solves for whole rows.
//
// A matrix spans fewer than 2^31 elements. A failure leaves NaN on the diagonal from there on.

#include "cholesky/thread.cuh"
#include "include/held_strip.cuh"
#include "include/lookahead.cuh"

using Strip = HeldStrip<ROWS, CLUSTER>;
constexpr int WIDTH = Strip::WIDTH, PITCH = Strip::PITCH, LANE_SLOTS = Strip::LANE_SLOTS;

struct Arguments {
  Batch<Scalar> a, c;  // A strip is read from a until it is first written.
  Index count, n;
  Lookahead order;
};

struct alignas(16) Shared {
  Arrivals arrivals[2];
  Scalar square[WIDTH][PITCH];  // by rows as it arrives, and then its factor by columns
  Real reciprocals[WIDTH];
  Strip::Shared strip;
};

struct Job {
  const Arguments &args;
  Shared &shared;
  int matrix;
  Strip strip;
  Scalar *const c = &args.c(matrix);
  const int down = args.c.row_stride, width = smaller(strip.height - strip.top, WIDTH);

  DEVICE void find(Strip::Places &places, int stride) const {
    UNROLLED(r, 0, LANE_SLOTS)
      places[r] = (strip.lane_position(r) < strip.height ? strip.lane_position(r) : -1) * stride;
  }

  // Calls visit(entry of a panel's u, the entry of L that it is made of).
  template <class Visit> DEVICE void each_of_u(int panel, Visit visit) const {
    UNROLL_BY(2) for (unsigned e = threadIdx.x; e < width * WIDTH; e += blockDim.x) {
      const int j = e / WIDTH, k = e % WIDTH;
      visit(strip.shared.u[panel % 2][k][j], c[(strip.top + j) * down + WIDTH * panel + k]);
    }
  }
  DEVICE void fetch_u(int panel) const {
    each_of_u(panel, [](Scalar &u, Scalar &l) { start_copy(u, l); });
  }

  DEVICE void update(int first, int last) {
    Strip::Places places;
    find(places, first == 0 ? args.a.row_stride : down);
    strip.tile.clear();
    strip.each_packet(places, (first == 0 ? &args.a(matrix) : c) + strip.top, width,
                      [](Packet &held, Packet stored) { held = stored; });
    find(places, down);
    // The first round only fetches.
    ROLLED(panel, first - 1, last) {
      if (panel >= first) {
        finish_copies_but<1>();
        each_of_u(panel, [](Scalar &u, Scalar &) { u = -conj(u); });
        sync_block();
      }
      if (panel + 1 < last) fetch_u(panel + 1);
      ROLLED(half, 0, 2) {
        finish_copies_but<1>();
        sync_wave();
        if (panel >= first && strip.position(0) < strip.height) strip.add_half(panel, half);
        sync_wave();
        if (panel + 1 < last) strip.fetch(places, c + WIDTH * (panel + 1), half);
        close_copies();
      }
    }
  }

  // For a wave's first tile: which of the top square's rows it starts with, or more.
  DEVICE int square_row() const { return strip.position(0) - strip.top; }

  // Lane i has row i, and keeps its diagonal entry apart, so that no pivot waits for shared memory.
  DEVICE void factor_square() {
    const int i = strip.lane() % WIDTH;
    Scalar row[WIDTH];
    read_share<1>(&packet(shared.square[i]), row);
    Real diagonal = real(shared.square[i][i]);
    sync_wave();
    UNROLLED(k, 0, WIDTH) {
      const cholesky::Root pivot = cholesky::root_of(shuffle(diagonal, k));
      const Scalar l = row[k] * pivot.reciprocal;
      diagonal = real(mul_add(-l, conj(l), Scalar(diagonal)));
      if (strip.lane() < WIDTH) shared.square[k][i] = i > k ? l : i == k ? pivot.root : 0;
      if (strip.lane() == 0) shared.reciprocals[k] = pivot.reciprocal;
      sync_wave();
      UNROLLED(j, k + 1, WIDTH) row[j] = mul_add(-l, conj(shared.square[k][j]), row[j]);
    }
  }

  DEVICE void solve_rows() const {
    Scalar x[LANE_SLOTS][WIDTH];
    UNROLLED(r, 0, LANE_SLOTS) read_share<1>(strip.whole_row(r), x[r]);
    UNROLLED(k, 0, WIDTH) {
      UNROLLED(r, 0, LANE_SLOTS) x[r][k] *= shared.reciprocals[k];
      UNROLLED(j, k + 1, WIDTH)
        UNROLLED(r, 0, LANE_SLOTS) x[r][j] = mul_add(-x[r][k], conj(shared.square[k][j]), x[r][j]);
    }
    UNROLLED(r, 0, LANE_SLOTS) write_share<1>(strip.whole_row(r), x[r]);
  }

  DEVICE void clear_above() const {
    const unsigned first = Cluster<CLUSTER>::block_rank() * blockDim.x + threadIdx.x;
    for (unsigned e = first * PACKET; e < strip.top * WIDTH; e += CLUSTER * blockDim.x * PACKET)
      if (e % WIDTH < width) packet(c + e / WIDTH * down + strip.top + e % WIDTH) = {};
  }

  DEVICE void factor(Mailbox<CLUSTER> &mailbox) {
    strip.put_tile();
    if (square_row() < WIDTH)
      NO_UNROLL for (unsigned e = strip.lane() * PACKET; e < 16 * WIDTH; e += 32 * PACKET) {
        const Packet part = packet(strip.slots() + e / WIDTH * PITCH + e % WIDTH);
        Packet &place = packet(&shared.square[square_row() + e / WIDTH][e % WIDTH]);
        UNROLLED(block, 0, CLUSTER) mailbox.send(block, place, part);
      }
    mailbox.receive(WIDTH * WIDTH * sizeof(Scalar));
    if (strip.wave == 0) factor_square();
    clear_above();
    sync_block();
    solve_rows();
    strip.get_tile();
    if (square_row() < WIDTH)
      UNROLLED(i, 0, 2) UNROLLED(j, 0, Strip::Tile::COLUMNS)
        strip.tile.at[i][j] = shared.square[strip.tile.column(j)][square_row() + strip.tile.row(i)];
  }

  DEVICE void store() {
    Strip::Places places;
    find(places, down);
    strip.each_packet(places, c + strip.top, width,
                      [](Packet held, Packet &stored) { stored = held; });
  }
};

KERNEL(MOST_THREADS, 1) IN_CLUSTERS_OF(CLUSTER) potrf_by_strip(const Arguments args) {
  Shared &shared = *pinned_shared_memory<Shared>();
  Mailbox<CLUSTER> mailbox(shared.arrivals);
  Cluster<CLUSTER>::each_job(args.count * args.order.visits, [&](Index number) {
    if (number != Cluster<CLUSTER>::index()) Cluster<CLUSTER>::sync();
    const StripJob at(number, args.count, args.order.visits);
    const int own = args.order.strip(at.number), turn = args.order.turn;
    Job job{args, shared, at.matrix, {shared.strip, WIDTH * own, int(args.n)}};
    job.update(args.order.first_panel(own), turn);
    if (own == turn) job.factor(mailbox);
    job.store();
  });
}
