// What differs between CUDA and HIP. No other file names a vendor's intrinsic.
//
// A wave is a warp or a wavefront, of LANES lanes. Every lane of a wave must reach each shuffle,
// vote and sync_wave() together, since HIP has no masks. The host defines LANES.

#pragma once

using Index = long long;

// An array stays in registers only if every loop over it is unrolled.
#define PRAGMA(text) _Pragma(#text)
#define UNROLL PRAGMA(unroll)
#define UNROLL_BY(times) PRAGMA(unroll times)
#define NO_UNROLL UNROLL_BY(1)
#define UNROLLED(i, first, end) UNROLL for (int i = (first); i < (end); ++i)
#define ROLLED(i, first, end) NO_UNROLL for (int i = (first); i < (end); ++i)

// Loops that spread a range over the blocks of a launch, and over the threads of a block.
#define GRID_STRIDE(i, end) for (Index i = blockIdx.x; i < (end); i += gridDim.x)
#define BLOCK_STRIDE(T, i, first, end) for (T i = (first) + threadIdx.x; i < (end); i += blockDim.x)

// No turn of this loop depends on another. That matters where the CPU runs the same code.
#define INDEPENDENT

#define LIKELY(condition) __builtin_expect(condition, true)

#if defined(__HIPCC_RTC__)

// Clang works out a constant at file scope as host code, so what it calls must be that too.
#define DEVICE __host__ __device__ __forceinline__
// Clang may otherwise call a long lambda, and keep what it captures in scratch memory.
#define INLINED [[clang::always_inline]]
// A second bound counts resident blocks in CUDA. HIP would read it as waves on each SIMD unit.
#define KERNEL(threads, ...) extern "C" __global__ void __launch_bounds__(threads)

template <class T> DEVICE T shuffle(T x, int lane, int width = LANES) {
  return __shfl(x, lane, width);
}
template <class T> DEVICE T shuffle_xor(T x, int mask) { return __shfl_xor(x, mask, LANES); }
DEVICE unsigned long long wave_votes(bool vote) { return __ballot(vote); }
DEVICE void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

#else

#define DEVICE __device__ __forceinline__
#define INLINED
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)

template <class T> DEVICE T shuffle(T x, int lane, int width = LANES) {
  return __shfl_sync(~0u, x, lane, width);
}
template <class T> DEVICE T shuffle_xor(T x, int mask) { return __shfl_xor_sync(~0u, x, mask); }
DEVICE unsigned long long wave_votes(bool vote) { return __ballot_sync(~0u, vote); }
DEVICE void sync_wave() { __syncwarp(); }

#endif

// As functions, these would be optimised apart from their callers, and make getrf_update spill.
#define LANE_ID (threadIdx.x % LANES)
#define WAVE_ID (threadIdx.x / LANES)

// The same, in a form that tells the compiler that a wave's lanes agree.
DEVICE int uniform_wave_id() { return shuffle(int(WAVE_ID), 0); }

// The lane, kept in a register, for a chain of short steps; see pinned_shared_memory().
DEVICE int pinned_lane_id() { return shuffle(int(LANE_ID), LANE_ID); }

DEVICE bool any_lane(bool vote) { return wave_votes(vote) != 0; }
DEVICE void sync_block() { __syncthreads(); }
DEVICE bool any_thread(bool vote) { return __syncthreads_or(vote); }  // also a barrier

