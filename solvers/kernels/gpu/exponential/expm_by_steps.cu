// The exponential of a matrix of any order, through scratch in global memory.
//
// Each matrix has its own number of steps, and most steps are a product. A block works out one
// square part of a step, and a thread a tile of that. Shared memory holds two slabs of each factor:
// the block uses one while the next arrives.
//
// With `parts` blocks for each matrix, a launch takes one step. With none, a cluster takes all
// the steps that a matrix has left. So the host never needs to know how many there are.

#include "exponential/method.cuh"
#include "include/cluster.cuh"

using namespace exponential;
using Tile = ThreadTile<GRID_ROWS, GRID_COLUMNS, TILE_ROWS, TILE_COLUMNS>;
using Threads = Tile::Threads;
using Blocks = Cluster<CLUSTER>;

constexpr int SIDE = Tile::HEIGHT;

// A matrix's scratch. The partial results take the last two in turn.
enum Place { MATRIX, SQUARE, CUBE, PARTIAL, PLACES = PARTIAL + 2 };
// What its blocks find out, as magnitudes. They start as zeros.
enum Note { LARGEST, LARGEST_LEADING, OF_SQUARE, OF_CUBE, OF_RESULT, NOTES };
enum Step { SCAN, SHRINK, TO_SQUARE, TO_CUBE, MEASURE, POLYNOMIAL };

struct StepArguments {
  Batch<const Scalar> a;
  Batch<Scalar> x;
  Status status;
  Batch<Scalar> scratch;  // the places one below the other, with rows of whole packets
  Batch<int> notes;
  Index count, n, leading, step, parts;
};

struct alignas(16) Slabs {
  Scalar left[SIDE][PITCH_OF<DEPTH>], right[DEPTH][PITCH_OF<SIDE>];
};

struct Work {
  const StepArguments &args;
  Index matrix, slot;  // the second is where its scratch is
  int n = args.n, across = (n + SIDE - 1) / SIDE, pitch = args.scratch.row_stride;

  DEVICE int &note(Note which) const { return args.notes(slot, which); }
  DEVICE Scalar *place(int which) const { return &args.scratch(slot, Index(which) * n); }
  DEVICE int first() const { return first_halvings(note(LARGEST_LEADING)); }
  DEVICE Scaling scaling() const { return {note(OF_SQUARE), note(OF_CUBE), args.leading == n}; }

  DEVICE void raise(Note which, int x) const {
    x = Group<LANES>::max(x);
    if (LANE_ID == 0) atomicMax(&note(which), x);
  }

  DEVICE bool has(int step) const {
    if (step == SCAN || !is_finite_magnitude(note(LARGEST))) return step == SCAN;
    const int done = step - POLYNOMIAL;
    return done <= 0 || done < scaling().blocks + first() + scaling().halvings;
  }

  // HEIGHT x WIDTH entries from (top, left) on, with zeros outside the matrix.
  template <int HEIGHT, int WIDTH>
  DEVICE void start_fetch(Scalar *from, int top, int left, Scalar *to) const {
    constexpr int ACROSS = WIDTH / PACKET, DOWN = Threads::SIZE / ACROSS;
    const int j = threadIdx.x % ACROSS * PACKET;
    UNROLLED(turn, 0, (HEIGHT + DOWN - 1) / DOWN) {
      const int i = turn * DOWN + threadIdx.x / ACROSS;
      if (HEIGHT % DOWN && i >= HEIGHT) break;
      Packet &target = packet(to + i * PITCH_OF<WIDTH> + j);
      if (top + i >= n || left + j >= n) target = {};
      else start_copy(target, packet(from + Index(top + i) * pitch + left + j));
    }
  }

  DEVICE void multiply(int first, int second, int top, int left, Tile &x) const {
    Slabs *const slabs = shared_memory<Slabs>();
    const auto fetch = [&](int k) {
      if (k >= n) return;
      start_fetch<SIDE, DEPTH>(place(first), top, k, slabs[k / DEPTH % 2].left[0]);
      start_fetch<DEPTH, SIDE>(place(second), k, left, slabs[k / DEPTH % 2].right[0]);
    };
    INLINED fetch(0);
    NO_UNROLL for (int k = 0; k < n; k += DEPTH) {
      finish_copies();
      sync_block();
      INLINED fetch(k + DEPTH);
      Slabs &now = slabs[k / DEPTH % 2];
      x.add_product<PITCH_OF<DEPTH>, PITCH_OF<SIDE>>(now.left[0], now.right[0], DEPTH);
    }
    sync_block();
  }

  // The largest sums of a row, for this part's share of the rows.
  DEVICE void measure(int part) const {
    constexpr int WAVES = Threads::WAVES;
    int most[2] = {};
    NO_UNROLL for (int i = part * WAVES + WAVE_ID; i < args.leading; i += across * across * WAVES)
      UNROLLED(k, 0, 2) {
        const Scalar *row = place(SQUARE + k) + Index(i) * pitch;
        const Real sum = Threads::sum_of(args.leading, [&](int j) { return abs1(row[j]); });
        most[k] = larger(most[k], magnitude(sum));
      }
    raise(OF_SQUARE, most[0]), raise(OF_CUBE, most[1]);
  }

