// Householder reduction to a real tridiagonal matrix, and the way back for its eigenvectors.
//
// Step s, from n - 1 down to 1, clears column s above row s - 1 with a reflector of length s, and
// leaves the leading s x s block to reduce. Both triangles are kept, so a thread's column doubles
// as its row, and the product with the reflector needs no sum across threads.

#include "eigen/patch.cuh"
#include "eigen/reflection.cuh"
#include "eigen/team.cuh"

// Where step s keeps its reflector. LENGTH is that of its stage.
template <int LENGTH> DEVICE Scalar *reflector_of(const Team &team, int s) {
  constexpr int BEFORE = LENGTH - STAGE;
  return team.shared.reflectors + (VECTORS ? BEFORE * LENGTH / 2 + (s - 1 - BEFORE) * LENGTH : 0);
}

// One step. `last` is the column's entry in row s, and becomes that in row s - 1. It stays once
// that is the diagonal. Returns the column's entry of the reflector.
template <int LENGTH> DEVICE Scalar reduce_step(const Team &team, Patch &a, Scalar &last, int s) {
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
    next = a.entry<LENGTH>(s - 1);
    const Scalar image = h.tau * mul_add(h.scale, a.dot<LENGTH>(tails), conj(next));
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
    a.add_multiple<LENGTH>(reflector, of_reflector);
    a.add_multiple<LENGTH>(images, of_image);
  }
  return v;
}

// Takes the column's entry in the last row, and leaves its diagonal entry there. After each step,
// calls notice(s, the column's entry of the reflector).
template <int LENGTH = N, class Notice>
DEVICE void tridiagonalise(const Team &team, Patch &a, Scalar &last, Notice notice) {
#pragma unroll 1
  for (int s = smaller(LENGTH, team.n - 1); s > LENGTH - STAGE; --s)
    notice(s, reduce_step<LENGTH>(team, a, last, s));
  if constexpr (LENGTH > STAGE) tridiagonalise<LENGTH - STAGE>(team, a, last, notice);
}

// Turns an eigenvector of the tridiagonal matrix into one of the original.
template <int LENGTH = STAGE> DEVICE void transform_back(const Team &team, Patch &x) {
#pragma unroll 1
  for (int s = LENGTH - STAGE + 1; s <= smaller(LENGTH, team.n - 1); ++s)
    x.reflect<LENGTH>(reflector_of<LENGTH>(team, s), team.shared.tau[s - 1]);
  if constexpr (LENGTH < N) transform_back<LENGTH + STAGE>(team, x);
}
