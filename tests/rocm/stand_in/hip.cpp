// libamdhip64: two devices whose memory is the host's and whose kernels are emulated.
//
// Nothing runs until it is waited for, and then only the stream concerned and those that it was
// told to follow. So a missing wait or event reads NaN, or memory that is not live.
// What HIP merely tolerates, such as a stream of another device, is refused.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "device.h"

using device::Span;

struct ihipStream_t {
  int device;
  std::deque<std::function<void()>> pending;
  size_t done = 0;
  bool capturing = false;

  size_t position() const { return done + pending.size(); }
  void run_to(size_t end) {
    while (done < end) {
      const std::function<void()> work = std::move(pending.front());
      pending.pop_front(), ++done;
      work();
    }
  }
};
struct ihipEvent_t { int device; hipStream_t stream; size_t position; };
struct ihipModuleSymbol_t { int device; void *entry; int argument_bytes; };
struct ihipModule_t { std::string name; ihipModuleSymbol_t kernel; };

namespace {

constexpr int DEVICES = 2, HOST = -1, LANES = 64, SHARED_BYTES = 65536, STATIC_SHARED_BYTES = 256;
constexpr size_t MEMORY_BYTES = size_t(1) << 30, GUARD = 256;
// Fewer than most launches ask for, so that the kernels' loops over the batch get used.
constexpr unsigned MOST_BLOCKS = 3;
const char *const PROCESSORS[DEVICES] = {"gfx90a:sramecc+:xnack-", "gfx942:sramecc+:xnack-"};

struct Block { int device; size_t bytes; bool live, released; };

// Never destroyed, since other threads may call in while the process exits.
auto &lock = *new std::recursive_mutex;
auto &blocks = *new std::map<const char *, Block>;
auto &functions = *new std::map<std::string, void *>;
hipStream_t const null_streams[DEVICES] = {new ihipStream_t{0}, new ihipStream_t{1}};
auto &streams = *new std::set<hipStream_t>(null_streams, null_streams + DEVICES);
size_t used[DEVICES];
bool faulted, has_pools;
int waits;
thread_local int current_device;
thread_local hipError_t last_error;
using Locked = std::lock_guard<std::recursive_mutex>;

hipError_t refuse(hipError_t error) { return last_error = error; }
bool is_device(int index) { return 0 <= index && index < DEVICES; }

void fault(const char *what) {
  std::fprintf(stderr, "stand-in: %s\n", what);
  faulted = true;
}

Block *block_of(Span span) {
  const char *start = static_cast<const char *>(span.start);
  auto found = blocks.upper_bound(start);
  if (found == blocks.begin()) return nullptr;
  --found;
  return start + span.bytes <= found->first + found->second.bytes ? &found->second : nullptr;
}

hipStream_t resolve(hipStream_t stream) { return stream ? stream : null_streams[current_device]; }
bool is_usable(hipStream_t stream) { return device::of(stream) == current_device; }

void run_everything() {
  for (hipStream_t stream : streams) stream->run_to(stream->position());
}

bool is_any_capturing() {
  return std::any_of(streams.begin(), streams.end(), [](hipStream_t s) { return s->capturing; });
}

char *new_block(int index, size_t bytes, bool live) {
  char *start = static_cast<char *>(std::aligned_alloc(GUARD, (bytes / GUARD + 3) * GUARD)) + GUARD;
  std::memset(start - GUARD, 0xff, bytes + 2 * GUARD);
  blocks[start] = {index, bytes, live, false};
  return start;
}

void delete_block(char *start) {
  const Block block = blocks[start];
  for (size_t i = 0; i < GUARD; ++i)
    if ((start[-1 - ptrdiff_t(i)] & start[block.bytes + i]) != '\xff') {
      fault("memory beside an allocation was written");
      break;
    }
  used[block.device] -= block.bytes;
  blocks.erase(start);
  std::free(start - GUARD);
}

}  // namespace

int device::current() { return current_device; }

int device::of(hipStream_t stream) {
  Locked locked(lock);
  return streams.count(resolve(stream)) ? resolve(stream)->device : -1;
}

bool device::holds(int index, Span span) {
  Locked locked(lock);
  const Block *block = block_of(span);
  return block && block->device == index && !block->released;
}

void device::enqueue(hipStream_t stream, std::vector<Span> spans, std::function<void()> work) {
  Locked locked(lock);
  resolve(stream)->pending.push_back([spans, work] {
    for (Span span : spans)
      if (const Block *block = block_of(span); !block || !block->live)
        return fault("memory was used before its allocation or after its release");
    work();
  });
}

void *device::provided(const char *name) {
  Locked locked(lock);
  return functions.at(name);
}

