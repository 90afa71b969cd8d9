// The singular values of a real bidiagonal matrix of order up to CLUSTER N, by divide and conquer.
//
// A cluster owns a matrix, and PARTS threads one root of each secular equation. For a lone block,
// the poles and weights sit in shared memory.

#include "eigen/blocked/divide.cuh"
#include "singular/bidiagonal.cuh"

using namespace eigen;
using Team = ColumnTeam<ThreadCoord<TEAM, PARTS>, N, STAGES, VECTORS, WORKSPACE_BYTES>;

KERNEL(TEAM, 1) IN_CLUSTERS_OF(CLUSTER) svd_divide(const DivideArguments args) {
  // There are no reflectors here, so their place is free.
  const auto form_of = [](const auto &team) { return singular::Bidiagonal{team.shared.tau}; };
  divide_each<Team, CLUSTER>(args, form_of);
}
