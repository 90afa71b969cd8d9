// One turn of a blocked LU; see lookahead.cuh. A cluster holds a strip in its registers, applies the
// panels that it has missed, and may then factor it. See held_strip.cuh and panel.cuh for the
// threads and the shared memory of those two parts.

#include "include/lookahead.cuh"
#include "include/range.cuh"
#include "lu/blocked/held_strip.cuh"
#include "lu/blocked/panel.cuh"

using namespace lu;
using Strip = HeldStrip<ROWS, CLUSTER>;
constexpr int WIDTH = Strip::WIDTH, LANE_SLOTS = Strip::LANE_SLOTS;
using StripPanel = Panel<WIDTH, LANE_SLOTS, MOST_THREADS / 32, CLUSTER>;

struct Arguments {
  Batch<Scalar> a;          // has the strips of the panels, until they are first written
  Batch<const int> shifts;  // the exponents by which to scale the columns; may be absent
  Batch<Scalar> work;       // has any other strips from the start
  Batch<int> orders, pivots;  // `pivots` may be absent
  Index count, m, n, cols;
  Index reorders;  // This launch only brings the rows of L into their last order.
  Lookahead order;
};

struct Shared {
  Arrivals arrivals[2];
  StripPanel::Shared panel;
  Strip::Shared strip;
};

struct Job {
  const Arguments &args;
  Index matrix;
  int own, first, last;  // the strip, and the panels that it is to meet
  Strip strip;
  Strip::Places origins;

  DEVICE RowOrders orders() const { return {args.orders, matrix}; }
  DEVICE Scalar *corner(int number) const { return &args.work(matrix, 0, WIDTH * number); }
  DEVICE int width() const {
    return smaller<Index>((own < args.order.panels ? args.n : args.cols) - WIDTH * own, WIDTH);
  }

  // Where the rows below a panel were just after it.
  DEVICE void find(int panel, Strip::Places &places, bool wanted = true) const {
    UNROLLED(r, 0, LANE_SLOTS) {
      const bool is_below = wanted && origins[r] >= 0 && strip.lane_position(r) >= WIDTH * (panel + 1);
      places[r] = !is_below ? -1 : panel < 0 ? origins[r] : orders().position(panel, origins[r]);
    }
  }

  DEVICE void start() {
    UNROLLED(r, 0, LANE_SLOTS) {
      const int at = strip.lane_position(r), latest = smaller<int>(args.order.turn - 1, at / WIDTH);
      origins[r] = at >= strip.height ? -1 : latest < 0 ? at : orders().origin(latest, at);
    }
    Strip::Places places, of_panel;
    find(first - 1, places);
    find(first, of_panel, first < last);
    const Batch<Scalar> &from = first == 0 && own < args.order.panels ? args.a : args.work;
    strip.tile.clear();
    strip.each_packet(places, &from(matrix, 0, WIDTH * own), from.row_stride, width(),
                      [](Packet &held, Packet stored) { held = stored; });
    if (first < last) strip.fetch_triangle(first, corner(first), args.work.row_stride);
    UNROLLED(half, 0, 2) strip.fetch(of_panel, corner(first), args.work.row_stride, half);
    close_copies();
    if (first == 0 && args.shifts) UNROLLED(j, 0, Strip::Tile::COLUMNS) {
      const int column = strip.tile.column(j);
      const Real up = power_of_two(column < width() ? args.shifts(matrix, 0, WIDTH * own + column) : 0);
      UNROLLED(i, 0, ROWS) strip.tile.at[i][j] *= up;
    }
    // The strip is written in another order than it was read in.
    Cluster<CLUSTER>::sync();
  }

  DEVICE void update() {
    const Index down = args.work.row_stride;
    ROLLED(panel, first, last) {
      Strip::Places next;
      find(panel + 1, next, panel + 1 < last);
      strip.solve(panel, corner(own), down, width());
      finish_copies();
      sync_wave();
      if (panel + 1 < last) strip.fetch_triangle(panel + 1, corner(panel + 1), down);
      ROLLED(half, 0, 2) {
        strip.subtract(panel, half);
        sync_wave();
        if (panel + 1 < last) strip.fetch(next, corner(panel + 1), down, half);
      }
      close_copies();
    }
  }

  // Counted from the first row below the panels, or -1.
  DEVICE int remaining(int r) const {
    return origins[r] < 0 ? -1 : larger(strip.lane_position(r) - WIDTH * last, -1);
  }

  DEVICE void store() {
    Strip::Places places;
    UNROLLED(r, 0, LANE_SLOTS) places[r] = remaining(r) < 0 ? -1 : strip.lane_position(r);
    strip.each_packet(places, corner(own), args.work.row_stride, width(),
                      [](Packet held, Packet &stored) { stored = held; });
  }

  DEVICE void factor(StripPanel::Shared &shared, Mailbox<CLUSTER> &mailbox) {
    Scalar *slots = strip.slots();
    const int lane = LANE_ID, start = WIDTH * own, steps = width();
    UNROLLED(i, 0, ROWS)
      write_share<4>(&packet(slots + strip.tile.row(i) * Strip::PITCH + strip.tile.column(0)),
                     strip.tile.at[i]);
    sync_wave();
    StripPanel panel{shared, mailbox};
    UNROLLED(r, 0, LANE_SLOTS) {
      panel.positions[r] = remaining(r);
      read_share<1>(&packet(slots + (32 * r + lane) * Strip::PITCH), panel.a[r]);
    }
    sync_wave();
    constexpr int PITCH = WIDTH + 1;
    panel.eliminate(steps, [&](int r, int k, Scalar x) { slots[(32 * r + lane) * PITCH + k] = x; });
    sync_block();

    UNROLLED(r, 0, LANE_SLOTS) {
      if (panel.positions[r] >= 0) {
        orders().origin(own, start + panel.positions[r]) = origins[r];
        orders().position(own, origins[r]) = start + panel.positions[r];
      }
      Scalar *to = corner(own) + start * args.work.row_stride + lane % WIDTH;
      UNROLL_BY(8) for (int slot = lane / WIDTH; slot < 32; slot += 32 / WIDTH) {
        const int row = shuffle(panel.positions[r], slot);
        const Scalar x = slots[(32 * r + slot) * PITCH + lane % WIDTH];
        if ((row >= 0) & (lane % WIDTH < steps)) to[row * args.work.row_stride] = x;
      }
    }
    if (args.pivots && threadIdx.x < steps && Cluster<CLUSTER>::block_rank() == 0)
      args.pivots(matrix, start + threadIdx.x) = start + shared.pivots[threadIdx.x] + 1;
  }
};

KERNEL(MOST_THREADS, 1) IN_CLUSTERS_OF(CLUSTER) getrf_by_strip(const Arguments args) {
  Shared &shared = *pinned_shared_memory<Shared>();
  Mailbox<CLUSTER> mailbox(shared.arrivals);
  Cluster<CLUSTER>::each_job(args.count * args.order.visits, [&](Index number) {
    const StripJob at(number, args.count, args.order.visits);
    const int own = args.reorders ? at.number : args.order.strip(at.number);
    const int first = args.reorders ? own + 1 : args.order.first_panel(own);
    const int last = args.reorders ? first : args.order.turn;
    Job job{args, at.matrix, own, first, last, {shared.strip, WIDTH * first, int(args.m)}};
    job.start();
    job.update();
    if (own == last && !args.order.is_last()) job.factor(shared.panel, mailbox);
    else job.store();
    sync_block();
  });
}
