// Writes the address of each matrix, for routines that take an array of pointers.

#include "passes/elements.cuh"

struct Arguments {
  Batch<char> matrices;
  Batch<char *> table;
  Index count;
};

KERNEL(256) tabulate(const Arguments args) {
  each_index(args.count, [&](Index i) { args.table(i) = &args.matrices(i); });
}
