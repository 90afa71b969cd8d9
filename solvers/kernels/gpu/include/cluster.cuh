// BLOCKS blocks that share one job through global memory. Their kernel is IN_CLUSTERS_OF that many.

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
