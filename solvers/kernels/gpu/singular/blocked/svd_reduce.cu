// The one-sided bidiagonalisation of singular/reduction.cuh, for up to N columns in global memory.
//
// A cluster owns a matrix, each of its blocks a band of the rows, and a team of lanes one row at a
// time. A step reads the matrix once. Several reflectors wait in each block's shared memory before
// the rows are brought up to date: until then a row stands for itself plus a multiple of each, and
// lane p of its team looks after multiple p. The teams start with TEAM lanes, and shrink with the
// rows.
//
// A reflector is then kept in a column that is no longer needed. At the end they all move to the
// rows, where eigh_transform_back expects them.

#include "include/cluster.cuh"
#include "include/vector.cuh"
#include "singular/reduction.cuh"

using Blocks = Cluster<CLUSTER>;

constexpr int WAVES = BLOCK_THREADS / LANES;
constexpr int PACKETS = N / (TEAM * PACKET);                      // of a row, in each lane
constexpr int ENTRIES = (N + BLOCK_THREADS - 1) / BLOCK_THREADS;  // of a reflector, in each thread
// Whether a lane has the registers to hold its packets between their two uses.
constexpr bool HOLDS_ROW = PACKETS <= 16;

// What follows a row's entries. Row s has the tau of step s.
enum Note { LAST, TAU, MULTIPLES };

struct Arguments {
  Batch<const Scalar> a;  // a Hermitian one by its upper triangle
  Batch<Scalar> rows;
  Batch<Scalar> sums;     // two rows of each block's, then each wave's unless SHARES_SUMS
  Batch<Real> diagonals;  // the diagonal, and the subdiagonal
  Batch<int> largest;     // the magnitude by which the matrix was scaled
  Index count, n, m, hermitian, most_pending, keeps_reflectors;
};

struct alignas(16) Exchange {
  Scalar multiples[WAVES][MOST_PENDING], overlaps[MOST_PENDING];
  Real squares[2][WAVES];
  int largest[WAVES];
  Scalar alpha;  // It comes last, where no wide read of the squares takes it along.
};
static_assert(sizeof(Exchange) <= EXCHANGE_BYTES);

struct Reduction {
  const Arguments &args;
  Index matrix;
  int pitch;  // n in whole packets
  Exchange &exchange;
  Scalar *vectors, *sums;  // the pending reflectors, and each wave's weighted sum of the rows
  int band = (int(args.m) + CLUSTER - 1) / CLUSTER, top = Blocks::block_rank() * band;
  int bottom = smaller<int>(top + band, args.m), pending = 0;

  DEVICE Scalar *row(int j) const { return &args.rows(matrix) + j * int(args.rows.row_stride); }
  DEVICE Scalar *vector(int p) const { return vectors + p * pitch; }

  static DEVICE bool is_leader() { return threadIdx.x == 0 && Blocks::block_rank() == 0; }

  // Calls work(team) for the least team that holds a row of length s.
  template <int SIZE = TEAM, class Work> static DEVICE void with_team(int s, Work work) {
    if constexpr (SIZE > MOST_PENDING)
      if (s <= SIZE / 2 * PACKETS * PACKET) return with_team<SIZE / 2>(s, work);
    INLINED work(Group<SIZE>());
  }

  // Calls visit(k, place) for this lane's packets of the first `length` entries.
  template <class Team, class Visit> static DEVICE void each_packet(int length, Visit visit) {
    UNROLLED(k, 0, PACKETS)
      if (const int place = (k * Team::SIZE + Team::thread_rank()) * PACKET; place < length)
        visit(k, place);
  }

  // Calls visit(row, whether it is this team's own). All teams make the same number of calls.
  // Successive steps go opposite ways, and so begin with rows that are still in the cache.
  template <class Team, class Visit> DEVICE void each_row(bool goes_up, Visit visit) const {
    NO_UNROLL for (int first = top; first < bottom; first += BLOCK_THREADS / Team::SIZE) {
      const int j = first + Team::index();
      visit(row(j >= bottom ? top : goes_up ? top + bottom - 1 - j : j), j < bottom);
    }
  }

  // It is also a barrier.
  DEVICE Real sum(Real x, int turn) const {
    return Group<BLOCK_THREADS>::sum(x, exchange.squares[turn]);
  }

  // Brings the largest entry near 1. A matrix that is not finite becomes zero.
  DEVICE void load() const {
    const auto each_entry = [&](int first, int end, auto visit) {
      NO_UNROLL for (int i = first + WAVE_ID; i < end; i += WAVES)
        UNROLL_BY(8) for (int j = LANE_ID; j < pitch + MULTIPLES; j += LANES) {
          const bool is_mirrored = args.hermitian && i > j;
          Scalar x = 0;
          if (j < args.n) x = args.a(matrix, is_mirrored ? j : i, is_mirrored ? i : j);
          visit(row(i)[j], args.hermitian && i == j ? real(x) : conj_if(is_mirrored, x));
        }
    };
    int largest = 0;
    each_entry(0, args.m, [&](Scalar &, Scalar x) { largest = larger(largest, magnitude(x)); });
    largest = Group<BLOCK_THREADS>::max(largest, exchange.largest);
    if (is_leader()) args.largest(matrix) = largest;
    const Real scale = power_of_two(-exponent_of(largest));
    const bool finite = is_finite_magnitude(largest);
    each_entry(top, bottom, [&](Scalar &to, Scalar x) { to = finite ? x * scale : Scalar(0); });
  }

