// Divide and conquer with a block for each matrix, and a thread for one root of each secular
// equation. No eigenvector is formed: the merges are recorded for eigh_expand.

#pragma once
#include "eigen/blocked/history.cuh"
#include "eigen/divide.cuh"

namespace eigen {

struct DivideArguments {
  Batch<const Real> diagonals;
  Batch<const int> largest;
  Batch<Real> history;  // absent, with `columns`, if no vectors are wanted
  Batch<int> columns;   // where each eigenvalue's vector ends up; -1 if the matrix failed
  Batch<Real> w;
  Status status;
  Index count, n;
};

template <class Team> struct Recorder {
  static constexpr bool WANTED = true;
  History history;

  // Readers take whole quads of columns.
  DEVICE bool records(const Team &team) const {
    return history.rows && (team.column & -4) < team.n;
  }

  DEVICE void start(const Team &team, Eigenpair pair) const {
    if (!records(team)) return;
    history.leaf(0, team.column) = pair.top;
    history.leaf(1, team.column) = pair.bottom;
  }

  DEVICE void merge(const Subproblem<Team> &block, MergeCoefficients coefficients) const {
    const int j = block.team.column;
    if (records(block.team)) {
      history.merge(block.size, POLE, j) = block.team.shared.merge.pole[j];
      history.merge(block.size, COMPONENT, j) = block.team.shared.merge.weight[j];
      history.merge(block.size, ORIGIN, j) = coefficients.inverse_distance.origin;
      history.merge(block.size, INVERSE_OFFSET, j) = coefficients.inverse_distance.inverse_offset;
      history.merge(block.size, SCALE, j) = coefficients.scale;
    }
    block.sync();
  }
};

template <class Form, class Team>
DEVICE void divide_each(const Form &form, const Team &team, const DivideArguments &args) {
  const int j = team.column;
  GRID_STRIDE(matrix, args.count) {
    Real value = j < team.n ? args.diagonals(matrix, 0, j) : 0;
    if (j < team.n - 1) team.shared.subdiagonal[j] = args.diagonals(matrix, 1, j);
    const Recorder<Team> recorder = {{args.history, matrix}};
    const bool stalled = any_thread(!divide_and_conquer(form, team, value, recorder));
    const int largest = args.largest(matrix);
    const int code = !is_finite_magnitude(largest) ? NOT_FINITE : stalled ? NO_CONVERGENCE : 0;
    const int rank = rank_of(team, Form::DIRECTION * value), place = code ? j : rank;
    if (j >= team.n) continue;
    value *= power_of_two(exponent_of(largest));
    args.w(matrix, place) = code ? not_a_number<Real>() : value;
    if (args.columns) args.columns(matrix, place) = code ? -1 : j;
    if (j == 0) args.status.report(matrix, code);
  }
}

}  // namespace eigen