// The blocks of a cluster run at the same time, so they can wait for each other, and then see what
// the others wrote. A host asks for several only where they exist. An emulator brings its own.
//
// They can also write to each other's shared memory. Such a write is counted, in bytes, by a word
// of the block that gets it. One thread says how many are due, and all wait for them. That is an
// mbarrier, whose phases alternate in parity. It needs no fence, so it takes half a barrier's time.
using Arrivals = unsigned long long;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define IN_CLUSTERS_OF(blocks) __cluster_dims__(blocks, 1, 1)
DEVICE void meet_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
DEVICE unsigned shared_address(const void *place) { return __cvta_generic_to_shared(place); }
// For two such words. It waits for the other blocks to do the same.
DEVICE void start_counting(Arrivals *arrivals) {
  if (threadIdx.x < 2)
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;"
                 ::"r"(shared_address(arrivals + threadIdx.x)) : "memory");
  __syncthreads();
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}
DEVICE void send_words(int block, void *place, const int *words, int count, Arrivals &arrivals) {
  unsigned to = shared_address(place), counter = shared_address(&arrivals);
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(to) : "r"(block));
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(counter) : "r"(block));
#define SEND "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes"
  if (count == 1)
    asm volatile(SEND ".b32 [%0], %2, [%1];" ::"r"(to), "r"(counter), "r"(words[0]) : "memory");
  else if (count == 2)
    asm volatile(SEND ".v2.b32 [%0], {%2, %3}, [%1];"
                 ::"r"(to), "r"(counter), "r"(words[0]), "r"(words[1]) : "memory");
  else
    asm volatile(SEND ".v4.b32 [%0], {%2, %3, %4, %5}, [%1];"
                 ::"r"(to), "r"(counter), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
#undef SEND
}
DEVICE void await_bytes(Arrivals &arrivals, int bytes, int parity) {
  const unsigned counter = shared_address(&arrivals);
  if (threadIdx.x == 0)
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 ::"r"(counter), "r"(bytes) : "memory");
  for (int is_done = false; !is_done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                 "  selp.b32 %0, 1, 0, p; }"
                 : "=r"(is_done) : "r"(counter), "r"(parity) : "memory");
}
#else
#define IN_CLUSTERS_OF(blocks)
__device__ void meet_cluster();
__device__ void start_counting(Arrivals *arrivals);
__device__ void send_words(int block, void *place, const int *words, int count, Arrivals &arrivals);
__device__ void await_bytes(Arrivals &arrivals, int bytes, int parity);
#endif

// All shared memory is dynamic, so its size is decided in one place, on the host.
extern __shared__ __attribute__((aligned(16))) char shared_bytes[];
template <class T> DEVICE T *shared_memory() { return reinterpret_cast<T *>(shared_bytes); }

// The same, kept in a register. Under pressure, NVIDIA's compiler reads the address from a special
// register at each use, which is slow enough to show in a chain of short steps.
template <class T> DEVICE T *pinned_shared_memory() {
#if defined(__CUDA_ARCH__)
  const unsigned address = shuffle(unsigned(__cvta_generic_to_shared(shared_bytes)), 0);
  return static_cast<T *>(__builtin_assume_aligned(__cvta_shared_to_generic(address), 16));
#else
  return shared_memory<T>();
#endif
}

// The hardware's own approximations. They treat a subnormal argument or result as zero. In float
// they are off by two ulp at worst. In double they use and give only the leading 20 bits.
#if defined(__CUDA_ARCH__)
DEVICE float approximate_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
DEVICE float approximate_rsqrt(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
DEVICE double approximate_reciprocal(double x) {
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  return y;
}
DEVICE double approximate_rsqrt(double x) {
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  return y;
}
#endif

// Two ulp at worst, and for normal numbers only. An emulator brings its own approximations.
#if defined(__HIPCC_RTC__)
DEVICE float rough_reciprocal(float x) { return 1 / x; }
DEVICE float rough_rsqrt(float x) { return rsqrtf(x); }
DEVICE double rough_reciprocal(double x) { return 1 / x; }
DEVICE double rough_rsqrt(double x) { return rsqrt(x); }
#else
DEVICE float rough_reciprocal(float x) { return approximate_reciprocal(x); }
DEVICE float rough_rsqrt(float x) { return approximate_rsqrt(x); }
// One step of third order completes the 20 bits.
DEVICE double rough_reciprocal(double x) {
  const double y = approximate_reciprocal(x), error = fma(-x, y, 1.0);
  return fma(fma(error, error, error), y, y);
}
DEVICE double rough_rsqrt(double x) {
  const double y = approximate_rsqrt(x), error = fma(-x * y, y, 1.0);
  return fma(fma(error, 0.375, 0.5), error * y, y);
}
#endif

// A wave adds a 16 x 4 matrix times a 4 x 8 one to a 16 x 8 one, in double precision. Lane 4 g + t
// gives entries (g, t) and (g + 8, t) of the first and (t, g) of the second. It has entries 2 t and
// 2 t + 1 of the result's rows g and g + 8. Only Hopper's is used, and an emulator brings its own.
#if defined(__HIPCC_RTC__) || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 900)
constexpr bool HAS_MATRIX_INSTRUCTION = false;
#else
constexpr bool HAS_MATRIX_INSTRUCTION = true;
#endif
template <class T> DEVICE void matrix_multiply_add(T *upper, T *lower, T above, T below, T right) {
#if defined(__CUDA_ARCH__)
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"
               " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
               : "d"(above), "d"(below), "d"(right));
#elif !defined(__HIPCC_RTC__)
  emulate_mma(upper, lower, above, below, right);
#endif
}

