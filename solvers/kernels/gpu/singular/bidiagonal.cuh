// Divide and conquer for the right singular vectors of a real bidiagonal matrix B.
//
// They are the eigenvectors of B^T B, which is the sum of each row's outer product with itself. So
// a tear takes a row out, and a merge appends it, as in Gu and Eisenstat's updating of the SVD. The
// poles are squares, but nothing cancels in them, and all tolerances are on their roots: the result
// is exact for a matrix within eps |B| of B. Row j has the subdiagonal's entry j - 1, then d[j].

#pragma once
#include "eigen/divide.cuh"

namespace singular {

struct Bidiagonal {
  static constexpr Real DIRECTION = -1;
  static constexpr int FACTORS = 1;
  Real *diagonal;  // shared memory, with an element for each column

  static DEVICE Real result_of(Real pole) { return sqrt(pole); }
  static DEVICE Real pole_of(Real result) { return result * result; }

  // A leaf has the rows (e, d) and, if that is all there is of it, (a, 0).
  template <class Team> DEVICE eigen::Eigenpair solve_leaf(const Team &team, Real own) const {
    const int j = team.column;
    const bool is_second = j % 2, is_torn = !is_second && eigen::subdiagonal(team, j - 1) != 0;
    if (team.is_leader()) diagonal[j] = is_torn ? own : 0;
    team.sync();
    if (is_torn) own = 0;
    const Real other = shuffle_xor(own, 1), e = eigen::subdiagonal(team, j & -2);
    const Real a = is_second ? other : own, d = is_second ? own : other;
    Real p = fma(a, a, e * e), q = d * d;
    Rotation<Real> rotation = {1, 0};
    if (e != 0 && fabs(d) > EPSILON * EPSILON) {
      rotation = diagonalise_pair(p, q, e * d);
      const Real least = (a * d) * (a * d) * reciprocal(larger(p, q));
      if (p < q) p = least;
      else q = least;
    }
    const auto [c, s] = rotation;
    return is_second ? eigen::Eigenpair{q, -s, c} : eigen::Eigenpair{p, c, s};
  }

  template <class Block> DEVICE eigen::Tear tear(const Block &block, eigen::Eigenpair pair) const {
    const Real e = eigen::subdiagonal(block.team, block.middle() - 1);
    const Real d = block.middle() < block.team.n ? diagonal[block.middle()] : 0;
    const Real z = block.team.column < block.middle() ? e * pair.bottom : d * pair.top;
    return {z, z * z, Real(1.0625) * fma(e, e, d * d), fabs(z) > EPSILON};
  }
};

}  // namespace singular
