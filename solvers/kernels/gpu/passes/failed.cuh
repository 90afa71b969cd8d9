// Finding the few matrices of a batch that have failed.

#pragma once
#include "include/batch.cuh"

namespace passes {

// The whole block calls work(matrix) for each matrix of its share whose code is chosen. That may
// write the code, once it has passed a barrier.
template <class Chosen, class Work>
DEVICE void each_failed(const Batch<int> &info, Index count, Chosen is_chosen, Work work) {
  const Index share = (count + gridDim.x - 1) / gridDim.x;
  const Index end = smaller(count, (blockIdx.x + 1) * share);
  for (Index first = blockIdx.x * share; first < end; first += blockDim.x) {
    const Index last = smaller(end, first + blockDim.x), own = first + threadIdx.x;
    if (!any_thread(own < last && is_chosen(info(own)))) continue;
    for (Index matrix = first; matrix < last; ++matrix)
      if (is_chosen(info(matrix))) work(matrix);
  }
}

}  // namespace passes
