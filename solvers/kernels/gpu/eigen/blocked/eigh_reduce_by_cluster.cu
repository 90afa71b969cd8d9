// Some steps of eigh_reduce's reduction, by a cluster that keeps the matrix in its shared memory.
//
// Tile (r, c) belongs to block (r + c) % CLUSTER. A block's first tiles are resident, and any
// others stay in global memory. A wave works on one tile at a time.
//
// A step is one pass, which applies the last step's update and multiplies by this step's column,
// and two rounds of messages. Each block gets the sums for every CLUSTER-th chunk of 32 entries,
// and sends that chunk of the next vectors to all.
//
// The pass takes the column's tail x as it is, since v = scale x + e, where e is the unit vector of
// the next column. So the reflector can be made while the pass runs.

#include "eigen/blocked/tiles.cuh"
#include "include/cluster.cuh"
#include "include/reflector.cuh"
#include "include/vector.cuh"

using namespace eigen;
using Blocks = Cluster<CLUSTER>;
using Wave = Group<LANES>;
constexpr unsigned WAVES = BLOCK_THREADS / LANES;

struct Arguments {
  Batch<Scalar> tiles;
  Batch<Scalar> terms;       // unless they fit in shared memory
  Batch<Scalar> reflectors;  // as in eigh_reduce
  Batch<Real> tridiagonal;
  Index count, order, last_order, resident, holds_terms;
  Index width;  // the room in a row of the reflectors
};

// Entries of A x and of the next column.
struct alignas(smaller<int>(2 * sizeof(Scalar), 16)) Entries {
  Scalar product, column;
};

struct alignas(16) Header {
  Entries corners[CLUSTER];
  Real forms[8], wave_forms[WAVES * 8];  // parts of x^H A x
  Scalar alpha;
  Reflector h;
  Arrivals arrivals[2];
  short before[MOST_ACROSS + 1];                                          // own tiles above a row
  unsigned char own[MOST_ACROSS * (MOST_ACROSS + 2) / CLUSTER / 2 + MOST_ACROSS][2];  // their r, c
};
static_assert(sizeof(Header) <= HEADER_BYTES && LANES == TILE);

struct Reduction {
  const Arguments &args;
  const int rank = Blocks::block_rank(), wave = uniform_wave_id();
  const int pitch = tiles_across(args.order) * TILE, share = (pitch / TILE + CLUSTER - 1) / CLUSTER;
  Header &header = *shared_memory<Header>();
  Scalar *const resident = shared_memory<Scalar>() + HEADER_BYTES / sizeof(Scalar);
  // The pending update is u z^H + z u^H, where u is the last step's x.
  Scalar *const z = resident + args.resident * TILE * TILE, *u = z + pitch, *x = u + pitch;
  Entries *const inbox = reinterpret_cast<Entries *>(z + 3 * pitch);
  Mailbox<CLUSTER> mailbox{header.arrivals};
  Index matrix;
  Scalar *terms;

  // The first own tile in a row of tiles, or in a column of them.
  DEVICE int first_own(unsigned line) const { return (rank + line * (CLUSTER - 1)) % CLUSTER; }
  DEVICE int own_in_row(int r) const { return (r + CLUSTER - first_own(r)) / CLUSTER; }

  DEVICE void list_own_tiles() const {
    if (const int r = threadIdx.x; r <= pitch / TILE) {
      int i = 0;
      ROLLED(above, 0, r) i += own_in_row(above);
      header.before[r] = i;
      for (int c = first_own(r); c <= r && r < pitch / TILE; c += CLUSTER, ++i)
        header.own[i][0] = r, header.own[i][1] = c;
    }
  }

  DEVICE StoredTile in_memory(int i) const {
    const int r = header.own[i][0], c = header.own[i][1];
    return {&args.tiles(matrix) + (tiles_before(r) + c) * TILE * TILE, r * TILE, c * TILE};
  }

