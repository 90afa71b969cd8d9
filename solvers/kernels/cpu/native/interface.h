// What Python sees. cffi parses this file as it stands, so it is plain C without directives.

// One of a problem's layouts. Strides are in elements.
typedef struct {
  int64_t rows, cols, step, down, across;
} Operand;

typedef struct Work Work;

// Runs once on each thread, and takes matrices from the batch until none is left.
typedef void (*Kernel)(Work *);

// A problem, with the operands and the options in the order of solvers/problems.py.
typedef struct {
  Kernel kernel;
  int operand_count;
  Operand operands[7];
  int options[3];
  double rcond;  // Negative where full rank is assumed.
  // For the loops over LAPACK: its routines by the order of lapack/routines.h, and its integers.
  uintptr_t routines[16];
  int has_wide_integers;
} Task;

// The bits of a run's outcome.
enum { OUT_OF_MEMORY = 1, IN_DOUBT = 2, REFUSED = 4 };

// The largest min(m, n) at which the lanes' least squares has an SVD of its own.
enum { MOST_FOR_JACOBI = 48 };

// Solves matrices first..last. The operands' addresses are followed by the alarm's, if the problem
// can fail. A kernel that can leave a matrix in doubt takes the alarm's place and one more: the
// address of a byte a matrix, which it then sets.
int solvers_run(const Task *task, const uintptr_t *addresses, int64_t first, int64_t last,
                int threads);

// 0 for the baseline alone, 1 with AVX2 and FMA, 2 with AVX-512 as well.
int solvers_vector_level(void);
