// The non-symmetric eigenproblem, one matrix at a time, by the GPUs' own code. Its iterations part
// ways too soon for vector lanes. The build defines REAL and LOOKUP.

#include <math.h>

#include "../work.h"

#undef UNROLLED

namespace {

namespace device {
#include "nonsymmetric/solver.cuh"
}

template <class T> device::Batch<T> batch(const Work &work, Name name) {
  const Operand &x = work.task.operands[name];
  return {reinterpret_cast<T *>(work.addresses[name]), x.batch_stride, x.row_stride, x.col_stride};
}

// Up to this order, a copy of the code with n as a constant pays.
constexpr int MOST_FIXED = 4;

template <bool VECTORS, int N = 2> __attribute__((flatten, noinline)) void solve(Work &work) {
  using namespace device;
  if constexpr (N <= MOST_FIXED) {
    if (work.task.operands[A].rows != N) return solve<VECTORS, N + 1>(work);
  }
  using Solver = nonsymmetric::Solver<Alone, VECTORS>;
  const nonsymmetric::Operands operands = {
      batch<const Scalar>(work, A), batch<Complex>(work, W), batch<Complex>(work, V),
      {batch<int>(work, INFO), batch<int>(work, ERROR_FLAG)}};
  const Index n = N <= MOST_FIXED ? N : work.task.operands[A].rows;
  Scratch scratch;
  Scalar *const workspace = scratch.take<Scalar>(Solver::workspace_size(n));
  share_batch(work, scratch, 1, [&](Index i, Index) { Solver(operands, n, workspace)(i); });
}

void eig(Work *work) { has(*work, V) ? solve<true>(*work) : solve<false>(*work); }

}  // namespace

EXPORT Kernel LOOKUP(const char *name) { return strcmp(name, "eig") == 0 ? eig : nullptr; }