extern "C" {

// For the tests.

void stand_in_provide(const char *name, void *function) {
  Locked locked(lock);
  functions[name] = function;
}

void stand_in_set_capturing(hipStream_t stream, int capturing) { stream->capturing = capturing; }
void stand_in_set_pools(int are_sound) { has_pools = are_sound; }
int stand_in_waits() { return waits; }

// Devices

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }
hipError_t hipRuntimeGetVersion(int *version) { return *version = 60300000, hipSuccess; }
hipError_t hipGetDeviceCount(int *count) { return *count = DEVICES, hipSuccess; }
hipError_t hipGetDevice(int *index) { return *index = current_device, hipSuccess; }

hipError_t hipSetDevice(int index) {
  if (!is_device(index)) return refuse(hipErrorInvalidDevice);
  return current_device = index, hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int index) {
  if (!is_device(index)) return refuse(hipErrorInvalidDevice);
  switch (attribute) {
    case hipDeviceAttributeWarpSize: return *value = LANES, hipSuccess;
    case hipDeviceAttributeMaxSharedMemoryPerBlock: return *value = SHARED_BYTES, hipSuccess;
    case hipDeviceAttributeMultiprocessorCount: return *value = 2, hipSuccess;
    default: return refuse(hipErrorInvalidValue);
  }
}

hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *properties, int index) {
  if (!is_device(index)) return refuse(hipErrorInvalidDevice);
  *properties = {};
  std::strcpy(properties->name, "Stand-in");
  std::strcpy(properties->gcnArchName, PROCESSORS[index]);
  return hipSuccess;
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t index) {
  if (!is_device(index)) return refuse(hipErrorInvalidDevice);
  return *bytes = MEMORY_BYTES, hipSuccess;
}

// Streams and events

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  Locked locked(lock);
  if (flags != hipStreamNonBlocking) return refuse(hipErrorNotSupported);
  streams.insert(*stream = new ihipStream_t{current_device});
  return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status) {
  if (!is_usable(stream)) return refuse(hipErrorInvalidHandle);
  *status = resolve(stream)->capturing ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
  return hipSuccess;
}

hipError_t hipStreamQuery(hipStream_t stream) {
  Locked locked(lock);
  if (device::of(stream) < 0) return refuse(hipErrorInvalidHandle);
  return resolve(stream)->pending.empty() ? hipSuccess : hipErrorNotReady;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  Locked locked(lock);
  if (!is_usable(stream)) return refuse(hipErrorInvalidHandle);
  if (resolve(stream)->capturing) return refuse(hipErrorStreamCaptureUnsupported);
  ++waits;
  resolve(stream)->run_to(resolve(stream)->position());
  return std::exchange(faulted, false) ? refuse(hipErrorIllegalAddress) : hipSuccess;
}

hipError_t hipDeviceSynchronize() {
  Locked locked(lock);
  if (is_any_capturing()) return refuse(hipErrorStreamCaptureUnsupported);
  ++waits;
  for (hipStream_t stream : streams)
    if (stream->device == current_device) stream->run_to(stream->position());
  return std::exchange(faulted, false) ? refuse(hipErrorIllegalAddress) : hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  if (flags & ~hipEventDisableTiming) return refuse(hipErrorInvalidValue);
  return *event = new ihipEvent_t{current_device, nullptr, 0}, hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) { return delete event, hipSuccess; }

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  Locked locked(lock);
  if (device::of(stream) != event->device) return refuse(hipErrorInvalidHandle);
  event->stream = resolve(stream), event->position = resolve(stream)->position();
  return hipSuccess;
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  if (!is_usable(stream) || !event->stream) return refuse(hipErrorInvalidHandle);
  if (flags) return refuse(hipErrorInvalidValue);
  device::enqueue(stream, {}, [mark = *event] { mark.stream->run_to(mark.position); });
  return hipSuccess;
}

// Memory

hipError_t hipMemGetInfo(size_t *free, size_t *total) {
  Locked locked(lock);
  return *free = MEMORY_BYTES - used[current_device], *total = MEMORY_BYTES, hipSuccess;
}

hipError_t hipHostMalloc(void **pointer, size_t bytes, unsigned flags) {
  Locked locked(lock);
  if (flags != hipHostMallocDefault) return refuse(hipErrorInvalidValue);
  return *pointer = new_block(HOST, bytes, true), hipSuccess;
}

hipError_t hipMalloc(void **pointer, size_t bytes) {
  Locked locked(lock);
  if (is_any_capturing()) return refuse(hipErrorStreamCaptureUnsupported);
  if (bytes > MEMORY_BYTES - used[current_device]) return refuse(hipErrorOutOfMemory);
  used[current_device] += bytes;
  return *pointer = new_block(current_device, bytes, true), hipSuccess;
}

// It does not wait, so work that is still pending on the block faults.
hipError_t hipFree(void *pointer) {
  Locked locked(lock);
  char *start = static_cast<char *>(pointer);
  if (is_any_capturing()) return refuse(hipErrorStreamCaptureUnsupported);
  if (!blocks.count(start) || !device::holds(current_device, {start, 0}))
    return refuse(hipErrorInvalidValue);
  return delete_block(start), hipSuccess;
}

