// What the threads of one run share, and the scratch memory that each has to itself.
//
// Files that include this are compiled for different instruction sets. Nothing here may become a
// symbol that the linker could merge across them, hence the unnamed namespace.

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
// For what has many callers and gains nothing by being copied into them, but time to compile.
#define OUTLINE inline __attribute__((noinline))

using Index = int64_t;

struct Work {
  const Task &task;
  const uintptr_t *addresses;
  Index last;
  // The threads that take matrices, and how many each may use on one, itself included.
  int threads, team;
  // These change, so they keep off the cache line of the others.
  alignas(64) Index next;
  int outcome;
};

namespace {

constexpr int NOT_FINITE = -1, NO_CONVERGENCE = -2;

template <class T> INLINE constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> INLINE constexpr T max(T a, T b) { return b > a ? b : a; }

// An operand that is None has no rows, and an `info` that nobody wants has no address.
INLINE bool has(const Work &work, int operand) {
  return work.task.operands[operand].rows > 0 && work.addresses[operand] != 0;
}

INLINE void note(Work &work, int outcome) {
  __atomic_fetch_or(&work.outcome, outcome, __ATOMIC_RELAXED);
}

INLINE void sound_alarm(const Work &work) {
  if (const uintptr_t alarm = work.addresses[work.task.operand_count])
    __atomic_store_n(reinterpret_cast<int32_t *>(alarm), 1, __ATOMIC_RELAXED);
}

// Leaves a matrix to the general path: its rank is in doubt, or it has an extreme pivot.
INLINE void mark_in_doubt(Work &work, Index matrix) {
  reinterpret_cast<char *>(work.addresses[work.task.operand_count + 1])[matrix] = 1;
  note(work, IN_DOUBT);
}

// Freed when the kernel returns. A request that fails gives null, and is remembered.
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

  OUTLINE void *allocate(size_t bytes) {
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

// Calls body(first, count) on this thread's share of the batch, at most `step` matrices at a time.
// Shares start long, so that threads seldom touch one page, and shrink so that all end together.
template <class Body> INLINE void share(Work &work, const Scratch &scratch, Index step, Body body) {
  if (scratch.failed) return note(work, OUT_OF_MEMORY);
  while (true) {
    const Index left = work.last - __atomic_load_n(&work.next, __ATOMIC_RELAXED);
    if (left <= 0) return;
    const Index length = work.threads == 1 ? left : (left / (3 * work.threads * step) + 1) * step;
    Index first = __atomic_fetch_add(&work.next, length, __ATOMIC_RELAXED);
    for (const Index last = min(first + length, work.last); first < last; first += step)
      body(first, min(step, last - first));
  }
}

// Calls body(0) to body(count - 1), on as many threads.
template <class Body> void in_parallel(Index count, Body body) {
  Task task = {};
  task.kernel = [](Work *work) {
    const Body &body = *reinterpret_cast<const Body *>(work->addresses[0]);
    share(*work, Scratch(), 1, [&](Index part, Index) { body(part); });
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
