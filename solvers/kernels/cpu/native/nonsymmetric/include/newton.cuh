// Stands in for the GPUs' header of this name. A CPU's own division and root are the faster.

#pragma once
#include "include/range.cuh"

DEVICE Real reciprocal(Real x) { return 1 / x; }
DEVICE Real square_root(Real x) { return sqrt(x); }
