// libamd_comgr: the processors that the stand-in's hipRTC knows.

#include <stddef.h>

static const char *const NAMES[] = {"amdgcn-amd-amdhsa--gfx90a", "amdgcn-amd-amdhsa--gfx942"};

extern "C" int amd_comgr_get_isa_count(size_t *count) { return *count = 2, 0; }

extern "C" int amd_comgr_get_isa_name(size_t index, const char **name) {
  return index < 2 ? (*name = NAMES[index], 0) : 2;
}
