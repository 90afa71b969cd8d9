// Neighbouring elements, moved together in the widest accesses there are.

#include "include/scalar.cuh"

template <class T, int COUNT> struct alignas(smaller<int>(COUNT * sizeof(T), 16)) Run {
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

// A thread's share of a vector, as every STEP-th packet: those between are its neighbours'. Both
// move whole packets, from the one that holds element FIRST.
template <int STEP, int FIRST = 0, int LENGTH>
DEVICE void read_share(const Packet *packets, Scalar (&share)[LENGTH]) {
#pragma unroll
  for (int p = FIRST / PACKET; p < LENGTH / PACKET; ++p) {
    const Packet from = packets[p * STEP];
#pragma unroll
    for (int i = 0; i < PACKET; ++i) share[p * PACKET + i] = from.at[i];
  }
}
template <int STEP, int FIRST = 0, int LENGTH>
DEVICE void write_share(Packet *packets, const Scalar (&share)[LENGTH]) {
#pragma unroll
  for (int p = FIRST / PACKET; p < LENGTH / PACKET; ++p) {
    Packet to;
#pragma unroll
    for (int i = 0; i < PACKET; ++i) to.at[i] = share[p * PACKET + i];
    packets[p * STEP] = to;
  }
}
