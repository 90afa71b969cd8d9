// Kernels for real matrices that are too large for the lanes. Vectors run along one matrix.
//
// A BLAS's threads are slow at these sizes, and we must not switch them off. These kernels call
// nothing that would start them, so each core can take a matrix. The exception is a least-squares
// problem whose rank is in doubt, which waits for its turn in LAPACK. The build defines LOOKUP.

#include "../lapack/cholesky_kernels.h"
#include "../lapack/eigen_kernel.h"
#include "../lapack/exponential_kernel.h"
#include "../lapack/least_squares_kernel.h"
#include "../lapack/qr_kernels.h"
#include "divide_and_conquer.h"
#include "lu_kernels.h"
#include "qr_steps.h"
#include "recursive_cholesky.h"
#include "tridiagonal.h"

namespace {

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
  using Qr = BlockedQrSteps;
  const Named kernels[] = {
      {"qr", qr<Qr>}, {"geqrf", geqrf<Qr>}, {"orgqr", orgqr<Qr>}, {"ormqr", ormqr<Qr>},
      {"lstsq", lstsq<Qr>},
      {"solve", solve}, {"inv", inv}, {"det", det},
      {"potrf", potrf<Cholesky>}, {"posv", definite_solve<Cholesky, false>},
      {"definiteinv", definite_inv<Cholesky>}, {"definitedet", definite_det<Cholesky>},
      {"evd", evd<BlockedEigenSteps>}, {"gvd", gvd<BlockedEigenSteps, Cholesky>},
      {"funm", funm<BlockedEigenSteps>}, {"expm", expm<BlockedProducts>},
  };
  return find(kernels, name);
}