// The real pools have faults, so outside a capture this fails unless a test has asked for it.
hipError_t hipMallocAsync(void **pointer, size_t bytes, hipStream_t stream) {
  Locked locked(lock);
  if (!is_usable(stream)) return refuse(hipErrorInvalidHandle);
  if (!has_pools && !resolve(stream)->capturing) return refuse(hipErrorOutOfMemory);
  if (bytes > MEMORY_BYTES - used[current_device]) run_everything();  // A release may be pending.
  if (bytes > MEMORY_BYTES - used[current_device]) return refuse(hipErrorOutOfMemory);
  used[current_device] += bytes;
  char *start = new_block(current_device, bytes, false);
  device::enqueue(stream, {}, [start] { blocks[start].live = true; });
  return *pointer = start, hipSuccess;
}

hipError_t hipFreeAsync(void *pointer, hipStream_t stream) {
  Locked locked(lock);
  char *start = static_cast<char *>(pointer);
  if (!is_usable(stream) || !blocks.count(start) || !device::holds(current_device, {start, 0}))
    return fault("a release was refused"), refuse(hipErrorInvalidValue);  // Finalisers hide errors.
  blocks[start].released = true;
  device::enqueue(stream, {{start, 0}}, [start] { delete_block(start); });
  return hipSuccess;
}

// Host memory is treated as pinned: it is read or written only when the stream gets there.
hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
  if (!is_usable(stream)) return refuse(hipErrorInvalidHandle);
  if (kind < hipMemcpyHostToDevice || kind > hipMemcpyDeviceToDevice)
    return refuse(hipErrorInvalidMemcpyDirection);
  std::vector<Span> spans;
  if (kind != hipMemcpyDeviceToHost) spans.push_back({to, bytes});
  if (kind != hipMemcpyHostToDevice) spans.push_back({from, bytes});
  for (Span span : spans)
    if (!device::holds(current_device, span)) return refuse(hipErrorInvalidValue);
  device::enqueue(stream, spans, [=] { std::memcpy(to, from, bytes); });
  return hipSuccess;
}

// Kernels

hipError_t hipModuleLoadData(hipModule_t *module, const void *data) {
  device::Image image;
  std::memcpy(&image, data, sizeof image);
  if (std::strcmp(image.magic, device::MAGIC)) return refuse(hipErrorInvalidImage);
  if (std::strncmp(image.processor, PROCESSORS[current_device], 6))
    return refuse(hipErrorNoBinaryForGpu);
  const char *folder = std::getenv("TMPDIR");
  std::string path = std::string(folder ? folder : "/tmp") + "/stand-in-XXXXXX";
  const int file = mkstemp(path.data());
  const char *code = static_cast<const char *>(data) + sizeof image;
  const bool is_written = write(file, code, image.bytes) == ssize_t(image.bytes);
  void *library = is_written ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  close(file), unlink(path.c_str());
  if (!library) return refuse(hipErrorInvalidImage);
  const int bytes = reinterpret_cast<int (*)()>(dlsym(library, "emulated_argument_bytes"))();
  const ihipModuleSymbol_t kernel{current_device, dlsym(library, "emulated_entry"), bytes};
  return *module = new ihipModule_t{image.entry, kernel}, hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  if (module->name != name) return refuse(hipErrorNotFound);
  return *function = &module->kernel, hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t kernel, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared, hipStream_t stream,
                                 void **parameters, void **extra) {
  if (kernel->device != current_device) return refuse(hipErrorInvalidDevice);
  if (!is_usable(stream)) return refuse(hipErrorInvalidHandle);
  if (!parameters || extra || shared + STATIC_SHARED_BYTES > SHARED_BYTES)
    return refuse(hipErrorInvalidValue);
  if (grid_y * grid_z * block_y * block_z != 1 || !grid_x || block_x > 1024 ||
      uint64_t(grid_x) * block_x > UINT32_MAX)
    return refuse(hipErrorInvalidConfiguration);

  const uint64_t *first = static_cast<const uint64_t *>(parameters[0]);
  std::vector<uint64_t> words(first, first + kernel->argument_bytes / sizeof *first);
  std::vector<Span> spans;
  for (uint64_t word : words) {
    // The argument has no types to go by, but no count, stride or double falls in this range.
    const Span span{reinterpret_cast<const void *>(word), 0};
    const bool is_known = device::holds(current_device, span) || device::holds(HOST, span);
    if (!is_known && word >> 40 && !(word >> 48)) return refuse(hipErrorInvalidValue);
    if (is_known && word >> 40) spans.push_back(span);
  }
  device::enqueue(stream, spans, [=]() mutable {
    using Launch = const char *(void *, void **, int, int, int, int, int);
    void *argument = words.data();
    const auto launch = reinterpret_cast<Launch *>(device::provided("launch"));
    const int blocks = std::min(grid_x, MOST_BLOCKS);
    if (const char *what = launch(kernel->entry, &argument, blocks, block_x, shared, LANES, 1))
      fault(what);
  });
  return hipSuccess;
}

}  // extern "C"
