// Stands in for the GPUs' header of this name, so that their code for one thread compiles here.

#pragma once

#define DEVICE INLINE
#define UNROLLED(i, first, end) _Pragma("GCC unroll 16") for (int i = (first); i < (end); ++i)
#define ROLLED(i, first, end) for (int i = (first); i < (end); ++i)
#define INDEPENDENT _Pragma("GCC ivdep")
#define COPIED_AS_PAIR(Struct, Member)

// The headers mention these in code that the CPU does not use.
constexpr int LANES = 1;
constexpr struct { int x; } threadIdx{0}, blockIdx{0}, blockDim{1}, gridDim{1};
template <class T> T shuffle(T x, int, int) { return x; }
template <class T> T shuffle_xor(T x, int) { return x; }

template <class To, class From> INLINE To bit_cast(From x) {
  To y;
  memcpy(&y, &x, sizeof y);
  return y;
}
INLINE int __float_as_int(float x) { return bit_cast<int>(x); }
INLINE float __int_as_float(int x) { return bit_cast<float>(x); }
INLINE int __double2hiint(double x) { return bit_cast<int64_t>(x) >> 32; }
INLINE double __hiloint2double(int high, unsigned low) {
  return bit_cast<double>(uint64_t(high) << 32 | low);
}