  // Calls visit(packet in shared memory, its place in global memory).
  template <class Visit> DEVICE void each_resident(int order, Visit visit) const {
    const int count = smaller<int>(args.resident, header.before[tiles_across(order)]);
    NO_UNROLL for (int i = wave; i < count; i += WAVES) {
      Scalar *const held = resident + i * TILE * TILE, *const stored = in_memory(i).entries;
      UNROLL_BY(4) for (int e = LANE_ID * PACKET; e < TILE * TILE; e += LANES * PACKET)
        visit(packet(held + e), packet(stored + e));
    }
  }

  DEVICE void make_reflector(int s) const {
    Real squares = 0;
    NO_UNROLL for (int j = LANE_ID * PACKET; j < s; j += LANES * PACKET)
      squares += sum_of_squares(Packet(packet(x + j)).at);
    const Reflector h = reflector_or_identity(header.alpha, Wave::sum(squares));
    if (LANE_ID == 0) header.h = h;
  }

  // On the leading block of order s. Half the waves go backwards, so that not all of them wait for
  // global memory at once, and each starts with what the last pass left in the caches.
  DEVICE void pass(int s) const {
    const int count = (header.before[tiles_across(s)] + WAVES - 1 - wave) / WAVES;
    Real form = 0;
    if (wave == WAVES - 1) make_reflector(s);
    ROLLED(turn, 0, count) {
      const int i = wave + WAVES * ((s + wave) % 2 ? count - 1 - turn : turn);
      const int top = header.own[i][0] * TILE, left = header.own[i][1] * TILE;
      const auto work = [&](Scalar *entries) {
        const StoredTile held = {entries, top, left};
        form += held.update_and_multiply<CLUSTER>(u, z, x, terms, pitch);
      };
      if (i < int(args.resident)) INLINED work(resident + i * TILE * TILE);
      else INLINED work(in_memory(i).entries);
    }
    form = Wave::over_stride<8>(form, plus<Real>);
    if (LANE_ID < 8) header.wave_forms[8 * wave + LANE_ID] = form;
    sync_block();
  }

  DEVICE Entries &received(int block, unsigned chunk) const {
    return inbox[(block * share + chunk / CLUSTER) * TILE + LANE_ID];
  }

  // The next column is m.
  DEVICE void scatter_sums(unsigned m) {
    const unsigned lane = LANE_ID, last = m / TILE;
    NO_UNROLL for (unsigned chunk = wave; chunk <= last; chunk += WAVES) {
      Entries own = {0, 0};
      if ((last + chunk) % CLUSTER == rank) {
        const int i = header.before[last] + chunk / CLUSTER;
        const int e = m % TILE * TILE + lane;
        if (i < int(args.resident)) own.column = conj(resident[i * TILE * TILE + e]);
        else own.column = conj(in_memory(i).entries[e]);
      }
      const int count = (last + CLUSTER - first_own(chunk)) / CLUSTER;
      const Scalar *term = terms + chunk * TILE + lane;
      NO_UNROLL for (int k = 0; k < count; k += 4, term += 4 * pitch)
        own.product += tree_sum<4>([&](int i) { return k + i < count ? term[i * pitch] : 0; });
      mailbox.send(chunk % CLUSTER, received(rank, chunk), own);
      if (chunk < last) continue;
      own = {shuffle(own.product, m % TILE), shuffle(own.column, m % TILE)};
      if (lane < CLUSTER) mailbox.send(lane, header.corners[rank], own);
    }
    if (wave == WAVES - 1) {
      const auto part = [&](int i) { return header.wave_forms[LANES * i + lane]; };
      const Real form = Wave::sum(tree_sum<WAVES / 4>(part));
      if (lane < CLUSTER) mailbox.send(lane, header.forms[rank], form);
    }
    const int chunks = (last + CLUSTER - rank) / CLUSTER;
    mailbox.receive(CLUSTER * ((chunks * TILE + 1) * sizeof(Entries) + sizeof(Real)));
  }

