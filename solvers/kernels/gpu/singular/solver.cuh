// The whole SVD of a matrix that a team shares, of at most N rows and N columns.
//
// The team's registers hold in turn A^T, conj(V), A V and the left result. Each passes through
// shared memory on its way out, so any strides are written in order.

#pragma once
#include "eigen/solver.cuh"
#include "eigen/square.cuh"
#include "singular/bidiagonal.cuh"
#include "singular/reduction.cuh"
#include "singular/results.cuh"

namespace singular {

// It also notes whether an odd number of the merges reflect. A merge's matrix is a Cauchy matrix of
// interlacing poles and roots, whose determinant has the sign of the product of its diagonal.
template <class Team, int CHUNK> struct OrientedVectors : eigen::SharedVectors<Team, CHUNK> {
  bool &reflects;

  DEVICE void merge(const eigen::Subproblem<Team> &block, eigen::MergeCoefficients own) const {
    const bool is_negative = block.team.shared.merge.weight[block.team.column] < 0;
    reflects ^= own.scale != 0 && is_negative == (own.inverse_distance.inverse_offset < 0);
    eigen::SharedVectors<Team, CHUNK>::merge(block, own);
  }
};

template <int KIND, class Team> struct Workspace {
  typename Team::Workspace common;
  union {
    Real diagonal[Team::COLUMNS];
    Scalar sums[KIND == VALUES ? Team::WAVES * Team::N : 1];  // else they borrow `common.vectors`
  };
  alignas(16) Scalar kept[KIND > FACTORS ? eigen::SharedSquare<Team>::SIZE : 1];
};

// `team.n` is the number of columns. A Hermitian matrix is given by its upper triangle.
template <int KIND, class Team, class Tile, int CHUNK> struct Solver {
  using Square = eigen::SharedSquare<Team>;
  const Team &team;
  Workspace<KIND, Team> &shared;
  const Arguments &args;
  Index matrix;
  bool is_present;
  int shift;  // the caller has divided the matrix by 2^shift

  int largest = 0, code = 0;
  bool reflects = false;  // this column's part in the sign of det(U V^H)

  DEVICE void operator()() {
    Tile x(team);
    const int rank = find_values(x);
    if constexpr (KIND != VALUES) {
      find_right(rank, x);
      multiply(x);
      find_left(x);
    }
    team.sync();
  }

 private:
  DEVICE int steps() const { return smaller<int>(args.rows, team.n); }
  DEVICE int exponent() const { return exponent_of(largest) + shift; }
  DEVICE Scalar unless_failed(Scalar x) const { return code ? not_a_number() : x; }
  // Descending, and not yet scaled back.
  DEVICE Real *values() const { return team.shared.subdiagonal; }
  DEVICE Square right() const {
    return KIND > FACTORS ? Square{team, shared.kept} : Square::in_workspace(team);
  }

  // Zero outside the matrix.
  DEVICE Scalar entry(int i, int j) const {
    const bool is_mirrored = args.hermitian && i > j;
    const unsigned row = is_mirrored ? j : i, column = is_mirrored ? i : j;
    Scalar x = 0;
    if (is_present && i < args.rows && j < team.n) x = args.a(matrix, row, column);
    if (args.hermitian && i == j) x = real(x);
    return conj_if(is_mirrored != bool(args.conjugate), x);
  }

  // Returns the rank of this column's value.
  DEVICE int find_values(Tile &x) {
    const int j = team.column;
    Scalar last = entry(j, team.n - 1);
    x.fill([&](int row, int column) { return entry(column, row); });
    largest = eigen::normalise(team, x, last);
    Real value = 0;
    Scalar *sums = KIND == VALUES ? shared.sums : reinterpret_cast<Scalar *>(team.shared.vectors);
    bidiagonalise(team, x, last, sums, value);

    const OrientedVectors<Team, CHUNK> vectors = {{}, reflects};
    const bool converged = divide_and_conquer(Bidiagonal{shared.diagonal}, team, value, vectors);
    code = iteration_code(largest, !team.largest(!converged));
    const int rank = rank_of(team, -value), place = code ? j : rank;
    if (team.is_leader() && j < team.n) values()[place] = value;
    if (!team.is_leader() || !is_present) return rank;
    if (KIND <= FACTORS && j < team.n && place < steps())
      args.s(matrix, place) = code ? not_a_number<Real>() : shifted(value, exponent());
    if (j == 0) args.status.report(matrix, code);
    return rank;
  }

  // Leaves conj(V) in x.
  DEVICE void find_right(int rank, Tile &x) {
    const int j = team.column;
    eigen::find_eigenvectors(team, {0, rank, code}, x);
    if (KIND == ROTATION && j < team.n && !code) {
      const int *columns = team.shared.order.column;
      ROLLED(i, 0, j) reflects ^= columns[i] > columns[j];
      reflects ^= j + 1 < team.n && team.shared.tau[j] != Scalar(0);
    }
    right().take(x);
    if (KIND == FACTORS && args.right)
      right().store(transposed(args.right), matrix, is_present ? team.n : 0, args.right_rows,
                    [&](Scalar y) { return unless_failed(y); });
  }

  // x becomes A V. A row of the product takes the place of that of A.
  DEVICE void multiply(Tile &x) const {
    const Square square = Square::in_workspace(team);
    const Real scale = power_of_two(-exponent_of(largest));
    team.sync();
    each_entry<typename Team::Threads>(args.a, args.rows, Team::N, [&](int i, int j) {
      square.column(i)[j] = entry(i, j) * scale;
    });
    team.sync();
    NO_UNROLL for (int first = 0; first < args.rows; first += 2) {
      Scalar *const rows[2] = {square.column(first), square.column(first + 1)};
      const Scalar sums[2] = {x.template dot<Team::N>(rows[0]), x.template dot<Team::N>(rows[1])};
      team.sync();
      if (team.is_leader() && team.column < Team::N)
        rows[0][team.column] = sums[0], rows[1][team.column] = sums[1];
    }
    team.sync();
    x.fill([&](int i, int j) { return i < args.rows && j < team.n ? square.column(i)[j] : 0; });
    team.sync();
  }

  // Multiplies the signs of R's diagonal by what stands between U and V^H.
  DEVICE void weigh(Real *weights) {
    const int j = team.column;
    const bool is_own = team.is_leader() && j < steps();
    if (KIND == INVERSE) {
      const Real weight = j < steps() ? inverse_above(values()[j], values()[0] * args.rcond) : 0;
      if (is_own) weights[j] *= weight;
      const int rank = team.sum_columns(weight != 0, 0);
      if (is_own && j == 0 && is_present) args.rank(matrix) = code ? -1 : rank;
    }
    if (KIND == ROTATION) {
      // Turning a matrix upside down reflects once for each odd row.
      if (j < team.n) reflects ^= (team.shared.tau[j] != Scalar(0)) ^ (weights[j] < 0) ^ (j % 2);
      const int count = team.sum_columns(reflects, 0);
      if (is_own && j == team.n - 1 && count % 2) weights[j] = -weights[j];
    }
    team.sync();
  }

  // Applies the reflectors of A V to the identity, or else to the weighted V^H.
  DEVICE void find_left(Tile &x) {
    const int rows = args.rows;
    Real *weights = shared.diagonal;
    factor(team, x, rows, steps(), weights);
    weigh(weights);
    x.fill([&](int i, int j) {
      const int k = rows - 1 - i;
      if (KIND == FACTORS) return Scalar(k != j ? 0 : k < steps() ? weights[k] : 1);
      return k >= 0 && k < steps() && j < team.n ? right().column(k)[j] * weights[k] : Scalar(0);
    });
    // A reflector leaves the identity's earlier columns alone.
    const int reach = KIND == FACTORS ? (team.wave + 1) * Team::WAVE_COLUMNS : Team::N;
    transform_back(team, x, rows + 1 - smaller(steps(), reach), rows);
    const Square square = Square::in_workspace(team);
    square.take(x);
    if (args.left)
      square.store(args.left, matrix, is_present ? rows : 0, args.left_columns, [&](Scalar y) {
        return unless_failed(KIND == INVERSE ? shifted(y, -exponent()) : y);
      });
    if (KIND != POLAR) return;
    right().sum_outer_products(values(), x);
    square.take(x);
    square.store_hermitian(transposed(args.right), matrix, is_present ? team.n : 0,
                           [&](Scalar y) { return unless_failed(shifted(y, exponent())); });
  }
};

}  // namespace singular
