// The kernels with one matrix in each vector lane, for one dtype and one instruction set. The build
// defines LOOKUP, the name under which they are exported.

#include "cholesky_kernels.h"
#include "eigen_kernel.h"
#include "exponential_kernel.h"
#include "least_squares_kernel.h"
#include "lu_kernels.h"
#include "qr_kernels.h"
#include "svd_kernels.h"

EXPORT Kernel LOOKUP(const char *name) {
  const Named kernels[] = {
      {"qr", qr},       {"solve", solve}, {"evd", evd},     {"lstsq", lstsq}, {"geqrf", geqrf},
      {"orgqr", orgqr}, {"ormqr", ormqr}, {"getrf", getrf}, {"getrs", getrs}, {"trsm", trsm},
      {"inv", inv}, {"det", det}, {"potrf", potrf}, {"potrs", definite_solve<true>},
      {"posv", definite_solve<false>}, {"definiteinv", definite_inv}, {"definitedet", definite_det},
      {"adjugate", adjugate}, {"svd", svd}, {"pinv", pinv}, {"polar", polar},
      {"nearestrotation", nearest_rotation}, {"gvd", gvd}, {"funm", funm}, {"expm", expm},
  };
  return find(kernels, name);
}
