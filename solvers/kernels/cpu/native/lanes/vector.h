// A vector register that holds one real number from each of LANES matrices. All the code that
// depends on the instruction set is here: for x86, for Arm, and plain loops for the others.
//
// Products and sums are fused only where the code says so. Two branches of a kernel then round
// alike, so a matrix's result cannot depend on which branch its neighbours caused.

#pragma once

#include "../precision.h"

#if defined(__AVX2__)
#include <immintrin.h>
#define X86_WIDTH(name) _mm256_##name
#elif defined(__SSE2__)
#include <emmintrin.h>
#define X86_WIDTH(name) _mm_##name
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if IS_DOUBLE
#define X86(name) X86_WIDTH(name##_pd)
#define ARM(name) name##_f64
#else
#define X86(name) X86_WIDTH(name##_ps)
#define ARM(name) name##_f32
#endif

namespace {

#ifdef __AVX2__
constexpr int VECTOR_BYTES = 32;
#else
constexpr int VECTOR_BYTES = 16;
#endif
constexpr int LANES = VECTOR_BYTES / sizeof(Number);

typedef Number Real __attribute__((vector_size(VECTOR_BYTES)));
typedef Word Bits __attribute__((vector_size(VECTOR_BYTES)));
using Mask = decltype(Real{} < Real{});

INLINE Real splat(Number x) { return x - Real{}; }

INLINE Real select(Mask mask, Real yes, Real no) {
#ifdef __AVX2__
  return X86(blendv)(no, yes, Real(mask));
#else
  return Real((Mask(yes) & mask) | (Mask(no) & ~mask));
#endif
}

INLINE bool any(Mask mask) {
#ifdef __SSE2__
  return X86(movemask)(Real(mask)) != 0;
#else
  Word found = 0;
  UNROLLED for (int lane = 0; lane < LANES; ++lane) found |= mask[lane];
  return found != 0;
#endif
}

// Both return b if either is NaN.
#ifdef __SSE2__
INLINE Real maximum(Real a, Real b) { return X86(max)(a, b); }
INLINE Real minimum(Real a, Real b) { return X86(min)(a, b); }
#else
INLINE Real maximum(Real a, Real b) { return select(a > b, a, b); }
INLINE Real minimum(Real a, Real b) { return select(a < b, a, b); }
#endif

INLINE Real sqrt(Real x) {
#if defined(__SSE2__)
  return X86(sqrt)(x);
#elif defined(__aarch64__)
  return ARM(vsqrtq)(x);
#else
  UNROLLED for (int lane = 0; lane < LANES; ++lane) x[lane] = __builtin_sqrt(x[lane]);
  return x;
#endif
}

// These return c + a b and c - a b.
#if defined(__AVX2__)
INLINE Real mul_add(Real a, Real b, Real c) { return X86(fmadd)(a, b, c); }
INLINE Real mul_sub(Real a, Real b, Real c) { return X86(fnmadd)(a, b, c); }
#elif defined(__aarch64__)
INLINE Real mul_add(Real a, Real b, Real c) { return ARM(vfmaq)(c, a, b); }
INLINE Real mul_sub(Real a, Real b, Real c) { return ARM(vfmsq)(c, a, b); }
#else
INLINE Real mul_add(Real a, Real b, Real c) { return c + a * b; }
INLINE Real mul_sub(Real a, Real b, Real c) { return c - a * b; }
#endif

// Takes lane LANE from `yes` and the other lanes from `no`.
template <int LANE> INLINE Real with_lane(Real yes, Real no) {
#ifdef __AVX2__
  return X86(blend)(no, yes, 1 << LANE);
#else
  no[LANE] = yes[LANE];
  return no;
#endif
}

// Memory is moved in pieces of 16 bytes, within which every instruction set shuffles cheaply.
constexpr int PIECE = 16 / sizeof(Number);
typedef Number Piece __attribute__((vector_size(16), aligned(sizeof(Number)), may_alias));

// A vector holds one piece or two. If it holds one, `second` is ignored.
INLINE Real read_pieces(const Number *first, [[maybe_unused]] const Number *second) {
  const Piece low = *reinterpret_cast<const Piece *>(first);
#ifdef __AVX2__
  const Piece high = *reinterpret_cast<const Piece *>(second);
  return Real(_mm256_insertf128_ps(_mm256_castps128_ps256(__m128(low)), __m128(high), 1));
#else
  return low;
#endif
}

INLINE void write_pieces(Real x, Number *first, [[maybe_unused]] Number *second) {
#ifdef __AVX2__
  *reinterpret_cast<Piece *>(first) = Piece(_mm256_castps256_ps128(__m256(x)));
  *reinterpret_cast<Piece *>(second) = Piece(_mm256_extractf128_ps(__m256(x), 1));
#else
  *reinterpret_cast<Piece *>(first) = x;
#endif
}

// Within each piece, a and b get the interleaved low halves and high halves of both.
INLINE void interleave(Real &a, Real &b) {
#if defined(__SSE2__)
  const Real low = X86(unpacklo)(a, b), high = X86(unpackhi)(a, b);
#elif IS_DOUBLE
  const Real low = {a[0], b[0]}, high = {a[1], b[1]};
#else
  const Real low = {a[0], b[0], a[1], b[1]}, high = {a[2], b[2], a[3], b[3]};
#endif
  a = low, b = high;
}

INLINE void transpose_pieces(Real (&x)[PIECE]) {
#if !IS_DOUBLE
  interleave(x[0], x[2]), interleave(x[1], x[3]), interleave(x[2], x[3]);
#endif
  interleave(x[0], x[1]);
}

}  // namespace
