// The loops over LAPACK, for one dtype. The build defines LOOKUP, the name they are exported under.

#include "eigen_kernel.h"
#include "least_squares_kernel.h"
#include "lu_kernels.h"
#include "qr_kernels.h"

EXPORT Kernel LOOKUP(const char *name) {
  const Named kernels[] = {
      {"qr", qr},       {"solve", solve}, {"evd", evd<LapackEigenSteps>},
      {"lstsq", lstsq}, {"geqrf", geqrf}, {"orgqr", orgqr},
      {"ormqr", ormqr}, {"getrf", getrf}, {"getrs", getrs},
      {"trsm", trsm},
  };
  return find(kernels, name);
}
