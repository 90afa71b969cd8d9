// Neighbouring elements that are moved together, in accesses of up to 16 bytes.

#pragma once
#include "include/scalar.cuh"

template <class T, int COUNT> struct alignas(smaller<int>(COUNT * sizeof(T), 16)) AlignedArray {
  T at[COUNT];
};
template <int COUNT, class T> DEVICE AlignedArray<T, COUNT> &aligned(T *first) {
  return *reinterpret_cast<AlignedArray<T, COUNT> *>(first);
}

template <class T> using Quad = AlignedArray<T, 4>;
template <class T> DEVICE Quad<T> &quad(T *first) { return aligned<4>(first); }

// What one access moves.
constexpr int PACKET = 16 / sizeof(Scalar);
using Packet = AlignedArray<Scalar, PACKET>;
DEVICE Packet &packet(Scalar *first) { return aligned<PACKET>(first); }

// A thread's share of a vector is every STEP-th packet. Both functions move whole packets, starting
// with the one that holds element FIRST.
template <int STEP, int FIRST = 0, int LENGTH>
DEVICE void read_share(const Packet *packets, Scalar (&share)[LENGTH]) {
  UNROLLED(p, FIRST / PACKET, LENGTH / PACKET) {
    const Packet from = packets[p * STEP];
    UNROLLED(i, 0, PACKET) share[p * PACKET + i] = from.at[i];
  }
}
template <int STEP, int FIRST = 0, int LENGTH>
DEVICE void write_share(Packet *packets, const Scalar (&share)[LENGTH]) {
  UNROLLED(p, FIRST / PACKET, LENGTH / PACKET) {
    Packet to;
    UNROLLED(i, 0, PACKET) to.at[i] = share[p * PACKET + i];
    packets[p * STEP] = to;
  }
}
