// The custom call that XLA makes on the CPU. It asks Python once for the plan of each call and
// shape, and from then on runs that plan's native kernel by itself.

#include <fenv.h>
#include <stdint.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "xla/ffi/api/c_api.h"

extern "C" {
#include "interface.h"
// This one needs the one above.
#include "handler.h"
}

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

constexpr size_t KEPT_PLANS = 4096;

InPython in_python;
decltype(&solvers_run) run_kernel;
std::atomic<bool> has_python_left;

// These are never destroyed, since XLA's threads may outlive the process's destructors.
auto &running = *new std::shared_mutex;
auto &lock = *new std::mutex;
auto &plans = *new std::unordered_map<std::string, std::shared_ptr<const Direct>>;

// XLA flushes subnormal numbers to zero, but a huge matrix's scale and multipliers can be such.
#ifdef __x86_64__
// This takes far less time than the portable form, which also saves the x87's state.
struct WithSubnormals {
  static constexpr unsigned FLUSH_RESULTS = 0x8000, FLUSH_OPERANDS = 0x40;
  WithSubnormals() { __builtin_ia32_ldmxcsr(saved & ~(FLUSH_RESULTS | FLUSH_OPERANDS)); }
  ~WithSubnormals() { __builtin_ia32_ldmxcsr(saved); }
  const unsigned saved = __builtin_ia32_stmxcsr();
};
#else
struct WithSubnormals {
  WithSubnormals() { fegetenv(&saved), fesetenv(FE_DFL_ENV); }
  ~WithSubnormals() { fesetenv(&saved); }
  fenv_t saved;
};
#endif

struct Call {
  explicit Call(const XLA_FFI_CallFrame &frame) {
    const auto &attribute = *static_cast<XLA_FFI_ByteSpan *>(frame.attrs.attrs[0]);
    key.reserve(attribute.len + 256);
    key.append(attribute.ptr, attribute.len).push_back(0);
    for (int i = 0; i < frame.args.size; ++i) add(frame.args.args[i]);
    for (int i = 0; i < frame.rets.size; ++i) add(frame.rets.rets[i]);
    message[0] = 0;
  }

  void add(void *pointer) {
    const auto &buffer = *static_cast<XLA_FFI_Buffer *>(pointer);
    buffers[count++] = {reinterpret_cast<uintptr_t>(buffer.data), buffer.rank, buffer.dims};
    key.append(reinterpret_cast<const char *>(&buffer.rank), sizeof buffer.rank);
    key.append(reinterpret_cast<const char *>(buffer.dims), buffer.rank * sizeof *buffer.dims);
  }

  void ask_python(Direct *direct) { in_python(key.c_str(), buffers, count, direct, message); }

  // The text that describes the call, a zero, and the shapes. Under automatic sharding those are a
  // shard's, which nobody knew when the program was compiled.
  std::string key;
  Buffer buffers[MOST_BUFFERS];
  int count = 0;
  char message[MESSAGE_BYTES];
};

// The lock is never held while Python runs, since a thread that has the GIL may be waiting for it.
std::shared_ptr<const Direct> plan_of(Call &call) {
  {
    const std::lock_guard<std::mutex> held(lock);
    if (const auto found = plans.find(call.key); found != plans.end()) return found->second;
  }
  const auto direct = std::make_shared<Direct>();
  call.ask_python(direct.get());
  if (call.message[0]) return nullptr;
  const std::lock_guard<std::mutex> held(lock);
  if (plans.size() >= KEPT_PLANS) plans.clear();
  return plans[call.key] = direct;
}

bool are_pivots(const Buffer &buffer) {
  const int32_t *pivots = reinterpret_cast<const int32_t *>(buffer.address);
  const int64_t n = buffer.dims[buffer.rank - 1];
  int64_t matrices = 1;
  for (int axis = 0; axis < buffer.rank - 1; ++axis) matrices *= buffer.dims[axis];
  for (; matrices > 0; --matrices, pivots += n)
    for (int64_t i = 0; i < n; ++i)
      if (pivots[i] < (i < n - 1 ? 1 : n) || pivots[i] > n) return false;
  return true;
}

// False leaves the whole call to Python, which has the general path and the messages.
bool run_directly(const Direct &direct, const Buffer *buffers) {
  if (direct.threads == 0) return false;
  if (direct.pivots != NO_BUFFER && !are_pivots(buffers[direct.pivots])) return false;
  uintptr_t addresses[NAME_COUNT] = {};
  std::vector<char> marks;
  for (int i = 0; i < direct.task.address_count; ++i) {
    const int source = direct.sources[i];
    if (source >= 0) addresses[i] = buffers[source].address;
    if (source != FALLBACK_MARKS) continue;
    marks.resize(direct.count);
    addresses[i] = reinterpret_cast<uintptr_t>(marks.data());
  }
  for (int64_t left = direct.count; left > 0;) {
    const int64_t first = direct.count - left;
    const int64_t status = run_kernel(&direct.task, addresses, first, direct.count, direct.threads);
    if (status % (1 << STATUS_BITS)) return false;
    left = status >> STATUS_BITS;
  }
  return true;
}

// XLA makes one call without buffers, to learn the version of its interface that a handler has.
bool answers_metadata(const XLA_FFI_CallFrame &frame) {
  XLA_FFI_Extension_Base *extension = frame.extension_start;
  if (!extension || extension->type != XLA_FFI_Extension_Metadata) return false;
  XLA_FFI_Metadata &metadata = *reinterpret_cast<XLA_FFI_Metadata_Extension *>(extension)->metadata;
  metadata.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR,
                          XLA_FFI_API_MINOR};
  metadata.traits = 0;
  return true;
}

XLA_FFI_Error *failure(const XLA_FFI_CallFrame &frame, const char *message) {
  XLA_FFI_Error_Create_Args error = {XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, message,
                                     XLA_FFI_Error_Code_INTERNAL};
  return frame.api->XLA_FFI_Error_Create(&error);
}

}  // namespace

EXPORT void solvers_connect(InPython python, decltype(&solvers_run) run) {
  in_python = python, run_kernel = run;
}

// Waits for the calls that have begun, and makes later ones fail. Python stops any thread that
// enters it as it shuts down, and XLA would then wait for that thread forever.
EXPORT void solvers_disconnect() {
  has_python_left = true;
  const std::lock_guard<std::shared_mutex> none_running(running);
}

EXPORT XLA_FFI_Error *solvers_handler(XLA_FFI_CallFrame *frame) {
  if (answers_metadata(*frame)) return nullptr;
  const std::shared_lock<std::shared_mutex> held(running);
  if (has_python_left) return failure(*frame, "Python is exiting");
  const WithSubnormals modes;
  Call call(*frame);
  const auto direct = plan_of(call);
  if (direct && !run_directly(*direct, call.buffers)) call.ask_python(nullptr);
  return call.message[0] ? failure(*frame, call.message) : nullptr;
}