  // Makes v, of length s, the next pending reflector, and finds its overlaps with the others.
  DEVICE void append(int s, const Scalar (&v)[ENTRIES]) {
    UNROLLED(k, 0, ENTRIES)
      if (const int i = k * BLOCK_THREADS + threadIdx.x; i < pitch) vector(pending)[i] = v[k];
    sync_block();
    NO_UNROLL for (int p = WAVE_ID; p < pending; p += WAVES) {
      Scalar overlap = 0;
      NO_UNROLL for (int i = LANE_ID * PACKET; i < s; i += LANES * PACKET)
        overlap += dot(packet(vector(pending) + i).at, packet(vector(p) + i).at);
      overlap = Group<LANES>::sum(overlap);
      if (LANE_ID == 0) exchange.overlaps[p] = overlap;
    }
    ++pending;
    sync_block();
  }

  // Reflects each row by the newest reflector h, of length s, and finds what is left of its entry
  // s - 1. The rows are summed with those as weights. Returns this lane's part of their squares.
  template <class Team> DEVICE Real pass(int s, Reflector h, Real inverse) const {
    const int p = Team::thread_rank(), newest = pending - 1;
    const Scalar overlap = p < newest ? exchange.overlaps[p] : Scalar(0);
    const Scalar end = p < newest ? vector(p)[s - 1] : Scalar(0);
    Packet totals[PACKETS] = {};
    Scalar multiples = 0;
    Real squares = 0;
    each_row<Team>(s % 2, [&](Scalar *entries, bool is_own) {
      const int length = is_own ? s : 0;
      Scalar *const notes = entries + pitch;
      Packet x[HOLDS_ROW ? PACKETS : 1];
      if (HOLDS_ROW) each_packet<Team>(length, [&](int k, int i) { x[k] = packet(entries + i); });
      const auto held = [&](int k, int i) { return HOLDS_ROW ? x[k] : packet(entries + i); };
      Scalar multiple = is_own && p < newest ? notes[MULTIPLES + p] : Scalar(0);
      Scalar along = overlap * multiple, last = end * multiple;
      if (is_own && p == 0) last += mul_add(-h.beta, notes[LAST] * inverse, entries[s - 1]);
      each_packet<Team>(length, [&](int k, int i) {
        along += dot(packet(vector(newest) + i).at, held(k, i).at);
      });
      along = -conj(h.tau) * Team::sum(along);
      last = Team::sum(last) + along;
      if (is_own && p == newest) notes[MULTIPLES + p] = multiple = along;
      if (is_own && p == 0) notes[LAST] = last, squares += abs_squared(last);
      multiples = mul_add(multiple, conj(last), multiples);
      each_packet<Team>(length, [&](int k, int i) {
        subtract(totals[k].at, held(k, i).at, -conj(last));
      });
    });

    const auto over_teams = [](Scalar &x) {
      x = Group<LANES>::over_stride<Team::SIZE>(x, plus<Scalar>);
    };
    UNROLLED(k, 0, PACKETS)
      if (k * Team::SIZE * PACKET < s) UNROLLED(e, 0, PACKET) over_teams(totals[k].at[e]);
    each_packet<Team>(LANE_ID < Team::SIZE ? s : 0, [&](int k, int i) {
      packet(sums + WAVE_ID * pitch + i) = totals[k];
    });
    over_teams(multiples);
    if (LANE_ID < pending) exchange.multiples[WAVE_ID][p] = multiples;
    return squares;
  }

  // The first s entries of this block's weighted sum, from what a pass has left.
  DEVICE void sum_over_waves(int s, Scalar (&v)[ENTRIES]) const {
    Scalar multiples = 0;
    UNROLLED(wave, 0, WAVES) if (LANE_ID < pending) multiples += exchange.multiples[wave][LANE_ID];
    UNROLLED(k, 0, ENTRIES) {
      const int i = k * BLOCK_THREADS + threadIdx.x;
      v[k] = 0;
      if (i - int(LANE_ID) >= s) continue;
      UNROLLED(wave, 0, WAVES) if (i < s) v[k] += sums[wave * pitch + i];
      ROLLED(p, 0, pending) v[k] = mul_add(shuffle(multiples, p), i < s ? vector(p)[i] : 0, v[k]);
    }
  }

