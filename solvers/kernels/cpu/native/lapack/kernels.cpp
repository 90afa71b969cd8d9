// The loops over LAPACK, for one dtype. The build defines LOOKUP, the name they are exported under.

#include "cholesky_kernels.h"
#include "eigen_kernel.h"
#include "exponential_kernel.h"
#include "least_squares_kernel.h"
#include "lu_kernels.h"
#include "qr_kernels.h"
#include "svd_kernel.h"

EXPORT Kernel LOOKUP(const char *name) {
  using Cholesky = LapackCholeskySteps;
  const Named kernels[] = {
      {"qr", qr<LapackSteps>}, {"geqrf", geqrf<LapackSteps>}, {"lstsq", lstsq<LapackSteps>},
      {"orgqr", orgqr<LapackSteps>}, {"ormqr", ormqr<LapackSteps>},
      {"solve", solve}, {"getrf", getrf}, {"getrs", getrs}, {"trsm", trsm},
      {"inv", inv}, {"det", det},
      {"potrf", potrf<Cholesky>},
      {"potrs", definite_solve<Cholesky, true>}, {"posv", definite_solve<Cholesky, false>},
      {"definiteinv", definite_inv<Cholesky>}, {"definitedet", definite_det<Cholesky>},
      {"evd", evd<LapackEigenSteps>}, {"svd", svd},
      {"gvd", gvd<LapackEigenSteps, Cholesky>}, {"funm", funm<LapackEigenSteps>},
      {"expm", expm<LapackSteps>},
  };
  return find(kernels, name);
}