  template <class Part> static DEVICE Entries total(Part part) {
    return {tree_sum<CLUSTER>([&](int i) { return part(i).product; }),
            tree_sum<CLUSTER>([&](int i) { return part(i).column; })};
  }

  // w is tau A v, less half its projection on the reflector. Column m is then brought up to date.
  // After the last step the update takes v and w themselves, so that it reaches that column too.
  DEVICE void share_vectors(int m) {
    const int last = m / TILE;
    const bool is_last = m < args.last_order, records = m + 1 < args.order;
    NO_UNROLL for (int chunk = rank + CLUSTER * wave; chunk <= last; chunk += CLUSTER * WAVES) {
      const int j = chunk * TILE + LANE_ID;
      const Reflector h = header.h;
      const Entries own = total([&](int i) { return received(i, chunk); });
      const Entries corner = total([&](int i) { return header.corners[i]; });
      const Real form = tree_sum<CLUSTER>([&](int i) { return header.forms[i]; });
      const Scalar across = h.scale * corner.product;
      const Real projection = abs_squared(h.scale) * form + 2 * real(across) + real(corner.column);
      const Real half = abs_squared(h.tau) * projection / 2;
      const Scalar last_w = h.tau * (across + real(corner.column)) - half;
      const Scalar v = j == m ? 1 : h.scale * x[j];
      const Scalar w = mul_add(-half, v, h.tau * mul_add(h.scale, own.product, own.column));
      const Scalar column = mul_add(-v, conj(last_w), own.column) - w;
      const Scalar next_z = j >= m + is_last ? 0 : is_last ? w : conj(h.scale) * w;
      const Scalar next_x = is_last ? v : j < m - 1 ? column : 0;
      UNROLLED(block, 0, CLUSTER)
        mailbox.send(block, z[j], next_z), mailbox.send(block, u[j], next_x);
      if (j == m - 1) UNROLLED(block, 0, CLUSTER) mailbox.send(block, header.alpha, column);
      if (j == m) args.tridiagonal(matrix, 0, m) = real(column);
      if (!records || j >= smaller<int>((m & -PACKET) + PACKET, args.width)) continue;
      if (j == m) args.tridiagonal(matrix, 1, m) = h.beta;
      if (!args.reflectors) continue;
      args.reflectors(matrix, m + 1, j) = v;
      if (j == m) args.reflectors(matrix, 0, m) = h.tau;
    }
    // The messages already order this step's reads before the next pass, but racecheck cannot tell.
    if constexpr (CLUSTER > 1) sync_block();
    mailbox.receive((2 * (last + 1) * TILE + 1) * sizeof(Scalar));
  }

  // The first turn reflects nothing but finds a column, and the last only updates.
  DEVICE void run() {
    terms = args.holds_terms ? reinterpret_cast<Scalar *>(inbox + CLUSTER * share * TILE)
                             : &args.terms(matrix, rank * share);
    NO_UNROLL BLOCK_STRIDE(int, j, 0, 3 * pitch) z[j] = 0;
    if (threadIdx.x == 0) header.alpha = 0;
    each_resident(args.order, [](Packet &held, Packet &stored) { start_streaming(held, stored); });
    finish_copies();
    sync_block();
    NO_UNROLL for (int s = args.order;; --s) {
      pass(larger<int>(s, args.last_order));
      if (s < args.last_order) break;
      scatter_sums(s - 1);
      share_vectors(s - 1);
      if (s == args.last_order) continue;
      Scalar *const next = u;
      u = x, x = next;
    }
  }
};

KERNEL(BLOCK_THREADS, 1) IN_CLUSTERS_OF(CLUSTER) eigh_reduce_by_cluster(const Arguments args) {
  Reduction reduction{args};
  reduction.list_own_tiles();
  sync_block();
  Blocks::each_job(args.count, [&](Index matrix) {
    reduction.matrix = matrix;
    reduction.run();
    reduction.each_resident(args.last_order, [](Packet held, Packet &stored) { stored = held; });
    Blocks::sync();
  });
}
