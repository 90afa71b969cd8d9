// Writes the address of each matrix, for routines that take an array of pointers. A thread owns one
// element. Any size; no shared memory.

#include "include/batch.cuh"

struct Arguments {
  Batch<char> matrices;
  Batch<char *> table;
  Index count;
};

KERNEL(256) pointer_array(const Arguments args) {
  each_index(args.count, [&](Index i) { args.table(i) = &args.matrices(i); });
}
