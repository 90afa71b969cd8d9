// The custom call that XLA makes. It asks Python once for the plan of each call and shape. From
// then on it runs that plan's native kernel on the CPU, or makes its launches on a GPU, by itself.

#include <fenv.h>
#include <stdint.h>
#include <stdio.h>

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
template <class Plan>
auto &plans = *new std::unordered_map<std::string, std::shared_ptr<const Plan>>;

struct Launches : Recorded {
  std::vector<Launch> launches;
};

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

  void ask_python(void *plan) {
    const Question question = {key.c_str(), buffers, count, is_on_gpu, uintptr_t(stream)};
    in_python(&question, plan, message);
  }

  // The text that describes the call, a zero, and the shapes. Under automatic sharding those are a
  // shard's, which nobody knew when the program was compiled.
  std::string key;
  Buffer buffers[MOST_BUFFERS];
  int count = 0;
  bool is_on_gpu = false;
  void *stream = nullptr;
  char message[MESSAGE_BYTES];
};

// The lock is never held while Python runs, since a thread that has the GIL may be waiting for it.
template <class Plan, class Shared> std::shared_ptr<const Plan> plan_of(Call &call) {
  {
    const std::lock_guard<std::mutex> held(lock);
    const auto found = plans<Plan>.find(call.key);
    if (found != plans<Plan>.end()) return found->second;
  }
  const auto plan = std::make_shared<Plan>();
  call.ask_python(static_cast<Shared *>(plan.get()));
  if (call.message[0]) return nullptr;
  const std::lock_guard<std::mutex> held(lock);
  if (plans<Plan>.size() >= KEPT_PLANS) plans<Plan>.clear();
  return plans<Plan>[call.key] = plan;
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
  auto *extension = frame.extension_start;  // Its type's name differs between releases.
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

XLA_FFI_Error *on_cpu(const XLA_FFI_CallFrame &, Call &call) {
  const WithSubnormals modes;
  const auto direct = plan_of<Direct, Direct>(call);
  if (direct && !run_directly(*direct, call.buffers)) call.ask_python(nullptr);
  return nullptr;
}

// Returns the driver's status.
int launch(const Launches &plan, const Call &call, void *scratch) {
  using LaunchKernel = int (*)(uintptr_t, unsigned, unsigned, unsigned, unsigned, unsigned,
                               unsigned, unsigned, void *, void **, void **);
  const auto launch_kernel = reinterpret_cast<LaunchKernel>(plan.launch_kernel);
  for (const Launch &each : plan.launches) {
    int64_t words[MOST_WORDS];
    for (int i = 0; i < each.word_count; ++i) {
      const int source = each.sources[i];
      const uintptr_t other = source == SCRATCH ? uintptr_t(scratch) : 0;
      words[i] = each.words[i] + (source >= 0 ? call.buffers[source].address : other);
    }
    void *argument = words;
    const int status = launch_kernel(each.function, each.blocks, 1, 1, each.threads, 1, 1,
                                     each.shared_bytes, call.stream, &argument, nullptr);
    if (status != 0) return status;
  }
  return 0;
}

// A plan is for one stream, and so for one GPU, and for buffers of one alignment.
XLA_FFI_Error *on_gpu(const XLA_FFI_CallFrame &frame, Call &call) {
  XLA_FFI_Stream_Get_Args stream = {XLA_FFI_Stream_Get_Args_STRUCT_SIZE, nullptr, frame.ctx};
  if (XLA_FFI_Error *error = frame.api->XLA_FFI_Stream_Get(&stream)) return error;
  call.is_on_gpu = true, call.stream = stream.stream;
  call.key.append(reinterpret_cast<const char *>(&call.stream), sizeof call.stream);
  for (int i = 0; i < call.count; ++i) call.key.push_back(call.buffers[i].address % 16);
  const auto plan = plan_of<Launches, Recorded>(call);
  if (plan && !plan->launch_kernel) call.ask_python(nullptr);
  if (!plan || !plan->launch_kernel) return nullptr;

  // XLA hands memory out in the order of its stream, so this can go back before the kernels run.
  const size_t bytes = plan->scratch_bytes;
  XLA_FFI_DeviceMemory_Allocate_Args taken = {XLA_FFI_DeviceMemory_Allocate_Args_STRUCT_SIZE,
                                              nullptr, frame.ctx, bytes, 16};
  if (bytes > 0)
    if (XLA_FFI_Error *error = frame.api->XLA_FFI_DeviceMemory_Allocate(&taken)) return error;
  if (const int status = launch(*plan, call, taken.data))
    snprintf(call.message, MESSAGE_BYTES, "cuLaunchKernel failed with status %d", status);
  XLA_FFI_DeviceMemory_Free_Args given = {XLA_FFI_DeviceMemory_Free_Args_STRUCT_SIZE, nullptr,
                                          frame.ctx, bytes, taken.data};
  return bytes > 0 ? frame.api->XLA_FFI_DeviceMemory_Free(&given) : nullptr;
}

XLA_FFI_Error *handle(const XLA_FFI_CallFrame &frame, decltype(&on_cpu) run) {
  if (answers_metadata(frame)) return nullptr;
  const std::shared_lock<std::shared_mutex> held(running);
  if (has_python_left) return failure(frame, "Python is exiting");
  Call call(frame);
  if (XLA_FFI_Error *error = run(frame, call)) return error;
  return call.message[0] ? failure(frame, call.message) : nullptr;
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

EXPORT void solvers_add_launch(Recorded *plan, const Launch *launch) {
  static_cast<Launches *>(plan)->launches.push_back(*launch);
}

EXPORT XLA_FFI_Error *solvers_cpu(XLA_FFI_CallFrame *frame) { return handle(*frame, on_cpu); }
EXPORT XLA_FFI_Error *solvers_cuda(XLA_FFI_CallFrame *frame) { return handle(*frame, on_gpu); }
