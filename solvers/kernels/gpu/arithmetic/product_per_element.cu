// The product of small matrices; product.cuh says what a thread owns. There is no shared memory.

#include "arithmetic/product.cuh"

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> c;
  SmallProduct<WAYS> product;
  Index negative;
};

KERNEL(256) product_per_element(const Arguments args) {
  args.product.each<false>(args.a, args.b, [&](Index matrix, unsigned i, unsigned j, Scalar x) {
    args.c(matrix, i, j) = args.negative ? -x : x;
  });
}
