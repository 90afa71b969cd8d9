// What the threads of one call share, and the scratch memory that each has to itself.
//
// The files that include this are compiled for different instruction sets. The unnamed namespace
// stops the linker from merging a function of one set with the same function of another.

#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#pragma GCC visibility push(default)
extern "C" {
#include "interface.h"
}
#pragma GCC visibility pop

#define EXPORT extern "C" __attribute__((visibility("default")))
#define INLINE inline __attribute__((always_inline))
// This saves time to compile where a function has many callers and gains nothing by inlining.
#define NOINLINE inline __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(condition, false)
#define UNROLLED _Pragma("GCC unroll 16")

using Index = int64_t;

struct Work {
  const Task &task;
  uintptr_t addresses[NAME_COUNT];
  Index first, last;
  // So many threads take matrices, and each may use `threads_per_matrix`, itself included.
  int threads, threads_per_matrix;
  double deadline;  // It is 0 if the call has no time limit.
  // These change, so they have a cache line of their own.
  alignas(64) Index next;
  int status, in_lapack;
};

struct Chunk {
  Index first, last;
};

// Returns this thread's next matrices, in whole groups. An empty chunk means that the call is over.
Chunk claim_chunk(Work &work, Index group);

namespace {

constexpr int NOT_FINITE = -1, NO_CONVERGENCE = -2, OUTSIDE_DOMAIN = -3;

template <class T> INLINE constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> INLINE constexpr T max(T a, T b) { return b > a ? b : a; }

// An operand that is None has no rows, and an `info` that the caller skips has no address.
INLINE bool has(const Work &work, Name name) {
  return work.task.operands[name].rows > 0 && work.addresses[name] != 0;
}

INLINE void set_status(Work &work, int flag) {
  __atomic_fetch_or(&work.status, flag, __ATOMIC_RELAXED);
}

INLINE void set_error_flag(const Work &work) {
  if (const uintptr_t flag = work.addresses[ERROR_FLAG])
    __atomic_store_n(reinterpret_cast<int32_t *>(flag), 1, __ATOMIC_RELAXED);
}

INLINE void request_fallback(Work &work, Index matrix) {
  reinterpret_cast<char *>(work.addresses[FALLBACK])[matrix] = 1;
  set_status(work, NEEDS_FALLBACK);
}

// Memory that is freed with this object. A request that fails returns null and sets `failed`.
class Scratch {
 public:
  Scratch() {}
  Scratch(const Scratch &) = delete;
  ~Scratch() {
    while (void *block = blocks) blocks = *static_cast<void **>(block), free(block);
  }

  template <class T> T *take(Index count) {
    const size_t bytes = (count * sizeof(T) + LINE - 1) / LINE * LINE;
    if (bytes > sizeof small - used) return static_cast<T *>(allocate(bytes));
    used += bytes;
    return reinterpret_cast<T *>(small + used - bytes);
  }

  bool failed = false;

 private:
  static constexpr size_t LINE = 64;

  NOINLINE void *allocate(size_t bytes) {
    void *block = malloc(bytes + 2 * LINE);
    if (!block) return failed = true, nullptr;
#ifdef MADV_HUGEPAGE
    // The block may be fresh from the system, and faults on small pages are slow.
    constexpr uintptr_t HUGE_PAGE = 2 << 20;
    const uintptr_t start = (uintptr_t(block) + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    const uintptr_t end = (uintptr_t(block) + bytes) / HUGE_PAGE * HUGE_PAGE;
    if (start < end) madvise(reinterpret_cast<void *>(start), end - start, MADV_HUGEPAGE);
#endif
    *static_cast<void **>(block) = blocks;
    blocks = block;
    return reinterpret_cast<void *>((reinterpret_cast<uintptr_t>(block) / LINE + 2) * LINE);
  }

  alignas(LINE) char small[8192];
  size_t used = 0;
  void *blocks = nullptr;
};

// Calls body(first, count) on this thread's part of the batch, at most `group` matrices at a time.
template <class Body>
INLINE void share_batch(Work &work, const Scratch &scratch, Index group, Body body) {
  if (scratch.failed) return set_status(work, OUT_OF_MEMORY);
  while (true) {
    auto [first, last] = claim_chunk(work, group);
    if (first == last) return;
    for (; first < last; first += group) body(first, min(group, last - first));
  }
}

// Calls body(0) to body(count - 1), each on a thread of its own.
template <class Body> void in_parallel(Index count, Body body) {
  if (count == 1) return body(0);
  Task task = {};
  task.address_count = 1, task.names[0] = A, task.chunk = count;
  task.kernel = [](Work *work) {
    const Body &body = *reinterpret_cast<const Body *>(work->addresses[A]);
    share_batch(*work, Scratch(), 1, [&](Index part, Index) { body(part); });
  };
  const uintptr_t address = reinterpret_cast<uintptr_t>(&body);
  solvers_run(&task, &address, 0, count, count);
}

struct Named {
  const char *name;
  Kernel kernel;
};

template <int COUNT> Kernel find(const Named (&kernels)[COUNT], const char *name) {
  for (const Named &each : kernels)
    if (strcmp(each.name, name) == 0) return each.kernel;
  return nullptr;
}

}  // namespace
