// The singular values of a real bidiagonal matrix of order up to N, by divide and conquer.
//
// A block owns a matrix, and a thread one root of each secular equation, whose poles and weights
// sit in shared memory.

#include "eigen/blocked/divide.cuh"
#include "singular/bidiagonal.cuh"

using namespace eigen;
using Team = ColumnTeam<ThreadCoord<TEAM, PARTS>, N, STAGES, VECTORS, WORKSPACE_BYTES>;

KERNEL(TEAM, 1) svd_divide(const DivideArguments args) {
  const Team team(args.n);
  divide_each(singular::Bidiagonal{team.shared.tau}, team, args);  // There are no reflectors here.
}
