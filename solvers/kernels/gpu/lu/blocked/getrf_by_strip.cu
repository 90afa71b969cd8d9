// One turn of a blocked LU; see lookahead.cuh. A cluster holds a strip in its registers, applies
// the panels that it has missed, and may then factor it. See held_strip.cuh and panel.cuh for the
// threads and the shared memory of those two parts.
//
// No pass interchanges rows. A strip lies in memory in the order that the rows had when it was
// last written, and is gathered from there. A matrix spans fewer than 2^31 elements.

#include "include/lookahead.cuh"
#include "include/range.cuh"
#include "lu/blocked/panel.cuh"
#include "lu/blocked/strip_update.cuh"

using namespace lu;
using Update = StripUpdate<ROWS, CLUSTER>;
using Strip = Update::Strip;
constexpr int WIDTH = Strip::WIDTH, LANE_SLOTS = Strip::LANE_SLOTS;
using StripPanel = Panel<WIDTH, LANE_SLOTS, MOST_THREADS / 32, CLUSTER>;

struct Arguments {
  Batch<Scalar> a;          // has the strips of the panels, until they are first written
  Batch<const int> shifts;  // the exponents by which to scale the columns; may be absent
  Batch<Scalar> work;       // has any other strips from the start
  Batch<int> orders;
  Batch<int> pivots;  // may be absent
  Index count, m, n, cols;
  Index reorders;  // This launch only brings the rows of L into their last order.
  Lookahead order;
};

struct Shared {
  Arrivals arrivals[2];
  StripPanel::Shared panel;
  Update::Shared update;
  Strip::Shared strip;
};

struct Job {
  const Arguments &args;
  Shared &shared;
  Mailbox<CLUSTER> &mailbox;
  int matrix;
  int own, first, last;  // the strip, and the panels that it is to meet
  Strip strip;
  Strip::Places origins;
  Scalar *const work = &args.work(matrix);
  int *const orders = &args.orders(matrix);

  // The order of the rows just after a panel: the row of the input that is at a position, and the
  // position of such a row. They cover the positions from that panel's top on.
  DEVICE int &origin_at(int panel, int position) const {
    return orders[2 * panel * strip.height + position];
  }
  DEVICE int &position_of(int panel, int origin) const {
    return orders[(2 * panel + 1) * strip.height + origin];
  }

  DEVICE Update steps() { return {strip, shared.update}; }
  DEVICE int down() const { return args.work.row_stride; }
  DEVICE Scalar *corner(int number) const { return work + WIDTH * number; }
  DEVICE int width() const {
    return smaller(int(own < int(args.order.panels) ? args.n : args.cols) - WIDTH * own, WIDTH);
  }

  // The positions that the rows below a panel had just after it, or -1.
  DEVICE void find(int panel, Strip::Places &found, bool wanted = true) const {
    UNROLLED(r, 0, LANE_SLOTS) {
      const bool is_below =
          wanted & (origins[r] >= 0) & (strip.lane_position(r) >= WIDTH * (panel + 1));
      found[r] = is_below ? origins[r] : -1;
      if (is_below & (panel >= 0)) found[r] = position_of(panel, origins[r]);
    }
  }
  static DEVICE void to_places(Strip::Places &positions, int down) {
    UNROLLED(r, 0, LANE_SLOTS) positions[r] *= down;
  }

  DEVICE void start() {
    const int lane = strip.lane(), has_shift = first == 0 && args.shifts && lane < width();
    const int shift = has_shift ? args.shifts(matrix, 0, WIDTH * own + lane) : 0;
    UNROLLED(r, 0, LANE_SLOTS) {
      const int at = strip.lane_position(r), latest = smaller<int>(args.order.turn - 1, at / WIDTH);
      origins[r] = at >= strip.height ? -1 : latest < 0 ? at : origin_at(latest, at);
    }
    if (first < last) steps().fetch_triangle(first, corner(first), down());
    Strip::Places places, of_panel;
    find(first - 1, places);
    find(first, of_panel, first < last);
    const bool is_fresh = first == 0 && own < int(args.order.panels);
    to_places(places, is_fresh ? args.a.row_stride : down());
    to_places(of_panel, down());
    strip.tile.clear();
    strip.each_packet(places, is_fresh ? &args.a(matrix) + WIDTH * own : corner(own), width(),
                      [](Packet &held, Packet stored) { held = stored; });
    if (first < last) ROLLED(half, 0, 2) strip.fetch(of_panel, corner(first), half);
    close_copies();
    // The strip is written in another order than it was read in, so all of it must have arrived
    // before a round lets another block go on. Using it here sees to that.
    if (CLUSTER > 1 || any_lane(shift != 0)) UNROLLED(j, 0, Strip::Tile::COLUMNS) {
      const Real up = power_of_two(shuffle(shift, strip.tile.column(j)));
      UNROLLED(i, 0, ROWS) strip.tile.at[i][j] *= up;
    }
    if (args.reorders) Cluster<CLUSTER>::sync();  // It has no round.
  }