// A copy from global to shared memory that needs no register and, where the hardware allows, does
// not wait. This thread's copies have all arrived after finish_copies(). They can also be closed
// into groups, to wait for all but the latest few. A streamed one, of 16 bytes, passes by the cache
// of the multiprocessor, whose few free lines would bound the copies in flight.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
template <class T> DEVICE void start_copy(T &to, const T &from, bool wanted = true) {
  const unsigned address = __cvta_generic_to_shared(&to);
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %3, 0;"
               "  @p cp.async.ca.shared.global [%0], [%1], %2; }"
               ::"r"(address), "l"(&from), "n"(sizeof(T)), "r"(int(wanted)) : "memory");
}
template <class T> DEVICE void start_streaming(T &to, const T &from, bool wanted = true) {
  static_assert(sizeof(T) == 16);
  const unsigned address = __cvta_generic_to_shared(&to);
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0;"
               "  @p cp.async.cg.shared.global [%0], [%1], 16; }"
               ::"r"(address), "l"(&from), "r"(int(wanted)) : "memory");
}
DEVICE void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
DEVICE void close_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int LATEST> DEVICE void finish_copies_but() {
  asm volatile("cp.async.wait_group %0;" ::"n"(LATEST) : "memory");
}
#else
template <class T> DEVICE void start_copy(T &to, const T &from, bool wanted = true) {
  if (wanted) to = from;
}
template <class T> DEVICE void start_streaming(T &to, const T &from, bool wanted = true) {
  start_copy(to, from, wanted);
}
DEVICE void finish_copies() {}
DEVICE void close_copies() {}
template <int LATEST> DEVICE void finish_copies_but() {}
#endif

// The largest of a whole wave's integers.
DEVICE int wave_max(int x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0u, x);
#else
  UNROLL for (int mask = LANES / 2; mask > 0; mask /= 2)
    if (const int other = shuffle_xor(x, mask); other > x) x = other;
  return x;
#endif
}

// Returns x, but hides that from the compiler. What depends on the result is then computed where it
// is used, and is not kept in registers from before a loop.
DEVICE int opaque(int x) {
#if defined(__CUDA_ARCH__)
  asm volatile("" : "+r"(x));
#elif defined(__AMDGCN__)
  asm volatile("" : "+v"(x));
#endif
  return x;
}

// Hints that only AMD's compiler needs, to keep a thread's arrays in its registers.
#if defined(__AMDGCN__)
// It keeps whatever a loop could reuse, however many registers that takes.
DEVICE int recomputed(int x) { return opaque(x); }
// Reads a kernel's argument where the launch left it. A copy would fill the scalar registers.
template <class T> DEVICE const T &in_place(const T &) {
  return *(const T *)__builtin_amdgcn_kernarg_segment_ptr();
}
// It copies a struct as bytes, so a choice between two elements would put their array in memory.
#define COPIED_AS_PAIR(Struct, Member)                                                     \
  typedef Member Pair __attribute__((ext_vector_type(2), may_alias));                      \
  DEVICE Struct(const Struct &x) { *this = x; }                                            \
  DEVICE Struct &operator=(const Struct &x) {                                              \
    return *reinterpret_cast<Pair *>(this) = *reinterpret_cast<const Pair *>(&x), *this;   \
  }
#else
DEVICE int recomputed(int x) { return x; }
template <class T> DEVICE T in_place(const T &argument) { return argument; }
#define COPIED_AS_PAIR(Struct, Member)
#endif
