// The dtype that a file is being compiled for. The build defines IS_DOUBLE and IS_COMPLEX.

#pragma once

#include <float.h>

#include "work.h"

namespace {

#if IS_DOUBLE
using Number = double;
using Word = uint64_t;
constexpr Number EPSILON = DBL_EPSILON, SMALLEST_NORMAL = DBL_MIN;
constexpr int FRACTION_BITS = DBL_MANT_DIG - 1;
#else
using Number = float;
using Word = uint32_t;
constexpr Number EPSILON = FLT_EPSILON, SMALLEST_NORMAL = FLT_MIN;
constexpr int FRACTION_BITS = FLT_MANT_DIG - 1;
#endif

// The count of real numbers in one element.
constexpr int PARTS = IS_COMPLEX ? 2 : 1;

constexpr Number NOT_A_NUMBER = __builtin_nan("");
constexpr Word SIGN_BIT = ~(~Word(0) >> 1);
constexpr Word EXPONENT_BITS = ~SIGN_BIT >> FRACTION_BITS << FRACTION_BITS;

// A column whose entries are all below NEAR_UNDERFLOW would lose digits in its products. It is
// multiplied by SCALE_UP, which is exact, and the result is unscaled afterwards.
constexpr Number NEAR_UNDERFLOW = SMALLEST_NORMAL / EPSILON, SCALE_UP = 1 / (EPSILON * EPSILON);

// Before a determinant's elimination, a column above NEAR_OVERFLOW is divided by HEADROOM.
constexpr Number HEADROOM = 0x1p16, NEAR_OVERFLOW = 4 / HEADROOM / SMALLEST_NORMAL;

// A bound on a condition number is multiplied by this, to allow for a computed inverse's errors.
constexpr Number RANK_MARGIN = 2;

}  // namespace
