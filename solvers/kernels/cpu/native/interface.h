// What Python sees. cffi parses this file as it stands, so it is plain C without directives.

// The operands of all problems, by their field names. ERROR_FLAG is an int32 that a kernel sets if
// any matrix fails. FALLBACK has a byte for each matrix, set if the general path must solve it.
enum Name {
  A, B, C, H, LU, OUT, P, PIVOTS, Q, R, S, TAU, U, V, VH, W, X, DET, LOGABSDET, RANK, RESIDUALS,
  SINGULAR_VALUES, INFO, ERROR_FLAG, FALLBACK, NAME_COUNT
};

// The options of all problems, by their field names. A number that is None arrives as NaN.
typedef struct {
  bool adjoint, clear, conjugate, equilibrate, hermitian, keep_singular, lower, positive, unit;
  char kind, trans;
  int halvings;
  double floor, p, rcond;
} Options;

// The LAPACK routines that kernels call. Those from STEDC on are real for a complex dtype too.
enum Routine {
  GEMM, TRSM, GEQRT3, GETRF, GETRS, TRTRI, POTRF, POTRS, POTRI, GELSY, GELSD, GESDD, SYTRD, STEDC,
  STERF, LAED4, ROUTINE_COUNT
};

// Strides are in elements. An operand that is None has no rows.
typedef struct {
  int64_t rows, cols, batch_stride, row_stride, col_stride;
} Operand;

typedef struct Work Work;

// A kernel runs once on each thread, and takes matrices from the batch until none is left.
typedef void (*Kernel)(Work *);

typedef struct {
  Kernel kernel;
  // The names of the addresses that a call passes, in their order.
  int address_count, names[NAME_COUNT];
  Operand operands[NAME_COUNT];
  Options options;
  // A call returns after about `seconds`. Threads read the clock at least every `chunk` matrices.
  double seconds;
  int64_t chunk;
  uintptr_t routines[ROUTINE_COUNT];
  bool has_wide_integers;
  // So many threads at once may be in a routine that uses the BLAS's own. With 0 they all may.
  int lapack_callers;
} Task;

enum { OUT_OF_MEMORY = 1, NEEDS_FALLBACK = 2, BAD_ARGUMENT = 4, STATUS_BITS = 3 };

// Solves matrices first..last in order, until the time is up. The low STATUS_BITS of the result are
// the flags above, and the higher bits count the matrices that are left.
int64_t solvers_run(const Task *task, const uintptr_t *addresses, int64_t first, int64_t last,
                    int threads);

// Returns 0 for the baseline alone, 1 with AVX2 and FMA, and 2 with AVX-512 as well.
int solvers_vector_level(void);
