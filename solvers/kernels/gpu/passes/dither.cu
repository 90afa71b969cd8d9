// Moves each element by about a unit in its last place, so that no column decays to underflow. A
// thread owns one element. Any size; no shared memory.
//
// A Householder reduction of a matrix of ones leaves rounding errors that are themselves of low
// rank, so each step shrinks what remains by a factor of EPSILON. Errors that differ from element
// to element have full rank, and what remains keeps their size.

#include "include/range.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<Scalar> target;
  Batch<const int> off_diagonal;  // its exponent, which is the least there is for zeros
  passes::Extent extent;
  double floor;  // the size of the moves of the smallest elements
};

// In [-1, 1). It depends on the position alone, so a matrix gets the same alone and in any batch.
DEVICE Real noise(Index row, Index column) {
  unsigned long long bits = row * 0x9e3779b97f4a7c15 + column + 1;
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * 0xd1342543de82ef95;
  return int(bits >> 32) * Real(0x1p-31);
}

KERNEL(256) dither(const Arguments args) {
  args.extent.each([&](Index matrix, Index row, Index column) {
    Scalar &x = args.target(matrix, row, column);
    const Real size = EPSILON * larger(fabs(real(x)), fabs(imag(x))) + Real(args.floor);
    // A matrix that is diagonal, but for subnormal numbers, needs no reflector.
    if (args.off_diagonal(matrix) != exponent_of(0)) x += noise(row, column) * size;
    else if (row != column) x = 0;
  });
}
