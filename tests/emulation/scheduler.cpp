// Runs a kernel's blocks one after another, each thread as a coroutine. Those of a cluster take
// turns from one of its barriers to the next.
//
// A wave runs as far as it can before the next one starts, and a thread until it has to meet
// others. That is the least lockstep a GPU may give, and the order flips from one launch or block
// to the next, so a missing barrier gives wrong numbers. Shared memory starts as NaN.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <ucontext.h>
#include <utility>
#include <vector>

using Word = unsigned long long;
struct Dim { unsigned x; };
Dim threadIdx, blockIdx, blockDim, gridDim;

constexpr int MOST_THREADS = 1024, STACK_BYTES = 1 << 17, SHARED_BYTES = 1 << 18;
alignas(16) char shared_bytes[SHARED_BYTES];
Word wave_words[64];  // what each lane of the running wave brought to its last meeting

namespace {

#if defined(__x86_64__)
// swapcontext makes a system call, which is most of a shuffle's cost.
using Coroutine = void *;
extern "C" void switch_stack(Coroutine *from, Coroutine *to);
asm(".text\nswitch_stack:\n"
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "mov %rsp, (%rdi); mov (%rsi), %rsp\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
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

// Why a thread stopped. The kind of a meeting is added to it.
enum Stop { DONE = 0, AT_WAVE = 1 << 8, AT_BLOCK = 1 << 9, VOTING = 1 << 10, AT_CLUSTER = 1 << 11 };

Coroutine scheduler, of_cluster[MOST_THREADS], *threads;  // the last are the running block's
alignas(16) char stacks[MOST_THREADS][STACK_BYTES + 320];  // staggered across the cache's sets
int stops[MOST_THREADS];
Word brought[MOST_THREADS], wave_votes;
bool block_voted;
void (*kernel)(const void *);
const void *arguments;
int lanes, step;
unsigned last_lane;
std::vector<std::vector<char>> memories;  // the shared memory of the cluster's waiting blocks
bool is_miscounted;

// Each lane hands over to the next, and only the last to the scheduler: it halves the switches.
void pause(int stop, Word word) {
  const unsigned self = threadIdx.x;
  stops[self] = stop, brought[self] = word;
  switch_stack(threads + self, self == last_lane ? &scheduler : threads + (threadIdx.x += step));
}

void start() {
  kernel(arguments);
  pause(DONE, 0);
}

bool agree(int first, int count) {
  return !std::memcmp(stops + first, stops + first + 1, (count - 1) * sizeof *stops);
}

bool run_wave(int first, bool backwards) {
  step = backwards ? -1 : 1, last_lane = backwards ? first : first + lanes - 1;
  for (;;) {
    threadIdx.x = backwards ? first + lanes - 1 : first;
    switch_stack(&scheduler, threads + threadIdx.x);
    if (!agree(first, lanes)) return false;
    if (!(stops[first] & AT_WAVE)) return true;
    std::copy_n(brought + first, lanes, wave_words);
    if (stops[first] & VOTING) wave_votes = std::accumulate(wave_words, wave_words + lanes, 0ull);
  }
}

// Until it ends, or waits for its cluster.
const char *run_block(bool backwards) {
  const int count = blockDim.x;
  for (;;) {
    for (int first = 0; first < count; first += lanes)
      if (!run_wave(backwards ? count - lanes - first : first, backwards))
        return "the lanes of a wave did not reach the same shuffle, vote or barrier";
    if (!agree(0, count)) return "the waves of a block did not reach the same barrier";
    if (stops[0] == DONE || stops[0] == AT_CLUSTER) return nullptr;
    block_voted = stops[0] & VOTING && std::accumulate(brought, brought + count, 0ull);
  }
}

const char *run_cluster(unsigned first, int blocks, int shared, bool backwards) {
  constexpr int GUARD = 4096;
  memories.assign(blocks, std::vector<char>(shared + GUARD, '\xff'));
  is_miscounted = false;
  for (unsigned t = 0; t < blocks * blockDim.x; ++t) prepare(of_cluster + t, stacks[t], start);
  for (int ended = 0; ended < blocks; backwards = !backwards) {
    if (ended) return "the blocks of a cluster did not reach the same barrier";
    for (int turn = 0; turn < blocks; ++turn) {
      const int rank = backwards ? blocks - 1 - turn : turn;
      blockIdx.x = first + rank, threads = of_cluster + rank * blockDim.x;
      std::copy_n(memories[rank].begin(), shared + GUARD, shared_bytes);
      if (const char *fault = run_block(backwards)) return fault;
      if (std::count(shared_bytes + shared, shared_bytes + shared + GUARD, '\xff') != GUARD)
        return "a block wrote past its shared memory";
      if (is_miscounted) return "a block awaited more or fewer bytes than it was sent";
      if (stops[0] == DONE) ++ended;
      else std::copy_n(shared_bytes, shared, memories[rank].begin());
    }
  }
  return nullptr;
}

}  // namespace

void meet_wave(Word word, int kind) { pause(AT_WAVE + kind, word); }
void meet_block() { pause(AT_BLOCK, 0); }
void meet_cluster() { pause(AT_CLUSTER, 0); }

// What is sent arrives at once, which is the earliest that it could overwrite something.
void start_counting(Word *arrivals) { arrivals[0] = arrivals[1] = 0, meet_cluster(); }
void send_words(int block, void *place, const int *words, int count, Word &arrivals) {
  const bool is_own = block == int(blockIdx.x % memories.size());
  char *const memory = is_own ? shared_bytes : memories.at(block).data();
  const auto there = [&](void *here) { return memory + ((char *)here - shared_bytes); };
  std::memcpy(there(place), words, 4 * count);
  *reinterpret_cast<Word *>(there(&arrivals)) += 4 * count;
}
void await_bytes(Word &arrivals, int bytes, int) {
  meet_cluster();
  if (threadIdx.x == 0) is_miscounted |= std::exchange(arrivals, 0) != Word(bytes);
}

Word wave_votes_of(bool vote) {
  pause(AT_WAVE + VOTING, Word(vote) << (threadIdx.x & (lanes - 1)));
  return wave_votes;
}

bool block_votes_of(bool vote) {
  pause(AT_BLOCK + VOTING, vote);
  return block_voted;
}

// Returns what went wrong, or null. One launch at a time.
extern "C" const char *launch(void (*entry)(const void *), void **parameters, int blocks,
                              int block_threads, int shared, int wave_lanes, int cluster) {
  static unsigned launches;
  if (blocks < 1 || blocks % cluster) return "a grid must have blocks, in whole clusters";
  if (cluster * block_threads > MOST_THREADS || block_threads % wave_lanes)
    return "a block must have whole waves, and a cluster at most 1024 threads";
  kernel = entry, arguments = parameters[0], lanes = wave_lanes;
  gridDim.x = blocks, blockDim.x = block_threads;
  ++launches;
  for (unsigned first = 0; first < gridDim.x; first += cluster)
    if (const char *fault = run_cluster(first, cluster, shared, (launches + first / cluster) % 2))
      return fault;
  return nullptr;
}
