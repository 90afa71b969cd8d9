// Householder reduction to a real tridiagonal matrix, and the way back for its eigenvectors.
//
// Step s, from n - 1 down to 1, clears column s above row s - 1 with a reflector of length s, and
// leaves the leading s x s block to reduce. Both triangles are kept, so a thread's column doubles
// as its row, and the product with the reflector needs no sum across threads.

#include "eigen/reflection.cuh"
#include "eigen/team.cuh"

using Column = Scalar[OWNED];

// Where step s keeps its reflector. LENGTH is that of its stage.
template <int LENGTH> DEVICE Scalar *reflector_of(const Team &team, int s) {
  constexpr int BEFORE = LENGTH - STAGE;
  return team.shared.reflectors + (VECTORS ? BEFORE * LENGTH / 2 + (s - 1 - BEFORE) * LENGTH : 0);
}

// The column's entry in a row of the stage's last STAGE.
template <int LENGTH> DEVICE Scalar entry(const Team &team, const Column &a, int row) {
  Scalar x = 0;
#pragma unroll
  for (int i = (LENGTH - STAGE) / PARTS; i < LENGTH / PARTS; ++i) x = team.row(i) == row ? a[i] : x;
  return team.sum_parts(x);
}

// The sum of conj(a[i]) x[i] over the first LENGTH rows.
template <int LENGTH> DEVICE Scalar dot(const Team &team, const Column &a, Scalar *x) {
  Scalar sums[4];
#pragma unroll
  for (int i = 0; i < LENGTH / PARTS; i += 4) {
    const Quad<Scalar> xs = quad(x + team.row(i));
#pragma unroll
    for (int k = 0; k < 4; ++k)
      sums[k] = i ? mul_add(conj(a[i + k]), xs.at[k], sums[k]) : conj(a[k]) * xs.at[k];
  }
  return team.sum_parts((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

template <int LENGTH> DEVICE void add_multiple(const Team &team, Column &a, Scalar *x, Scalar by) {
#pragma unroll
  for (int i = 0; i < LENGTH / PARTS; i += 4) {
    const Quad<Scalar> xs = quad(x + team.row(i));
#pragma unroll
    for (int k = 0; k < 4; ++k) a[i + k] = mul_add(xs.at[k], by, a[i + k]);
  }
}

// One step. `last` is the column's entry in row s, and becomes that in row s - 1. It stays once
// that is the diagonal.
template <int LENGTH> DEVICE void reduce_step(const Team &team, Column &a, Scalar &last, int s) {
  Workspace &shared = team.shared;
  auto &[tails, images] = shared.reduction;
  Scalar *reflector = reflector_of<LENGTH>(team, s);
  const int j = team.column;
  const bool wave_has_work = WAVES == 1 || team.wave * ACROSS < s;

  const Scalar tail = j < s - 1 ? conj(last) : Scalar(0);
  if (team.leads()) tails[j] = tail;
  if (team.leads() && j == s - 1) shared.alpha = conj(last);
  const Real tail_squares = team.sum_columns(abs_squared(tail), 0);

  // With p = tau A v and k = tau^H v^H p, H^H A H = A - v (p - k v)^H - p v^H.
  Scalar v = 0, p = 0, next = 0;
  Real overlap = 0;
  if (wave_has_work) {
    const Reflector h = reflector_or_identity(shared.alpha, tail_squares);
    next = entry<LENGTH>(team, a, s - 1);
    const Scalar image = h.tau * mul_add(h.scale, dot<LENGTH>(team, a, tails), conj(next));
    v = j == s - 1 ? Scalar(1) : tail * h.scale;
    p = j < s ? image : Scalar(0);
    overlap = real(conj(h.tau * v) * p);
    if (team.leads() && j == s - 1) shared.coupling[j] = h.beta, shared.tau[j] = h.tau;
  }
  if (team.leads() && j < LENGTH) reflector[j] = v, images[j] = p;
  overlap = team.sum_columns(overlap, 1);

  if (wave_has_work) {
    const Scalar of_reflector = -conj(mul_add(-overlap, v, p)), of_image = -conj(v);
    if (j < s) last = mul_add(images[s - 1], of_image, next + of_reflector);
    add_multiple<LENGTH>(team, a, reflector, of_reflector);
    add_multiple<LENGTH>(team, a, images, of_image);
  }
}

// Takes the column's entry in the last row, and leaves its diagonal entry there.
template <int LENGTH = N> DEVICE void tridiagonalise(const Team &team, Column &a, Scalar &last) {
#pragma unroll 1
  for (int s = smaller(LENGTH, team.n - 1); s > LENGTH - STAGE; --s)
    reduce_step<LENGTH>(team, a, last, s);
  if constexpr (LENGTH > STAGE) tridiagonalise<LENGTH - STAGE>(team, a, last);
}

// Turns an eigenvector of the tridiagonal matrix into one of the original.
template <int LENGTH = STAGE> DEVICE void transform_back(const Team &team, Column &x) {
#pragma unroll 1
  for (int s = LENGTH - STAGE + 1; s <= smaller(LENGTH, team.n - 1); ++s) {
    Scalar *reflector = reflector_of<LENGTH>(team, s);
    const Scalar multiple = -team.shared.tau[s - 1] * conj(dot<LENGTH>(team, x, reflector));
    // The barrier makes the compiler read a long reflector again, and not hold it in registers.
    if constexpr (sizeof(Scalar) * (OWNED + LENGTH / PARTS) > HELD_BYTES) sync_wave();
    add_multiple<LENGTH>(team, x, reflector, multiple);
  }
  if constexpr (LENGTH < N) transform_back<LENGTH + STAGE>(team, x);
}
