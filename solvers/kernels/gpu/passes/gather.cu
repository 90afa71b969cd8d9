// Converts an array of RANK dimensions and any byte strides into a C-contiguous one. A thread owns
// one element. Any size; no shared memory.
//
// An element of the source is PARTS values of type SOURCE. They are moved UNIT at a time, which is
// SOURCE itself unless the array is misaligned, and SWAP reverses their bytes. Half precision comes
// as its bits.

#include "include/scalar.cuh"
#include "passes/elements.cuh"

using namespace passes;

// Every float16 is exactly a float, and this needs no header of the vendor's.
DEVICE float from_float16(unsigned bits) {
  const int rest = (bits & 0x7fff) << 13;  // in a float's places, with a bias too small by 112
  float size = __int_as_float(rest) * 0x1p112f;
  if (size >= 0x1p16f) size = __int_as_float(rest | 0x7f800000);  // Inf or NaN
  return bits >> 15 ? -size : size;
}

struct Arguments {
  Batch<const char> source;
  Batch<Scalar> target;
  Index size;
  Index shape[RANK], strides[RANK];
};

DEVICE Real converted(const char *address) {
  constexpr int UNITS = sizeof(SOURCE) / sizeof(UNIT);
  UNIT units[UNITS];
  for (int i = 0; i < UNITS; ++i)
    units[SWAP ? UNITS - 1 - i : i] = reinterpret_cast<const UNIT *>(address)[i];
  SOURCE value;
  memcpy(&value, units, sizeof value);
  constexpr bool TO_INTEGER = Real(0.5) == 0;
  if constexpr (TO_INTEGER) return smaller(larger(double(value), -0x1p31), 0x1p31 - 1);
  else if constexpr (IS_FLOAT16) return from_float16(value);
  else if constexpr (IS_BFLOAT16) return __int_as_float(unsigned(value) << 16);
  else return value;
}

KERNEL(256) gather(const Arguments args) {
  each_index(args.size, [&](Index element) {
    const char *address = args.source.data;
    Index rest = element;
    UNROLL for (int axis = RANK - 1; axis > 0; --axis) {
      address += rest % args.shape[axis] * args.strides[axis];
      rest /= args.shape[axis];
    }
    address += rest * args.strides[0];
#if IS_COMPLEX
    const Real re = converted(address);
    args.target(element) = {re, PARTS == 2 ? converted(address + sizeof(SOURCE)) : 0};
#else
    args.target(element) = converted(address);
#endif
  });
}
