// Runs a kernel's blocks one after another, each thread as a coroutine.
//
// A wave runs as far as it can before the next one starts, and a thread until it has to meet
// others. That is the least lockstep a GPU may give, and the order flips from one launch or block
// to the next, so a missing barrier gives wrong numbers. Shared memory starts as NaN.

#include <algorithm>
#include <cstring>
#include <ucontext.h>

using Word = unsigned long long;
struct Dim { unsigned x; };
Dim threadIdx, blockIdx, blockDim, gridDim;

constexpr int MOST_THREADS = 1024, STACK_BYTES = 1 << 17, SHARED_BYTES = 1 << 18;
alignas(16) char shared_bytes[SHARED_BYTES];

namespace {

#if defined(__x86_64__)
// swapcontext makes a system call, which is most of a shuffle's cost.
using Coroutine = void *;
extern "C" void switch_stack(Coroutine *from, Coroutine *to);
asm(".text\nswitch_stack:\n"
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "mov %rsp, (%rdi); mov (%rsi), %rsp\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; pop %rax; jmp *%rax");
void prepare(Coroutine *coroutine, char *stack, void (*start)()) {
  void **top = reinterpret_cast<void **>(stack + STACK_BYTES);
  top[-2] = reinterpret_cast<void *>(start);
  *coroutine = top - 8;
}
#else
using Coroutine = ucontext_t;
void switch_stack(Coroutine *from, Coroutine *to) { swapcontext(from, to); }
void prepare(Coroutine *coroutine, char *stack, void (*start)()) {
  getcontext(coroutine);
  coroutine->uc_stack = {stack, 0, STACK_BYTES};
  makecontext(coroutine, start, 0);
}
#endif

enum State { READY, AT_WAVE, AT_BLOCK, DONE };
struct Thread { Coroutine coroutine; State state; int kind; Word word; };

Thread threads[MOST_THREADS];
alignas(16) char stacks[MOST_THREADS][STACK_BYTES + 320];  // staggered across the cache's sets
Word wave_words[MOST_THREADS], block_words[MOST_THREADS];
Coroutine scheduler;
void (*kernel)(const void *);
const void *arguments;
int lanes;

void pause(State state, Word word, int kind) {
  Thread &self = threads[threadIdx.x];
  self.state = state, self.word = word, self.kind = kind;
  switch_stack(&self.coroutine, &scheduler);
}

void start() {
  kernel(arguments);
  pause(DONE, 0, 0);
}

bool agree(int first, int count) {
  return std::all_of(threads + first, threads + first + count, [&](const Thread &thread) {
    return thread.state == threads[first].state && thread.kind == threads[first].kind;
  });
}

void release(int first, int count, Word *words) {
  for (int t = first; t < first + count; ++t) words[t] = threads[t].word, threads[t].state = READY;
}

bool run_wave(int first, bool backwards) {
  for (;;) {
    for (int i = 0; i < lanes; ++i) {
      threadIdx.x = first + (backwards ? lanes - 1 - i : i);
      switch_stack(&scheduler, &threads[threadIdx.x].coroutine);
    }
    if (!agree(first, lanes)) return false;
    if (threads[first].state != AT_WAVE) return true;
    release(first, lanes, wave_words);
  }
}

const char *run_block(bool backwards) {
  const int count = blockDim.x;
  for (int t = 0; t < count; ++t) prepare(&threads[t].coroutine, stacks[t], start);
  for (;;) {
    for (int first = 0; first < count; first += lanes)
      if (!run_wave(backwards ? count - lanes - first : first, backwards))
        return "the lanes of a wave did not reach the same shuffle, vote or barrier";
    if (!agree(0, count)) return "the waves of a block did not reach the same barrier";
    if (threads[0].state == DONE) return nullptr;
    release(0, count, block_words);
  }
}

}  // namespace

const Word *meet_wave(Word word, int kind) {
  pause(AT_WAVE, word, kind);
  return wave_words + threadIdx.x / lanes * lanes;
}

const Word *meet_block(Word word, int kind) {
  pause(AT_BLOCK, word, kind);
  return block_words;
}

// Returns what went wrong, or null. One launch at a time.
extern "C" const char *launch(void (*entry)(const void *), void **parameters, int blocks,
                              int block_threads, int shared, int wave_lanes) {
  constexpr int GUARD = 4096;
  static unsigned launches;
  if (blocks < 1 || block_threads > MOST_THREADS || block_threads % wave_lanes)
    return "a grid must have blocks, each of whole waves and at most 1024 threads";
  kernel = entry, arguments = parameters[0], lanes = wave_lanes;
  gridDim.x = blocks, blockDim.x = block_threads;
  ++launches;
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
    std::memset(shared_bytes, 0xff, shared + GUARD);
    if (const char *fault = run_block((launches + blockIdx.x) % 2)) return fault;
    if (std::count(shared_bytes + shared, shared_bytes + shared + GUARD, '\xff') != GUARD)
      return "a block wrote past its shared memory";
  }
  return nullptr;
}