  // The squares travel as entry s. Steps take the two rows in turn, so one barrier is enough.
  DEVICE void sum_over_blocks(int s, Scalar (&v)[ENTRIES], Real &squares) const {
    const auto of_block = [&](int rank) { return &args.sums(matrix, 2 * rank + s % 2); };
    Scalar *const own = of_block(Blocks::block_rank());
    UNROLLED(k, 0, ENTRIES) if (const int i = k * BLOCK_THREADS + threadIdx.x; i < s) own[i] = v[k];
    if (threadIdx.x == 0) own[s] = squares;
    Blocks::sync();
    const auto total = [&](int i) {
      Scalar x = 0;
      UNROLLED(rank, 0, CLUSTER) x += of_block(rank)[smaller(i, s)];
      return x;
    };
    UNROLLED(k, 0, ENTRIES) v[k] = total(k * BLOCK_THREADS + threadIdx.x);
    squares = real(total(s));
  }

  // Turns the whole weighted sum into the reflector of length s.
  DEVICE Reflector form_reflector(int s, Real inverse, Scalar (&v)[ENTRIES]) const {
    Real squares = 0;
    UNROLLED(k, 0, ENTRIES) {
      const int i = k * BLOCK_THREADS + threadIdx.x;
      if (i == s - 1) exchange.alpha = v[k] * inverse;
      v[k] = i < s - 1 ? v[k] * inverse : Scalar(0), squares += abs_squared(v[k]);
    }
    squares = sum(squares, 1);
    const Reflector h = reflector_or_identity(exchange.alpha, squares);
    UNROLLED(k, 0, ENTRIES) v[k] = k * BLOCK_THREADS + threadIdx.x == s - 1 ? 1 : v[k] * h.scale;
    return h;
  }

  // Brings the first s entries of the rows up to date. The newest reflector has length s + 1.
  template <class Team> DEVICE void flush(int s) {
    each_row<Team>(s % 2, [&](Scalar *entries, bool is_own) {
      const int length = is_own ? s : 0, own = Team::thread_rank();
      const Scalar multiple = is_own && own < pending ? entries[pitch + MULTIPLES + own] : 0;
      Packet x[PACKETS];
      each_packet<Team>(length, [&](int k, int i) { x[k] = packet(entries + i); });
      ROLLED(p, 0, pending) {
        const Scalar times = -Team::broadcast(multiple, p);
        each_packet<Team>(length, [&](int k, int i) {
          subtract(x[k].at, packet(vector(p) + i).at, times);
        });
      }
      each_packet<Team>(length, [&](int k, int i) { packet(entries + i) = x[k]; });
    });
    sync_block();
    NO_UNROLL BLOCK_STRIDE(int, i, 0, args.keeps_reflectors ? bottom : 0)
      ROLLED(p, 0, i < top ? 0 : pending) {
        const int step = s + pending - p;
        if (i < step && step < args.n) row(i)[step] = vector(p)[i];
      }
    pending = 0;
  }

  DEVICE void move_reflectors() const {
    Blocks::sync();
    NO_UNROLL for (int s = Blocks::block_rank() * WAVES + WAVE_ID; s < args.n; s += CLUSTER * WAVES)
      UNROLL_BY(8) for (int i = LANE_ID; i < s; i += LANES) row(s)[i] = row(i)[s];
    Blocks::sync();
    NO_UNROLL BLOCK_STRIDE(int, s, 1, Blocks::block_rank() == 0 ? args.n : 0) {
      row(0)[s - 1] = row(s)[pitch + TAU];
      NO_UNROLL for (int i = s; i % PACKET; ++i) row(s)[i] = 0;
    }
  }

  // The first pass has the identity for a reflector.
  DEVICE void run() {
    load();
    Scalar v[ENTRIES] = {};
    Reflector h = {};
    Real inverse = 0, squares;
    NO_UNROLL for (int s = args.n; s > 0;) {
      append(s, v);
      with_team(s, [&](auto team) { squares = pass<decltype(team)>(s, h, inverse); });
      squares = sum(squares, 0);
      sum_over_waves(--s, v);
      if constexpr (CLUSTER > 1) sum_over_blocks(s, v, squares);
      const singular::Remainder left(squares);
      inverse = left.inverse, h = form_reflector(s, inverse, v);
      if (is_leader()) args.diagonals(matrix, 0, s) = left.norm, row(s)[pitch + TAU] = h.tau;
      if (is_leader() && s > 0) args.diagonals(matrix, 1, s - 1) = h.beta;
      if (pending == args.most_pending || s == 0)
        with_team(s, [&](auto team) { flush<decltype(team)>(s); });
    }
    if (args.keeps_reflectors) move_reflectors();
    sync_block();
  }
};

KERNEL(BLOCK_THREADS, 1) IN_CLUSTERS_OF(CLUSTER) svd_reduce(const Arguments args) {
  const int pitch = (args.n + PACKET - 1) / PACKET * PACKET;
  Scalar *vectors = shared_memory<Scalar>() + EXCHANGE_BYTES / sizeof(Scalar);
  Blocks::each_job(args.count, [&](Index matrix) {
    Scalar *sums = SHARES_SUMS ? vectors + args.most_pending * pitch
                               : &args.sums(matrix, 2 * CLUSTER + Blocks::block_rank() * WAVES);
    Reduction{args, matrix, pitch, *shared_memory<Exchange>(), vectors, sums}.run();
  });
}
