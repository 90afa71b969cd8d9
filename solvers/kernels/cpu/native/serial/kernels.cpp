// solve and eigh of real matrices too large for the lanes, with vectors running along each matrix.
//
// A BLAS's threads are slow on these sizes and are not ours to switch off. These kernels call
// nothing that it would share out, so the cores can take a matrix each. The build defines FINDER.

#include "../lapack/eigen_kernel.h"
#include "division.h"
#include "reduction.h"
#include "solve_kernel.h"

namespace {

// Takes the place of LapackEigenSteps.
class SerialEigenSteps : public Lapack {
 public:
  SerialEigenSteps(Work &work, Scratch &scratch, Index n, Index wanted)
      : Lapack(work),
        multiplier(scratch),
        reduction(scratch, n),
        division(*this, multiplier, scratch, wanted),
        a(reduction.matrix()) {}

  void multiply(Element alpha, bool is_adjoint, Matrix a, Matrix b, bool adds,
                Matrix c) const override {
    multiplier(real(alpha), reals(is_adjoint ? a.transposed() : a), reals(b), adds, reals(c));
  }

  void reduce(Number *d, Number *e, Element *tau) const { reduction(d, e, tau->parts); }
  bool find_vectors(Number *d, Number *e, Matrix v) const { return division(d, e, reals(v)); }

 private:
  const Multiplier multiplier;
  const Reduction reduction;
  const Division division;

 public:
  const Matrix a;
};

}  // namespace

EXPORT Kernel FINDER(const char *name) {
  const Named kernels[] = {{"solve", solve}, {"evd", evd<SerialEigenSteps>}};
  return find(kernels, name);
}
