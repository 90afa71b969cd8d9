// BLOCKS blocks that share one job. Their kernel is IN_CLUSTERS_OF that many.

#pragma once
#include "include/platform.cuh"

template <int BLOCKS> struct Cluster {
  static DEVICE int block_rank() { return blockIdx.x % BLOCKS; }
  // Which of its launch's clusters this is.
  static DEVICE int index() { return blockIdx.x / BLOCKS; }

  static DEVICE void sync() {
    if constexpr (BLOCKS > 1) meet_cluster();
    else sync_block();
  }

  template <class Work> static DEVICE void each_job(Index count, Work work) {
    for (Index job = index(); job < count; job += gridDim.x / BLOCKS) INLINED work(job);
  }
};

// Rounds in which each block sends something to the shared memory of every block, itself included.
//
// No block can then be two rounds ahead of another, so a place may be used again every second
// round, provided that its readers have met at a barrier or sent something since. A round is no
// barrier for plain stores. The block must have one of those in every two rounds.
template <int BLOCKS> struct Mailbox {
  Arrivals *const arrivals;  // two, in shared memory, which a lone block does without
  unsigned round = 0;

  DEVICE explicit Mailbox(Arrivals *arrivals) : arrivals(arrivals) {
    if constexpr (BLOCKS > 1) start_counting(arrivals);
  }

  // A value has 4 or 8 bytes, or a multiple of 16, and its place is aligned to that.
  template <class T> DEVICE void send(int block, T &place, const T &value) const {
    if constexpr (BLOCKS == 1) {
      place = value;
    } else {
      constexpr int WORDS = sizeof(T) / 4, STEP = WORDS < 4 ? WORDS : 4;
      static_assert(WORDS % STEP == 0);
      const int *words = reinterpret_cast<const int *>(&value);
      int *const to = reinterpret_cast<int *>(&place);
      UNROLL for (int i = 0; i < WORDS; i += STEP)
        send_words(block, to + i, words + i, STEP, arrivals[round % 2]);
    }
  }

  // Ends the round, once this block has all that was sent to it.
  DEVICE void receive(int bytes) {
    if constexpr (BLOCKS > 1) await_bytes(arrivals[round % 2], bytes, round / 2 % 2), ++round;
    else sync_block();
  }
};
