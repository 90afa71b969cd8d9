// Calls into whichever LAPACK was found, by Fortran's conventions and with either width of integer.

#pragma once

#include <unistd.h>

#include "matrix.h"

namespace {

// Above so many rows, the BLAS's inner products lose digits. See block_reflectors.h.
constexpr Index TALL = 1024;

// Memory that holds integers of LAPACK's width.
struct Integers {
  void *data;
  bool is_wide;

  Index get(Index i) const { return is_wide ? ((int64_t *)data)[i] : ((int32_t *)data)[i]; }
  void set(Index i, Index value) const {
    is_wide ? ((int64_t *)data)[i] = value : ((int32_t *)data)[i] = value;
  }
};

class Lapack {
 public:
  explicit Lapack(Work &work) : work(work), is_wide(work.task.has_wide_integers) {}

  Integers new_integers(Scratch &scratch, Index count) const {
    return {scratch.take<int64_t>(count), is_wide};
  }

  // Letters and integers are given by value.
  template <class... T> NOINLINE void call(Routine routine, T... arguments) const {
    invoke(routine, by_reference(arguments)...);
  }

  // Calls a routine whose last argument is `info`, and returns that.
  template <class... T> Index checked(Routine routine, T... arguments) const {
    int64_t cell = 0;
    const Integers info = {&cell, is_wide};
    call(routine, arguments..., info);
    if (info.get(0) < 0) set_status(work, BAD_ARGUMENT);
    return info.get(0);
  }

  // c = alpha op(a) b, plus c if `adds`, where op is the adjoint or nothing.
  virtual void multiply(Element alpha, bool is_adjoint, Matrix a, Matrix b, bool adds,
                        Matrix c) const {
    call(GEMM, is_adjoint ? 'C' : 'N', 'N', c.rows, c.cols, b.rows, &alpha, a.data, a.col_stride,
         b.data, b.col_stride, adds ? &ONE : &ZERO, c.data, c.col_stride);
  }

  // xGEQRT3. Returns false, having done nothing, if the panel should be split.
  virtual bool factor_panel(Matrix a, Matrix t) const {
    if (a.rows > TALL && a.cols > 1) return false;
    checked(GEQRT3, a.rows, a.cols, a.data, a.col_stride, t.data, t.col_stride);
    return true;
  }

  // Inverts an upper triangle in place. Returns false if its diagonal has a zero.
  virtual bool invert_upper(Matrix r) const {
    return checked(TRTRI, 'U', 'N', r.cols, r.data, r.col_stride) == 0;
  }

  virtual void solve_upper(bool is_adjoint, Matrix r, Matrix x) const {
    solve_triangle('U', is_adjoint ? 'C' : 'N', 'N', r, x);
  }

  // Calls a routine whose arguments end in a workspace, its length, `reals` real numbers if the
  // dtype is complex, `indices` integers if any, and `info`. Returns whether it succeeded.
  template <class... T>
  bool with_workspace(Routine routine, Index reals, Index indices, T... arguments) const {
    const Turn turn(work);
    Scratch scratch;
    Number *const rwork = scratch.take<Number>(IS_COMPLEX ? reals : 0);
    const Integers iwork = new_integers(scratch, indices);
    const auto run = [&](Element *space, Index length) {
      const auto finish = [&](auto... rest) {
        if constexpr (IS_COMPLEX)
          return checked(routine, arguments..., space, length, rwork, rest...);
        else return checked(routine, arguments..., space, length, rest...);
      };
      return !scratch.failed && (indices ? finish(iwork) : finish()) == 0;
    };
    Element answer = {};
    if (!run(&answer, -1)) return false;
    const Index length = real(answer) * (1 + 2.0 * EPSILON) + 1;  // A float may be rounded down.
    return run(scratch.take<Element>(length), length);
  }

  void solve_triangle(char uplo, char trans, char diag, Matrix a, Matrix x) const {
    call(TRSM, 'L', uplo, trans, diag, x.rows, x.cols, &ONE, a.data, a.col_stride, x.data,
         x.col_stride);
  }

 private:
  // Waits for a place among the task's `lapack_callers`, and keeps it while this object lives.
  struct Turn {
    explicit Turn(Work &work) : count(&work.in_lapack) {
      const int most = work.task.lapack_callers;
      while (__atomic_add_fetch(count, 1, __ATOMIC_ACQUIRE) > most && most > 0)
        __atomic_sub_fetch(count, 1, __ATOMIC_RELAXED), usleep(50);
    }
    ~Turn() { __atomic_sub_fetch(count, 1, __ATOMIC_RELEASE); }
    int *const count;
  };

  struct Argument {
    const void *address;  // Null stands for that of `cell`.
    int64_t cell;
  };

  Argument by_reference(const void *address) const { return {address, 0}; }
  Argument by_reference(Integers integers) const { return {integers.data, 0}; }
  Argument by_reference(char letter) const {
    Argument argument = {};
    memcpy(&argument.cell, &letter, 1);
    return argument;
  }
  Argument by_reference(Index value) const {
    Argument argument = {};
    Integers{&argument.cell, is_wide}.set(0, value);
    return argument;
  }

  template <class> using Pointer = const void *;

  // Fortran takes the length of each letter after the arguments. No routine has more than four
  // letters, and extra lengths do no harm.
  template <class... T> void invoke(Routine routine, const T &...arguments) const {
    using Function = void (*)(Pointer<T>..., size_t, size_t, size_t, size_t);
    reinterpret_cast<Function>(work.task.routines[routine])(
        (arguments.address ? arguments.address : &arguments.cell)..., 1, 1, 1, 1);
  }

  Work &work;
  bool is_wide;
};

// For a kernel that takes its steps as a template argument, and leaves them all to LAPACK.
struct LapackSteps : Lapack {
  LapackSteps(Work &work, Scratch &, Index = 0) : Lapack(work) {}
};

}  // namespace