  // Calls visit(i, j, offset in a place) for the tile's packets that begin within the matrix.
  template <class Visit> DEVICE void each_packet(int top, int left, Visit visit) const {
    UNROLLED(i, 0, TILE_ROWS) UNROLL for (int j = 0; j < TILE_COLUMNS; j += PACKET) {
      const int row = top + Tile::row(i), column = left + Tile::column(j);
      if (row < n && column < n) INLINED visit(i, j, Index(row) * pitch + column);
    }
  }

  // Horner's rule has multiplied x by the cube, unless this is its first block.
  DEVICE void add_terms(int done, int top, int left, Tile &x) const {
    const Scaling scaling = this->scaling();
    const Terms terms(scaling, scaling.blocks - 1 - done);
    each_packet(top, left, [&](int i, int j, Index at) {
      const Packet a = packet(place(MATRIX) + at), square = packet(place(SQUARE) + at);
      const Packet cube = done == 0 ? packet(place(CUBE) + at) : Packet{};
      UNROLLED(k, 0, PACKET) {
        Scalar &own = x.at[i][j + k];
        own = done == 0 ? scaling.of_cube(cube.at[k]) * terms.cubic : scaling.of_cube(own);
        own += terms(a.at[k], square.at[k], top + x.row(i) == left + x.column(j + k));
      }
    });
  }

  DEVICE void save(int which, int top, int left, const Tile &x) const {
    each_packet(top, left, [&](int i, int j, Index at) {
      Packet own;
      UNROLLED(k, 0, PACKET) own.at[k] = x.at[i][j + k];
      packet(place(which) + at) = own;
    });
  }

  DEVICE void scan(int top, int left, const Tile &x) const {
    int most[2] = {};
    x.each([&](int i, int j) {
      const int size = magnitude(x.at[i][j]), place = larger(top + x.row(i), left + x.column(j));
      most[0] = larger(most[0], size), most[1] = larger(most[1], place < args.leading ? size : 0);
    });
    raise(LARGEST, most[0]), raise(LARGEST_LEADING, most[1]);
  }

  DEVICE void take(int step, int part) const {
    if (step == MEASURE) return measure(part);
    if (step == SHRINK && first() == 0) return;
    const int top = part / across * SIDE, left = part % across * SIDE, done = step - POLYNOMIAL;
    const auto from_corner = [&](auto batch) {
      return batch.data = &batch(matrix, top, left), batch;
    };
    Tile x;
    if (step <= SHRINK) {
      x.load(from_corner(args.a), 0, n - top, n - left);
      if (step == SCAN) scan(top, left, x);
      else x.each([&](int i, int j) { x.at[i][j] *= power_of_two(-first()); });
      return save(MATRIX, top, left, x);
    }

    const bool is_horner = done >= 0 && done < scaling().blocks;
    const int latest = PARTIAL + (done + 1) % 2, power = step - TO_SQUARE;
    const int factor = done < 0 ? power : is_horner ? CUBE : latest;
    x.clear();
    if (done != 0) multiply(factor, done < 0 ? MATRIX : latest, top, left, x);
    if (is_horner) add_terms(done, top, left, x);
    if (has(step + 1)) return save(done < 0 ? power + 1 : PARTIAL + done % 2, top, left, x);
    raise(OF_RESULT, largest_within(x, SIDE));
    x.store(from_corner(args.x), 0, n - top, n - left);
  }

  DEVICE void finish() const {
    const int of_result = is_finite_magnitude(note(OF_RESULT)) ? 0 : OUTSIDE_DOMAIN;
    const int code = is_finite_magnitude(note(LARGEST)) ? of_result : NOT_FINITE;
    if (threadIdx.x == 0) args.status.report(matrix, code);
    each_entry<Threads>(args.x, code ? n : 0, n, [&](int i, int j) {
      args.x(matrix, i, j) = not_a_number();
    });
  }
};

KERNEL(Threads::SIZE, LEAST_BLOCKS) IN_CLUSTERS_OF(CLUSTER)
expm_by_steps(const StepArguments args) {
  const bool is_alone = args.parts == 0, starts = is_alone && args.step == SCAN;
  const int parts = larger<int>(args.parts, 1), rank = Blocks::block_rank();
  Blocks::each_job(args.count * parts, [&](Index task) {
    const Work work = {args, task / parts, starts ? Blocks::index() : task / parts};
    if (starts && rank == 0 && threadIdx.x < NOTES) work.note(Note(threadIdx.x)) = 0;
    Blocks::sync();
    const int first = task % parts + rank, end = is_alone ? work.across * work.across : first + 1;
    NO_UNROLL for (int step = args.step; work.has(step); ++step) {
      NO_UNROLL for (int part = first; part < end; part += CLUSTER) work.take(step, part);
      if (!is_alone) return;
      Blocks::sync();
    }
    if (is_alone && rank == 0) work.finish();
    Blocks::sync();
  });
}