  DEVICE void update() {
    ROLLED(panel, first, last) {
      Strip::Places next;
      find(panel + 1, next, panel + 1 < last);
      steps().solve(panel, mailbox, corner(own), down(), width());
      finish_copies();
      sync_wave();
      if (panel + 1 < last) steps().fetch_triangle(panel + 1, corner(panel + 1), down());
      to_places(next, down());
      ROLLED(half, 0, 2) {
        steps().subtract(panel, half);
        sync_wave();
        if (panel + 1 < last) strip.fetch(next, corner(panel + 1), half);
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
    UNROLLED(r, 0, LANE_SLOTS) places[r] = remaining(r) < 0 ? -1 : strip.lane_position(r) * down();
    strip.each_packet(places, corner(own), width(),
                      [](Packet held, Packet &stored) { stored = held; });
  }

  // The slots turn the tile into whole rows, and then collect the factors.
  DEVICE void factor() {
    Scalar *slots = strip.slots();
    const int lane = strip.lane(), start = WIDTH * own, columns = width();
    strip.put_tile();
    StripPanel panel{shared.panel, mailbox};
    UNROLLED(r, 0, LANE_SLOTS) {
      panel.positions[r] = remaining(r);
      read_share<1>(strip.whole_row(r), panel.a[r]);
    }
    sync_wave();
    constexpr int PITCH = WIDTH + 1;
    Scalar *const own_row = slots + lane * PITCH;
    panel.eliminate(columns, [&](int r, int k, Scalar x) { own_row[32 * r * PITCH + k] = x; });
    sync_block();

    const int j = lane % WIDTH, first_slot = lane / WIDTH;
    UNROLLED(r, 0, LANE_SLOTS) {
      const int position = start + panel.positions[r];
      const int place = position < start ? -1 : position * down();
      if (place >= 0)
        origin_at(own, position) = origins[r], position_of(own, origins[r]) = position;
      if (!any_lane(place >= 0)) continue;
      Scalar *const to = corner(own) + j, *const from = slots + (32 * r + first_slot) * PITCH + j;
      UNROLL for (int slot = 0; slot < 32; slot += 32 / WIDTH) {
        const int row = shuffle(place, first_slot + slot);
        const Scalar x = from[slot * PITCH];
        if ((row >= 0) & (j < columns)) to[row] = x;
      }
    }
    if (args.pivots && threadIdx.x < columns && Cluster<CLUSTER>::block_rank() == 0)
      args.pivots(matrix, start + threadIdx.x) = start + shared.panel.pivots[threadIdx.x] + 1;
  }
};

KERNEL(MOST_THREADS, 1) IN_CLUSTERS_OF(CLUSTER) getrf_by_strip(const Arguments args) {
  Shared &shared = *pinned_shared_memory<Shared>();
  Mailbox<CLUSTER> mailbox(shared.arrivals);
  Cluster<CLUSTER>::each_job(args.count * args.order.visits, [&](Index number) {
    // A block that went on at once could send into the last job's rows of U.
    if (number != Cluster<CLUSTER>::index()) Cluster<CLUSTER>::sync();
    const StripJob at(number, args.count, args.order.visits);
    const int own = args.reorders ? at.number : args.order.strip(at.number);
    const int first = args.reorders ? own + 1 : args.order.first_panel(own);
    const int last = args.reorders ? first : args.order.turn;
    Job job{args, shared, mailbox, at.matrix, own, first, last,
            {shared.strip, WIDTH * first, int(args.m)}};
    job.start();
    job.update();
    if (own == last && !args.order.is_last()) job.factor();
    else job.store();
  });
}
