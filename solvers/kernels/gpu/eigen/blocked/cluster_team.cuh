// A team for divide and conquer that spans a cluster, with PARTS lanes for each column. It stands
// in for a ColumnTeam, and keeps its workspace in global memory.

#pragma once
#include "eigen/team.cuh"
#include "include/cluster.cuh"

namespace eigen {

template <int BLOCKS, int THREADS, int PARTS> struct ClusterTeam : ThreadCoord<THREADS, PARTS> {
  using Coord = ThreadCoord<THREADS, PARTS>;
  static constexpr int N = BLOCKS * Coord::COLUMNS;

  struct alignas(16) Workspace {
    Real tau[N], subdiagonal[N];
    union {
      struct {
        Real pole[N], weight[N], origin[N], offset[N], top[N], bottom[N];
      } merge;
      struct {
        Real value[N];
      } order;
    };
    int of_blocks[BLOCKS];
  };

  Workspace &shared;
  int n;

  DEVICE ClusterTeam(int n, Real *memory) : shared(*reinterpret_cast<Workspace *>(memory)), n(n) {
    this->column += Cluster<BLOCKS>::block_rank() * Coord::COLUMNS;
  }

  static DEVICE void sync() { Cluster<BLOCKS>::sync(); }

  // These two are barriers too.
  DEVICE int largest(int x) const {
    sync();
    x = Coord::max(x, shared_memory<int>());
    if (threadIdx.x == 0) shared.of_blocks[Cluster<BLOCKS>::block_rank()] = x;
    sync();
    UNROLLED(block, 0, BLOCKS) x = larger(x, shared.of_blocks[block]);
    return x;
  }
  DEVICE bool any(bool vote) const { return largest(vote); }
};

}  // namespace eigen
