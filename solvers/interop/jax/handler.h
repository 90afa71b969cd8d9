// What Python and the handler share. cffi parses this file after the native library's interface.h.

// One of XLA's row-major arrays. A call has its operands, and then its results.
typedef struct {
  uintptr_t address;
  int64_t rank;
  const int64_t *dims;
} Buffer;

enum { NO_BUFFER = -1, FALLBACK_MARKS = -2, MOST_BUFFERS = 32, MESSAGE_BYTES = 2048 };

// How the handler runs a call by itself. With no threads it cannot, and leaves that to Python.
typedef struct {
  Task task;
  int64_t count;
  int threads;
  // For each of the task's addresses, the index of its buffer or one of the constants above.
  int sources[NAME_COUNT];
  // The index of the buffer of pivots that must be checked first, or NO_BUFFER.
  int pivots;
} Direct;

// Fills `direct`, or runs the call if that is null. A failure leaves a `message`.
typedef void (*InPython)(const char *call, const Buffer *buffers, int count, Direct *direct,
                         char *message);
