// The eigensystem of a Hermitian matrix of any order n up to N, for N from 8 to 128: Householder
// reduction to a real tridiagonal matrix, divide and conquer, and the reflectors applied back.
//
// A thread owns a column, or one of its PARTS: in registers, first of the matrix and at last of the
// eigenvectors, and in between one root of each secular equation. Shared memory holds the
// reflectors and the tridiagonal matrix's eigenvectors.

#include "eigen/divide.cuh"
#include "eigen/tridiagonal.cuh"
#include "include/batch.cuh"

struct Arguments {
  Batch<const Scalar> a;
  Batch<Real> w;
  Batch<Scalar> v;
  Status status;
  Index count, n, conjugate;
};

// Reads the column from the lower triangle alone, with zeros from row `rows` on. `last` is its
// entry in the last row. Returns the largest magnitude.
DEVICE int load(const Team &team, const Arguments &args, Index matrix, int rows, Column &a,
                Scalar &last) {
  const int j = team.column;
  const Scalar *below = &args.a(matrix, 0, j), *above = &args.a(matrix, j, 0);
  const auto read = [&](int i) {
    const Scalar *at = i < j ? above + i * args.a.column_stride : below + i * args.a.row_stride;
    const Scalar x = i < rows ? *at : Scalar(0);
    return i == j ? Scalar(real(x)) : conj_if((i < j) != bool(args.conjugate), x);
  };
  last = read(team.n - 1);
#pragma unroll
  for (int i = 0; i < OWNED; ++i) a[i] = read(team.row(i));
  int largest = 0;
#pragma unroll
  for (int i = 0; i < OWNED; ++i) largest = larger(largest, magnitude(a[i]));
  return team.largest(largest);
}

// The eigenvalue's place in ascending order. Equal ones keep the order of their columns.
DEVICE int rank_of(const Team &team, Real value) {
  Real *values = team.shared.order.value;
  team.sync();
  if (team.leads()) values[team.column] = value;
  team.sync();
  int rank = 0;
#pragma unroll 1
  for (int i = 4 * team.part; i < team.n; i += 4 * PARTS) {
    const Quad<Real> others = quad(values + i);
#pragma unroll
    for (int k = 0; k < 4; ++k)
      rank += i + k < team.n && (i + k < team.column ? others.at[k] <= value : others.at[k] < value);
  }
  return team.sum_parts(rank);
}

// Fetches the tridiagonal matrix's eigenvector whose rank is this column's index.
DEVICE void fetch_sorted(const Team &team, int rank, bool failed, Column &x) {
  int *columns = team.shared.order.column;
  const bool is_sorted = team.column < team.n && !failed;
  if (team.leads() && is_sorted) columns[rank] = team.column;
  team.sync();
  Real *vector = team.shared.vectors[is_sorted ? columns[team.column] : 0];
#pragma unroll
  for (int i = 0; i < OWNED; i += 4) {
    const Quad<Real> entries = quad(vector + team.row(i));
#pragma unroll
    for (int k = 0; k < 4; ++k) x[i + k] = entries.at[k];
  }
}

DEVICE void solve(const Team &team, const Arguments &args, Index matrix) {
  const int j = team.column;
  const int rows = matrix < args.count && j < team.n ? team.n : 0;
  Column a;
  Scalar last;
  const int largest = load(team, args, matrix, rows, a, last);

  // A matrix that is not finite becomes zero, on which nothing iterates.
  const bool finite = is_finite_magnitude(largest);
  const Real scale = power_of_two(-exponent_of(largest));
  last = finite ? last * scale : Scalar(0);
#pragma unroll
  for (int i = 0; i < OWNED; ++i) a[i] = finite ? a[i] * scale : Scalar(0);

  tridiagonalise(team, a, last);
  Real value = real(last);
  const bool stalled = team.largest(!divide_and_conquer(team, value));
  const int code = !finite ? NOT_FINITE : stalled ? NO_CONVERGENCE : 0;
  const int rank = rank_of(team, value);
  if (rows && team.leads()) {
    value *= power_of_two(exponent_of(largest));
    args.w(matrix, code ? j : rank) = code ? not_a_number<Real>() : value;
    if (j == 0) args.status.report(matrix, code);
  }

  if constexpr (VECTORS) {
    fetch_sorted(team, rank, code, a);
    transform_back(team, a);
    Scalar *column = &args.v(matrix, 0, j);
#pragma unroll
    for (int i = 0; i < OWNED; ++i)
      if (team.row(i) < rows) column[team.row(i) * args.v.row_stride] = code ? not_a_number() : a[i];
  }
}

KERNEL(BLOCK_THREADS, BLOCKS) eigh_per_team(const Arguments args) {
  constexpr int TEAMS = BLOCK_THREADS / TEAM;
  const Team team = Team::of_this_thread(args.n);
  for (Index first = Index(blockIdx.x) * TEAMS; first < args.count; first += Index(gridDim.x) * TEAMS)
    solve(team, args, first + threadIdx.x / TEAM);
}
