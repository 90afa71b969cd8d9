// What a kernel sees of its GPU, for the host compiler: CUDA's names at 32 lanes, HIP's at 64.
// Like NVRTC and hipRTC, it offers no system header.

#define __host__
#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)

#define memcpy __builtin_memcpy

struct Dim { unsigned x; };
extern Dim threadIdx, blockIdx, blockDim, gridDim;

// Each waits for the others. The word that every lane brought is then in the array.
void meet_block();
void meet_wave(unsigned long long word, int kind);
extern unsigned long long wave_words[EMULATED_LANES];
// These meet too: a bit for each lane's vote, and whether any thread voted.
unsigned long long wave_votes_of(bool vote);
bool block_votes_of(bool vote);

template <class To, class From> inline To bits_as(From x) {
  To y{};
  __builtin_memcpy(&y, &x, sizeof x < sizeof y ? sizeof x : sizeof y);
  return y;
}

template <class T> inline T exchange(T x, int lane) {
  static_assert(__is_same(T, int) || __is_same(T, unsigned) || __is_same(T, long long) ||
                __is_same(T, unsigned long long) || __is_same(T, float) || __is_same(T, double));
  meet_wave(bits_as<unsigned long long>(x), sizeof x);
  return bits_as<T>(wave_words[lane]);
}
template <class T> inline T exchange_in_group(T x, int lane, int width) {
  if (width & (width - 1)) __builtin_trap();  // A GPU's groups are powers of two.
  return exchange(x, (threadIdx.x % EMULATED_LANES & -width) + (lane & (width - 1)));
}

#if EMULATED_LANES == 64
#define __HIPCC_RTC__
template <class T> inline T __shfl(T x, int lane, int width) {
  return exchange_in_group(x, lane, width);
}
template <class T> inline T __shfl_xor(T x, int mask, int) {
  return exchange(x, threadIdx.x % 64 ^ mask);
}
inline unsigned long long __ballot(bool vote) { return wave_votes_of(vote); }
inline void __builtin_amdgcn_fence(int, const char *) {}
inline void __builtin_amdgcn_wave_barrier() { meet_wave(0, 0); }
#else
template <class T> inline T __shfl_sync(unsigned, T x, int lane, int width) {
  return exchange_in_group(x, lane, width);
}
template <class T> inline T __shfl_xor_sync(unsigned, T x, int mask) {
  return exchange(x, threadIdx.x % 32 ^ mask);
}
inline unsigned __ballot_sync(unsigned, bool vote) { return wave_votes_of(vote); }
// PTX's mma.m16n8k4 in double. A meeting carries one word, so each lane brings an address.
inline void emulate_mma(double *upper, double *lower, double above, double below, double right) {
  const double own[3] = {above, below, right};
  meet_wave(bits_as<unsigned long long>(&own[0]), 8);
  const int group = threadIdx.x % 32 / 4, place = threadIdx.x % 4;
  for (int k = 0; k < 4; ++k)
    for (int j = 0; j < 2; ++j) {
      const double *left = bits_as<double *>(wave_words[4 * group + k]);
      const double factor = bits_as<double *>(wave_words[4 * (2 * place + j) + k])[2];
      upper[j] += left[0] * factor, lower[j] += left[1] * factor;
    }
  meet_wave(0, 0);
}
inline void __syncwarp() { meet_wave(0, 0); }
#endif

inline void __syncthreads() { meet_block(); }
inline int __syncthreads_or(int vote) { return block_votes_of(vote); }

// Threads switch only where they meet, so these are atomic as they stand.
template <class T> inline T atomicMax(T *p, T x) { T old = *p; *p = x > old ? x : old; return old; }
template <class T> inline T atomicMin(T *p, T x) { T old = *p; *p = x < old ? x : old; return old; }
template <class T> inline T atomicAdd(T *p, T x) { T old = *p; *p = old + x; return old; }

inline int __float_as_int(float x) { return bits_as<int>(x); }
inline float __int_as_float(int x) { return bits_as<float>(x); }
inline long long __double_as_longlong(double x) { return bits_as<long long>(x); }
inline double __longlong_as_double(long long x) { return bits_as<double>(x); }
inline int __double2hiint(double x) { return bits_as<long long>(x) >> 32; }
inline int __double2loint(double x) { return bits_as<int>(x); }
inline double __hiloint2double(int high, int low) {
  return bits_as<double>((unsigned long long)high << 32 | unsigned(low));
}
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }

#define MATHS(name, parameters, arguments)                                                 \
  inline float name parameters(float) { return __builtin_##name##f arguments; }            \
  inline double name parameters(double) { return __builtin_##name arguments; }
#define ONE(T) (T x)
#define TWO(T) (T x, T y)
#define THREE(T) (T x, T y, T z)
MATHS(sqrt, ONE, (x))
MATHS(log, ONE, (x))
MATHS(log1p, ONE, (x))
MATHS(exp, ONE, (x))
MATHS(expm1, ONE, (x))
MATHS(rint, ONE, (x))
MATHS(pow, TWO, (x, y))
MATHS(fabs, ONE, (x))
MATHS(fmax, TWO, (x, y))
MATHS(fmin, TWO, (x, y))
MATHS(copysign, TWO, (x, y))
MATHS(fma, THREE, (x, y, z))
#undef ONE
#undef TWO
#undef THREE
#undef MATHS

// Reciprocals and roots that are about as wrong as the hardware's may be. The error depends only on
// the significand, so scaling by a power of two stays exact, and an exact result stays exact.

// Of the two floats around x, the farther one for half of all x: an error below one ulp.
inline float either_neighbour(double x) {
  const auto bits = bits_as<unsigned long long>(x);
  return bits_as<double>((bits + (bits >> 8 & 1) * 0x1fffffff) & ~0x1fffffffull);
}

#if EMULATED_LANES == 64
// HIP divides exactly. Its roots are good to one ulp, and accept subnormal numbers.
inline float rsqrtf(float x) { return either_neighbour(1 / sqrt(double(x))); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
#else
// PTX's rcp.approx.ftz and rsqrt.approx.ftz. In float, its manual allows one ulp and a relative
// 2^-22.9. In double they read and write only the upper word, which has 20 bits of the fraction.
inline float flushed(float x) { return fabs(x) < 0x1p-126f ? x * 0 : x; }
inline double flushed(double x) { return fabs(x) < 0x1p-1022 ? x * 0 : x; }
inline double upper_word(double x) { return flushed(__hiloint2double(__double2hiint(x), 0)); }
inline float approximate_reciprocal(float x) { return flushed(either_neighbour(1.0 / flushed(x))); }
inline float approximate_rsqrt(float x) { return either_neighbour(1 / sqrt(double(flushed(x)))); }
inline double approximate_reciprocal(double x) { return upper_word(1 / upper_word(x)); }
inline double approximate_rsqrt(double x) { return upper_word(1 / sqrt(upper_word(x))); }
#endif
