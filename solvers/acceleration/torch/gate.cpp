// A kernel in front of ours in Python. It passes on by itself the calls that Python has told it to.
//
// Entering Python from PyTorch's dispatcher takes 3 us in a tight loop, but ten times as long in a
// real program, where that code is no longer in the processor's caches.

#include <ATen/core/dispatch/Dispatcher.h>
#include <pthread.h>
#include <torch/library.h>

#include <map>
#include <mutex>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;

// As in hooks.py: our place, and that of the kernels in Python.
constexpr DispatchKey OURS = DispatchKey::BackendSelect;
constexpr DispatchKey PYTHON = DispatchKey::TESTING_ONLY_GenericWrapper;
constexpr DispatchKeySet BELOW(DispatchKeySet::FULL_AFTER, OURS);

// An operator's number, the keys below ours, and each tensor's count of dimensions and its sizes.
using Call = c10::SmallVector<int64_t, 16>;

// These are never destroyed, since PyTorch's threads may outlive the process's destructors.
auto &lock = *new std::mutex;
auto &counters = *new std::map<Call, int64_t *>;
const int forks = pthread_atfork([] { lock.lock(); }, [] { lock.unlock(); }, [] { lock.unlock(); });

struct Gate : c10::OperatorKernel {
  int64_t number;
  std::vector<int64_t> places;  // of the matrix and any right-hand side, among the arguments

  bool passes_on(DispatchKeySet below, const c10::IValue *arguments) const {
    Call call = {number, int64_t(below.raw_repr())};
    for (const int64_t place : places) {
      const c10::TensorImpl &tensor = *arguments[place].unsafeToTensorImpl();
      if (tensor.has_symbolic_sizes_strides()) return false;
      call.push_back(tensor.dim());
      call.append(tensor.sizes().begin(), tensor.sizes().end());
    }
    const std::lock_guard<std::mutex> held(lock);
    const auto found = counters.find(call);
    return found != counters.end() && ++*found->second;
  }

  void operator()(const c10::OperatorHandle &op, DispatchKeySet keys, torch::jit::Stack *stack) {
    const DispatchKeySet below = keys & BELOW;
    const c10::IValue *arguments = stack->data() + stack->size() - op.schema().arguments().size();
    const bool is_plain = below == DispatchKeySet(DispatchKey::CPU) ||
                          below == DispatchKeySet(DispatchKey::CUDA);
    op.redispatchBoxed(is_plain && !passes_on(below, arguments) ? below.add(PYTHON) : below, stack);
  }
};

}  // namespace

// Returns what solvers_remove takes, or null if PyTorch refuses.
EXPORT void *solvers_add(const char *name, int number, const int64_t *places, int count) try {
  auto library = std::make_unique<torch::Library>(torch::Library::IMPL, "aten", OURS, "solvers", 0);
  auto gate = std::make_unique<Gate>();
  gate->number = number, gate->places = {places, places + count};
  library->impl(name, torch::CppFunction::makeFromBoxedFunctor(std::move(gate)));
  return library.release();
} catch (const std::exception &) {
  return nullptr;
}

EXPORT void solvers_remove(torch::Library *library) { delete library; }

// The counter must last until solvers_forget.
EXPORT void solvers_pass_on(const int64_t *call, int length, int64_t *counter) {
  const std::lock_guard<std::mutex> held(lock);
  counters.emplace(Call(call, call + length), counter);
}

EXPORT void solvers_forget() {
  const std::lock_guard<std::mutex> held(lock);
  counters.clear();
}
