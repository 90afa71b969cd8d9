// Neighbouring elements, moved together in the widest accesses there are.

#include "include/scalar.cuh"

template <class T, int COUNT> struct alignas(16) Run {
  T at[COUNT];
};
template <int COUNT, class T> DEVICE Run<T, COUNT> &run(T *first) {
  return *reinterpret_cast<Run<T, COUNT> *>(first);
}

template <class T> using Quad = Run<T, 4>;
template <class T> DEVICE Quad<T> &quad(T *first) { return run<4>(first); }

// What one access moves.
constexpr int PACKET = 16 / sizeof(Scalar);
using Packet = Run<Scalar, PACKET>;
DEVICE Packet &packet(Scalar *first) { return run<PACKET>(first); }
