// Divide and conquer with a block or a cluster for each matrix, and a thread or a few for one root
// of each secular equation. No eigenvector is formed: the merges are recorded for eigh_expand.

#pragma once
#include "eigen/blocked/cluster_team.cuh"
#include "eigen/blocked/history.cuh"
#include "eigen/divide.cuh"
#include "include/convergence.cuh"

namespace eigen {

struct DivideArguments {
  Batch<const Real> diagonals;
  Batch<const int> largest;
  Batch<Real> history;  // absent, with `columns`, if no vectors are wanted
  Batch<int> columns;   // where each eigenvalue's vector ends up; -1 if the matrix failed
  Batch<Real> workspace;  // of each matrix's cluster; absent for lone blocks
  Batch<Real> w;
  Status status;
  Index count, n;
};

template <class Team> struct Recorder {
  static constexpr bool WANTED = true;
  History history;

  // Readers take whole quads of columns.
  DEVICE bool records(const Team &team) const {
    return history.rows && team.is_leader() && (team.column & -4) < team.n;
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
DEVICE void divide(const Form &form, const Team &team, const DivideArguments &args, Index matrix) {
  const int j = team.column;
  Real value = j < team.n ? args.diagonals(matrix, 0, j) : 0;
  if (j < team.n - 1 && team.is_leader()) team.shared.subdiagonal[j] = args.diagonals(matrix, 1, j);
  const Recorder<Team> recorder = {{args.history, matrix}};
  const bool stalled = team.any(!divide_and_conquer(form, team, value, recorder));
  const int largest = args.largest(matrix);
  const int code = iteration_code(largest, !stalled);
  const int rank = rank_of(team, Form::DIRECTION * value), place = code ? j : rank;
  if (j >= team.n || !team.is_leader()) return;
  value *= power_of_two(exponent_of(largest));
  args.w(matrix, place) = code ? not_a_number<Real>() : value;
  if (args.columns) args.columns(matrix, place) = code ? -1 : j;
  if (j == 0) args.status.report(matrix, code);
}

// form_of(team) gives the form. A lone block is a `Team`, and a cluster's blocks have its shape.
template <class Team, int BLOCKS, class FormOf>
DEVICE void divide_each(const DivideArguments &args, FormOf form_of) {
  Cluster<BLOCKS>::each_job(args.count, [&](Index matrix) {
    if constexpr (BLOCKS == 1) {
      const Team team(args.n);
      divide(form_of(team), team, args, matrix);
    } else {
      const ClusterTeam<BLOCKS, Team::SIZE, Team::PARTS> team(args.n, &args.workspace(matrix));
      divide(form_of(team), team, args, matrix);
    }
  });
}

}  // namespace eigen
