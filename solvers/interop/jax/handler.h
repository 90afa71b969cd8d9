// What Python and the handler share. cffi parses this file after the native library's interface.h.

// One of XLA's row-major arrays. A call has its operands, and then its results.
typedef struct {
  uintptr_t address;
  int64_t rank;
  const int64_t *dims;
} Buffer;

enum { NO_BUFFER = -1, FALLBACK_MARKS = -2, SCRATCH = -3 };
enum { MOST_BUFFERS = 32, MOST_WORDS = 128, MESSAGE_BYTES = 2048 };

// How the handler runs a call by itself on the CPU. With no threads it leaves that to Python.
typedef struct {
  Task task;
  int64_t count;
  int threads;
  // For each of the task's addresses, the index of its buffer or one of the constants above.
  int sources[NAME_COUNT];
  // The index of the buffer of pivots that must be checked first, or NO_BUFFER.
  int pivots;
} Direct;

// A GPU kernel's launch. Each word of its argument has the address of its source added to it.
typedef struct {
  uintptr_t function;
  int blocks, threads, shared_bytes, word_count;
  int64_t words[MOST_WORDS];
  int sources[MOST_WORDS];
} Launch;

// How the handler runs a call by itself on a GPU. With no `launch_kernel`, which is the address of
// the driver's cuLaunchKernel, it leaves that to Python. solvers_add_launch gives it each launch.
typedef struct {
  uintptr_t launch_kernel;
  int64_t scratch_bytes;
} Recorded;

// The text that describes a call, and its buffers. On a GPU they are ready on the stream.
typedef struct {
  const char *text;
  const Buffer *buffers;
  int count, is_on_gpu;
  uintptr_t stream;
} Question;

// Fills `plan`, which is a Direct or a Recorded, or runs the call if that is null. A failure leaves
// a `message`.
typedef void (*InPython)(const Question *question, void *plan, char *message);
