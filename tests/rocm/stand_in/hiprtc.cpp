// libhiprtc: the tests' own compiler makes the code, for the emulation at 64 lanes.

#include <cstdlib>
#include <cstring>
#include <string>

#include "device.h"

struct _hiprtcProgram { std::string source, log, code; };

namespace {

// The compiler answers through `finish`: with the kernel's name and code, or with only a log.
using Finish = void(void *result, const char *entry, const char *bytes, size_t size);
using Compile = void(const char *source, Finish *finish, void *result);

struct Result { std::string entry, bytes; };

hiprtcResult hand_over(const std::string &text, char *to) {
  return text.copy(to, text.size()), HIPRTC_SUCCESS;
}

}  // namespace

extern "C" {

hiprtcResult hiprtcCreateProgram(hiprtcProgram *program, const char *source, const char *,
                                 int header_count, const char **, const char **) {
  if (!source || header_count) return HIPRTC_ERROR_INVALID_INPUT;
  return *program = new _hiprtcProgram{source}, HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram *program) {
  return delete *program, HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char **options) {
  const std::string flag = "--offload-arch=";
  std::string processor;
  for (int i = 0; i < count; ++i) {
    const std::string option = options[i];
    if (option.find(flag) == 0) processor = option.substr(flag.size());
    else if (option != "-std=c++17" && option != "-O3") return HIPRTC_ERROR_INVALID_OPTION;
  }
  if (processor != "gfx90a" && processor != "gfx942") std::abort();  // as the real one does

  Result result;
  Finish *finish = [](void *result, const char *entry, const char *bytes, size_t size) {
    *static_cast<Result *>(result) = {entry, {bytes, size}};
  };
  const auto compile = reinterpret_cast<Compile *>(device::provided("compile"));
  compile(program->source.c_str(), finish, &result);
  if (result.entry.empty()) return program->log = result.bytes, HIPRTC_ERROR_COMPILATION;

  device::Image image{};
  std::strcpy(image.magic, device::MAGIC);
  processor.copy(image.processor, sizeof image.processor - 1);
  result.entry.copy(image.entry, sizeof image.entry - 1);
  image.bytes = result.bytes.size();
  program->code = std::string(reinterpret_cast<const char *>(&image), sizeof image) + result.bytes;
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t *size) {
  return *size = program->log.size(), HIPRTC_SUCCESS;
}
hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char *log) {
  return hand_over(program->log, log);
}
hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t *size) {
  return *size = program->code.size(), HIPRTC_SUCCESS;
}
hiprtcResult hiprtcGetCode(hiprtcProgram program, char *code) {
  return hand_over(program->code, code);
}

}  // extern "C"
