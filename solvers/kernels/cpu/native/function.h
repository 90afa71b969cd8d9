// What the kernels for matrix functions share. `ScalarFunction`, in passes.py, defines the options.

#pragma once

#include "precision.h"

namespace {

// A root takes an eigenvalue for zero if it is negative by less than this share of the largest.
constexpr Number ROOT_OF_EPSILON = IS_DOUBLE ? 0x1p-26 : 0x1.6a09e6p-12;

// Whether a matrix function is a positive power that is not whole.
inline bool is_root(const Options &f) {
  return f.kind == 'P' && f.p > 0 && f.p != __builtin_rint(f.p);
}

}  // namespace
