// Elementwise arithmetic on two arrays of RANK dimensions, into a C-contiguous one. A thread owns
// one element. Any size; no shared memory.

#include "include/scalar.cuh"
#include "passes/elements.cuh"

using namespace passes;

enum Operator : Index {
  ADD, SUBTRACT, MULTIPLY, DIVIDE_BY_REAL, NEGATE, CONJUGATE, KEEP, LESS, EQUAL, NOT_EQUAL
};

struct Arguments {
  Batch<const Scalar> x, y;
  Batch<Scalar> target;
  Operator op;
  Index size;
  Index shape[RANK], x_strides[RANK], y_strides[RANK];
};

DEVICE Scalar combined(Operator op, Scalar x, Scalar y) {
  switch (op) {
    case ADD: return x + y;
    case SUBTRACT: return x - y;
    case MULTIPLY: return x * y;
    case DIVIDE_BY_REAL: return x / real(y);
    case NEGATE: return -x;
    case CONJUGATE: return conj(x);
    case KEEP: return y != Scalar(0) ? x : Scalar(0);
    case LESS: return Real(real(x) < real(y));
    default: return Real((x == y) == (op == EQUAL));
  }
}

KERNEL(256) combine(const Arguments args) {
  each_index(args.size, [&](Index element) {
    const Scalar *x = args.x.data, *y = args.y.data;
    Index rest = element;
    UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
      const Index outer = axis ? rest / args.shape[axis] : 0;
      const Index position = rest - outer * args.shape[axis];
      x += position * args.x_strides[axis];
      y += position * args.y_strides[axis];
      rest = outer;
    }
    args.target.data[element] = combined(args.op, *x, *y);
  });
}
