// LU of one panel of up to DEPTH columns, by the blocks of a cluster. A thread owns THREAD_ROWS
// whole rows, in registers.
//
// As in elimination.cuh, rows never move but carry their positions, and columns slide left. In a
// step each block finds its best row and offers that to all, which then choose among the offers.

#pragma once
#include "include/cluster.cuh"
#include "include/packet.cuh"
#include "lu/pivot.cuh"

namespace lu {

// A candidate for pivot: the two words of its size, as signed integers, and its position.
struct alignas(16) Candidate {
  static constexpr int LOWEST = -0x7fffffff - 1;
  int high, low, position;

  DEVICE static Candidate none() { return {-1, 0, -2}; }
  DEVICE static Candidate of(Scalar entry, int position) {
    const Real size = abs1(entry);
    return {magnitude(size), IS_DOUBLE ? __double2loint(size) ^ LOWEST : 0, position};
  }

  DEVICE bool beats(Candidate other) const {
    const bool by_position = (low == other.low) & (position < other.position);
    return (high > other.high) | ((high == other.high) & ((low > other.low) | by_position));
  }

  // A vote that skipped the later words unless they are needed was slower on an H100.
  DEVICE Candidate best_of_wave() const {
    Candidate best = {wave_max(high), 0, 0};
    if (IS_DOUBLE) best.low = wave_max(high == best.high ? low : LOWEST);
    const bool is_equal = (high == best.high) & (!IS_DOUBLE || low == best.low);
    best.position = -wave_max(is_equal ? -position : LOWEST);
    return best;
  }
};

template <int DEPTH, int THREAD_ROWS, int MOST_WAVES, int BLOCKS> struct Panel {
  static constexpr int STAGE = 8;
  struct alignas(16) Offer {
    Scalar row[DEPTH];
    Candidate candidate;
  };
  struct Shared {
    Candidate candidates[2][MOST_WAVES];
    Offer offers[BLOCKS > 1 ? 1 + 2 * BLOCKS : 1];  // this block's, then those received, by parity
    int pivots[DEPTH];
  };

  Shared &shared;
  Mailbox<BLOCKS> &mailbox;
  Scalar a[THREAD_ROWS][DEPTH];
  int positions[THREAD_ROWS];  // -1 for a row that takes no part
  const unsigned lane = pinned_lane_id(), wave = uniform_wave_id();
  const int rank = shuffle(Cluster<BLOCKS>::block_rank(), 0);

  // Calls finish(r, k, entry) for each entry of the factors in this thread's rows.
  template <class Finish> DEVICE void eliminate(int width, Finish finish) {
    propose(0);
    eliminate_from<DEPTH>(width, finish);
  }

 private:
  template <int WIDTH, class Finish> DEVICE void eliminate_from(int width, Finish finish) {
    ROLLED(k, DEPTH - WIDTH, smaller(width, DEPTH - WIDTH + STAGE)) {
      update<WIDTH>(k, choose<WIDTH>(k), finish);
      propose(k + 1);
    }
    if constexpr (WIDTH > STAGE) eliminate_from<WIDTH - STAGE>(width, finish);
  }

  DEVICE void propose(int k) const {
    Candidate best = Candidate::none();
    UNROLLED(r, 0, THREAD_ROWS) {
      const Candidate own = Candidate::of(a[r][0], positions[r]);
      const bool wins = (positions[r] >= k) & own.beats(best);
      best = {wins ? own.high : best.high, wins ? own.low : best.low,
              wins ? own.position : best.position};
    }
    best = best.best_of_wave();
    if (lane == 0) shared.candidates[k % 2][wave] = best;
  }

  // Returns the pivot's row.
  template <int WIDTH> DEVICE const Scalar *choose(int k) {
    sync_block();
    Candidate best = shared.candidates[k % 2][lane < blockDim.x / LANES ? lane : 0].best_of_wave();
    Offer *offer = shared.offers;
    bool is_own = false;
    UNROLLED(r, 0, THREAD_ROWS) {
      is_own |= positions[r] == best.position;
      if (positions[r] == best.position) UNROLLED(c, 0, WIDTH) offer->row[c] = a[r][c];
    }
    if constexpr (BLOCKS == 1) {
      sync_block();
    } else {
      Offer *received = shared.offers + 1 + k % 2 * BLOCKS;
      if (any_lane(is_own || (best.high < 0 && wave == 0))) send(best, received[rank]);
      mailbox.receive(BLOCKS * sizeof(Offer));
      const int block = lane < BLOCKS ? lane : 0;
      best = received[block].candidate;
      best.position = best.position * BLOCKS + block;
      best = best.best_of_wave();
      offer = received + unsigned(best.position) % BLOCKS;
      best.position = unsigned(best.position) / BLOCKS;
    }
    const int pivot = best.position;
    if ((wave | lane) == 0) shared.pivots[k] = pivot;
    UNROLLED(r, 0, THREAD_ROWS)
      positions[r] = positions[r] == pivot ? k : positions[r] == k ? pivot : positions[r];
    return offer->row;
  }

  DEVICE void send(Candidate best, Offer &place) const {
    if (lane == 0) shared.offers->candidate = best;
    sync_wave();
    if (lane >= sizeof(Offer) / sizeof(Packet)) return;
    const Packet part = reinterpret_cast<Packet *>(shared.offers)[lane];
    UNROLLED(block, 0, BLOCKS) mailbox.send(block, reinterpret_cast<Packet *>(&place)[lane], part);
  }

  template <int WIDTH, class Finish> DEVICE void update(int k, const Scalar *row, Finish finish) {
    Scalar pivot_row[WIDTH], multipliers[THREAD_ROWS], finished[THREAD_ROWS];
    read_share<1>(reinterpret_cast<const Packet *>(row), pivot_row);
    const Divisor divisor = pivot_divisor(pivot_row[0]);
    UNROLLED(r, 0, THREAD_ROWS) {
      const Scalar quotient = divisor.quotient(a[r][0]);
      finished[r] = positions[r] > k ? quotient : a[r][0];
      multipliers[r] = positions[r] > k ? quotient : Scalar(0);
    }
    UNROLLED(c, 1, WIDTH)
      UNROLLED(r, 0, THREAD_ROWS) a[r][c - 1] = mul_add(-multipliers[r], pivot_row[c], a[r][c]);
    UNROLLED(r, 0, THREAD_ROWS) INLINED finish(r, k, finished[r]);
  }
};

}  // namespace lu
