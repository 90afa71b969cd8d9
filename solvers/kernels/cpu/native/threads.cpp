// Runs a kernel on several threads, which last only as long as the call.
//
// Starting one takes some 20 us, which the planner weighs against the work. In return there is no
// pool: nothing spins between calls, nothing is lost in a fork, and each call's threads inherit the
// caller's affinity and floating-point modes.

#include <pthread.h>

#include "work.h"

namespace {

// LAPACK builds keep buffers on the stack, and some systems' default is 128 KB.
constexpr size_t STACK_BYTES = 8 << 20;

struct Member {
  Work *work;
  int rank;
};

// Each thread starts two more, so that many are soon running. If one cannot be started, the others
// do its share.
void *serve(void *argument) {
  const Member self = *static_cast<Member *>(argument);
  Work &work = *self.work;
  Member members[2];
  pthread_t threads[2];
  int started = 0;
  for (int rank = 2 * self.rank + 1; rank < min(2 * self.rank + 3, work.threads); ++rank) {
    pthread_attr_t attributes;
    if (__atomic_load_n(&work.next, __ATOMIC_RELAXED) >= work.last) break;
    if (pthread_attr_init(&attributes) != 0) break;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    members[started] = {&work, rank};
    started += pthread_create(&threads[started], &attributes, serve, &members[started]) == 0;
    pthread_attr_destroy(&attributes);
  }
  work.task.kernel(&work);
  while (started > 0) pthread_join(threads[--started], nullptr);
  return nullptr;
}

}  // namespace

int solvers_run(const Task *task, const uintptr_t *addresses, int64_t first, int64_t last,
                int threads) {
  const int takers = max<Index>(min<Index>(threads, last - first), 1);
  Work work = {*task, addresses, last, takers, threads / takers, first, 0};
  Member caller = {&work, 0};
  serve(&caller);
  // A thread without scratch takes no matrices, so its lack matters only if some are left.
  return work.next < last ? work.outcome : work.outcome & ~OUT_OF_MEMORY;
}

int solvers_vector_level() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return __builtin_cpu_supports("avx512f") ? 2 : 1;
#endif
  return 0;
}
