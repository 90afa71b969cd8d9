// Kernels for real matrices that are too large for the lanes. Vectors run along one matrix.
//
// A BLAS's threads are slow at these sizes, and we must not switch them off. These kernels call
// nothing that would start them, so each core can take a matrix. The build defines LOOKUP.

#include "../lapack/cholesky_kernels.h"
#include "../lapack/eigen_kernel.h"
#include "../lapack/exponential_kernel.h"
#include "divide_and_conquer.h"
#include "lu_kernels.h"
#include "recursive_cholesky.h"
#include "tridiagonal.h"

namespace {

class BlockedProducts : public Lapack {
 public:
  BlockedProducts(Work &work, Scratch &scratch) : Lapack(work), gemm(scratch) {}

  void multiply(Element alpha, bool is_adjoint, Matrix a, Matrix b, bool adds,
                Matrix c) const override {
    gemm(real(alpha), reals(is_adjoint ? a.transposed() : a), reals(b), adds, reals(c));
  }

 protected:
  const Gemm gemm;
};

// This replaces LapackEigenSteps, for n up to 1024.
class BlockedEigenSteps : public BlockedProducts {
 public:
  BlockedEigenSteps(Work &work, Scratch &scratch, Index n, Index wanted)
      : BlockedProducts(work, scratch),
        tridiagonalise(scratch, n),
        diagonalise(*this, gemm, scratch, wanted),
        a(tridiagonalise.matrix()) {}

  void reduce(Number *d, Number *e, Element *tau) const { tridiagonalise(d, e, tau->parts); }
  bool find_vectors(Number *d, Number *e, Matrix v) const { return diagonalise(d, e, reals(v)); }

 private:
  const Tridiagonaliser tridiagonalise;
  const DivideAndConquer diagonalise;

 public:
  const Matrix a;
};

}  // namespace

EXPORT Kernel LOOKUP(const char *name) {
  using Cholesky = RecursiveCholesky;
  const Named kernels[] = {
      {"solve", solve}, {"inv", inv}, {"det", det},
      {"potrf", potrf<Cholesky>}, {"posv", definite_solve<Cholesky, false>},
      {"definiteinv", definite_inv<Cholesky>}, {"definitedet", definite_det<Cholesky>},
      {"evd", evd<BlockedEigenSteps>}, {"gvd", gvd<BlockedEigenSteps, Cholesky>},
      {"funm", funm<BlockedEigenSteps>}, {"expm", expm<BlockedProducts>},
  };
  return find(kernels, name);
}
