// The stack that one level of the tree leaves for the next: n + 1 rows for each part, and below all
// those, a row of marks for each part.
//
// A column near underflow would be rounded to the last places of the subnormals, so it is stored
// scaled up, and marked so. align_parts.cu then brings each column's parts to one scale, and puts
// the mark of the whole column in the first of those rows.

#pragma once
#include "include/underflow.cuh"

namespace least_squares {

enum Mark { ZEROS, SCALED, PLAIN };

DEVICE Scalar stored(Mark mark) { return Real(int(mark)); }
DEVICE Mark mark_of(Scalar x) { return Mark(int(real(x))); }

}  // namespace least_squares
