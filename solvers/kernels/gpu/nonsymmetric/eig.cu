// The eigenvalues and eigenvectors of square matrices of any order.
//
// A thread or a wave owns a matrix. Its workspace is in shared memory if IS_SHARED, and otherwise
// it is the matrix's part of `scratch`.

#include "include/group.cuh"
#include "nonsymmetric/solver.cuh"

struct Arguments {
  nonsymmetric::Operands operands;
  Batch<Scalar> scratch;
  Index count, n, bytes;
};

template <class Threads> DEVICE void solve(const Arguments &args) {
  using Owner = Group<THREADS>;
  Owner::each_job(args.count, BLOCK_THREADS / THREADS, [&](Index matrix) {
    if (matrix >= args.count) return;
    Scalar *workspace = IS_SHARED ? &Owner::workspace<Scalar>(args.bytes) : &args.scratch(matrix);
    nonsymmetric::Solver<Threads, VECTORS>(args.operands, args.n, workspace)(matrix);
  });
}

KERNEL(BLOCK_THREADS, 1) eig(const Arguments args) {
  if constexpr (THREADS == 1) solve<Alone>(args);
  else solve<Group<THREADS>>(args);
}
