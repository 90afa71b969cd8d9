// The eigenvalues of a real tridiagonal matrix of order up to CLUSTER N, by divide and conquer.
//
// A cluster owns a matrix, and PARTS threads one root of each secular equation. For a lone block,
// the poles and weights sit in shared memory.

#include "eigen/blocked/divide.cuh"

using namespace eigen;
using Team = ColumnTeam<ThreadCoord<TEAM, PARTS>, N, STAGES, VECTORS, WORKSPACE_BYTES>;

// Without the second bound, the compiler spills to fit more blocks than ever run.
KERNEL(TEAM, 1) IN_CLUSTERS_OF(CLUSTER) eigh_divide(const DivideArguments args) {
  divide_each<Team, CLUSTER>(args, [](const auto &) { return Tridiagonal(); });
}
