// What the stand-in's libraries ask of its runtime.

#pragma once
#include <functional>
#include <vector>

#include "amd.h"

namespace device {

struct Span {
  const void *start;
  size_t bytes;
};

// A code object: this header, then a shared library made for the emulation.
struct Image {
  char magic[8], processor[16], entry[64];
  size_t bytes;
};
constexpr char MAGIC[8] = "standin";

int current();
// The device that a stream belongs to, or -1. The null stream is the current device's.
int of(hipStream_t stream);
// Whether the span lies within one allocation on that device.
bool holds(int index, Span span);
// The work runs only when something waits for it, and only if the spans are live by then.
void enqueue(hipStream_t stream, std::vector<Span> spans, std::function<void()> work);
// A function of the host's that the tests have handed over: LAPACK's, or the emulation's.
void *provided(const char *name);

}  // namespace device
