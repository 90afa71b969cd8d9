// The eigenvalues and eigenvectors of square matrices of order up to N, or of any order if N is 0.
//
// A thread or a group owns a matrix. Its workspace is in shared memory if N is not 0, and otherwise
// it is the matrix's part of `scratch`. One thread's kernel is for the order N alone.

#include "include/group.cuh"
#include "nonsymmetric/solver.cuh"

using Owner = Group<THREADS>;

struct Together {
  static DEVICE void sync() { Owner::sync(); }
  // The threads of one group always agree.
  static DEVICE bool any(bool vote) { return THREADS < LANES ? any_lane(vote) : vote; }
  template <class Work> static DEVICE void each(int n, Work work) { Owner::each<N>(n, work); }
};

struct Arguments {
  nonsymmetric::Operands operands;
  Batch<Scalar> scratch;
  Index count, n, bytes;
};

template <class Threads> DEVICE void solve(const Arguments &args, int n) {
  Owner::each_job(args.count, BLOCK_THREADS / THREADS, [&](Index matrix) {
    Scalar *workspace = N ? &Owner::workspace<Scalar>(args.bytes) : &args.scratch(matrix);
    const nonsymmetric::Solver<Threads, VECTORS> solver(args.operands, n, workspace);
    solver(matrix, matrix < args.count);
  });
}

KERNEL(BLOCK_THREADS, 1) eig(const Arguments args) {
  if constexpr (THREADS == 1) solve<Alone>(args, N);
  else solve<Together>(args, args.n);
}
