// Does solve_by_strip's work for one right-hand side. A block takes a matrix, and keeps x in shared
// memory. One wave solves for a band of 32 rows, with a lane for each. Meanwhile the others prepare
// the next band: they multiply by what is known of x, and fetch the 64 columns that are left.

#include "include/group.cuh"
#include "include/packet.cuh"
#include "include/underflow.cuh"
#include "lu/pivot.cuh"

using namespace lu;

constexpr int BAND = 32, WAVE_ROWS = BAND / HELPERS;
constexpr int AHEAD = HELPERS > 8 ? 8 : 2;  // of a row's packets, in flight for each lane

struct Arguments {
  Batch<Scalar> u, y, x;  // u and y are parts of one row-major matrix
  Batch<const int> a_scales, b_scales;  // the exponents that scale_up gave their columns
  Status status;
  Index count, n;
};

struct alignas(16) Band {
  Scalar near[BAND][2 * BAND + 1], rest[BAND];
};

DEVICE void prepare(const Arguments &args, Index matrix, int top, Scalar *x, Band &band) {
  const int n = args.n, lane = LANE_ID, first = (WAVE_ID - 1) * WAVE_ROWS;
  Scalar *rows[WAVE_ROWS], sums[WAVE_ROWS];
  UNROLLED(r, 0, WAVE_ROWS) {
    const int i = smaller(top + first + r, n - 1);
    rows[r] = &args.u(matrix, i);
    sums[r] = lane == 0 ? args.y(matrix, i) : Scalar(0);
    UNROLL for (int j = 0; j < 2 * BAND; j += LANES) {
      Scalar &entry = band.near[first + r][j + lane];
      if (top + j + lane < n) start_copy(entry, rows[r][top + j + lane]);
      else entry = 0;
    }
  }
  constexpr int STEP = LANES * PACKET;
  NO_UNROLL for (int j = top + 2 * BAND + lane * PACKET; j < n; j += AHEAD * STEP) {
    Packet found[AHEAD][WAVE_ROWS];
    UNROLLED(p, 0, AHEAD) UNROLLED(r, 0, WAVE_ROWS)
      found[p][r] = packet(rows[r] + (j + p * STEP < n ? j + p * STEP : j));
    UNROLLED(p, 0, AHEAD) {
      const int at = j + p * STEP;
      const Packet known = packet(x + (at < n ? at : j));
      UNROLLED(k, 0, PACKET) UNROLLED(r, 0, WAVE_ROWS)
        if (at + k < n) sums[r] = mul_add(-found[p][r].at[k], known.at[k], sums[r]);
    }
  }
  UNROLLED(r, 0, WAVE_ROWS) {
    const Scalar sum = Group<LANES>::sum(sums[r]);
    if (lane == 0) band.rest[first + r] = sum;
  }
  finish_copies();
}

// Returns the fault of this lane's pivot.
DEVICE int solve(int n, int top, Scalar *x, const Band &band) {
  const int i = threadIdx.x % BAND, depth = smaller(n - top, BAND);
  const Scalar *row = band.near[i];
  const Divisor divisor(row[i]);
  Scalar own = band.rest[i];
  if (top + BAND < n)
    UNROLL_BY(8) for (int k = BAND; k < 2 * BAND; ++k) own = mul_add(-row[k], x[top + k], own);
  UNROLL_BY(8) for (int k = BAND - 1; k > 0; --k) {
    const Scalar reduced = mul_add(-row[k], shuffle(divisor.rough_quotient(own), k, BAND), own);
    own = (i < k) & (k < depth) ? reduced : own;
  }
  if (threadIdx.x < BAND) x[top + i] = i < depth ? divisor.quotient(own) : Scalar(0);
  return i < depth ? pivot_fault(row[i], top + i) : NO_FAULT;
}

KERNEL((HELPERS + 1) * LANES, HELPERS > 8 ? 1 : 2) solve_by_band(const Arguments args) {
  Band *const bands = shared_memory<Band>();
  Scalar *const x = reinterpret_cast<Scalar *>(bands + 2);
  const int n = args.n;
  GRID_STRIDE(matrix, args.count) {
    int fault = NO_FAULT;
    NO_UNROLL for (int top = (n - 1) / BAND * BAND; top >= -BAND; top -= BAND) {
      const int turn = top / BAND & 1;
      if (WAVE_ID > 0 && top >= 0) prepare(args, matrix, top, x, bands[turn]);
      if (WAVE_ID == 0 && top + BAND < n)
        fault = larger(fault, solve(n, top + BAND, x, bands[1 - turn]));
      sync_block();
    }
    fault = Group<(HELPERS + 1) * LANES>::max(fault, shared_memory<int>());
    if (threadIdx.x == 0) args.status.report(matrix, failure_code(fault));
    BLOCK_STRIDE(int, i, 0, n) {
      const bool in_a = args.a_scales(matrix, 0, i), in_b = args.b_scales(matrix);
      args.x(matrix, i) = fault == NO_FAULT ? unscaled(x[i], in_a, in_b) : not_a_number();
    }
    sync_block();
  }
}
