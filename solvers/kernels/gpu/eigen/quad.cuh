// Four neighbouring elements, moved together in the widest accesses there are.

#include "include/platform.cuh"

template <class T> struct alignas(16) Quad {
  T at[4];
};
template <class T> DEVICE Quad<T> &quad(T *first) { return *reinterpret_cast<Quad<T> *>(first); }
