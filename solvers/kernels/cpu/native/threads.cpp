// Runs a kernel on several threads, which last only as long as the call.
//
// Starting a thread takes about 20 us, which the planner weighs against the work. In return there
// is no pool: nothing spins between calls, a fork is safe, and the threads inherit the caller's
// affinity and floating-point modes.

#include <pthread.h>
#include <time.h>

#include "work.h"

namespace {

// LAPACK builds keep buffers on the stack, and some systems' default is 128 KB.
constexpr size_t STACK_BYTES = 8 << 20;

double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

struct Worker {
  Work *work;
  int rank;
};

// Each thread starts two more, so that many are soon running. If one cannot be started, the others
// do its share.
void *run_worker(void *argument) {
  const Worker self = *static_cast<Worker *>(argument);
  Work &work = *self.work;
  Worker workers[2];
  pthread_t threads[2];
  int started = 0;
  for (int rank = 2 * self.rank + 1; rank < min(2 * self.rank + 3, work.threads); ++rank) {
    pthread_attr_t attributes;
    if (__atomic_load_n(&work.next, __ATOMIC_RELAXED) >= work.last) break;
    if (pthread_attr_init(&attributes) != 0) break;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    workers[started] = {&work, rank};
    started += pthread_create(&threads[started], &attributes, run_worker, &workers[started]) == 0;
    pthread_attr_destroy(&attributes);
  }
  work.task.kernel(&work);
  while (started > 0) pthread_join(threads[--started], nullptr);
  return nullptr;
}

}  // namespace

// Chunks start long, so that threads seldom touch the same page, and shrink so that all threads end
// together. For the same reason, a call that is past its deadline stops after a whole round.
Chunk claim_chunk(Work &work, Index group) {
  const Index round = work.threads * group;
  const bool is_late = work.deadline != 0 && now() > work.deadline;
  Index first = __atomic_load_n(&work.next, __ATOMIC_RELAXED), last;
  do {
    const Index left = work.last - first, done = first - work.first;
    if (left == 0 || (is_late && done > 0 && done % round == 0)) return {};
    const Index fair = work.threads == 1 ? left : (left / (3 * round) + 1) * group;
    last = first + min(is_late ? group : min(fair, work.task.chunk), left);
  } while (!__atomic_compare_exchange_n(&work.next, &first, last, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED));
  return {first, last};
}

int64_t solvers_run(const Task *task, const uintptr_t *addresses, int64_t first, int64_t last,
                    int threads) {
  const int workers = max<Index>(min<Index>(threads, last - first), 1);
  const double deadline = last - first > task->chunk ? now() + task->seconds : 0;
  Work work = {*task, {}, first, last, workers, threads / workers, deadline, first, 0, 0};
  for (int i = 0; i < task->address_count; ++i) work.addresses[task->names[i]] = addresses[i];
  Worker caller = {&work, 0};
  run_worker(&caller);
  // A thread without scratch takes no matrices. That is an error only if no thread took any.
  if (work.next > first) work.status &= ~OUT_OF_MEMORY;
  return (last - work.next) << STATUS_BITS | work.status;
}

int solvers_vector_level() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return __builtin_cpu_supports("avx512f") ? 2 : 1;
#endif
  return 0;
}
