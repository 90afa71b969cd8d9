// The eigenvalues of a real tridiagonal matrix of order up to N, by divide and conquer.
//
// A block owns a matrix, and a thread one root of each secular equation, whose poles and weights
// sit in shared memory.

#include "eigen/blocked/divide.cuh"

using namespace eigen;
using Team = ColumnTeam<ThreadCoord<TEAM, PARTS>, N, STAGES, VECTORS, WORKSPACE_BYTES>;

// Without the second bound, the compiler spills to fit more blocks than ever run.
KERNEL(TEAM, 1) eigh_divide(const DivideArguments args) {
  divide_each(Tridiagonal(), Team(args.n), args);
}
