// A tall matrix cut into its top square and, below that, leaves that each fit a group's registers.
// Its stack is a short matrix of as many columns: the top square, then one square for each leaf.

#pragma once
#include "householder/grid.cuh"

namespace householder {

struct Leaves {
  Index count, rows, cols, leaves;
};

struct Leaf {
  Index matrix, index, first_row;
  int rows, cols;

  // Heights differ by one at most, so none is less than the width.
  template <class Grid> static DEVICE Leaf of(const Grid &grid, const Leaves &all) {
    const Index matrix = grid.item / all.leaves, index = grid.item - matrix * all.leaves;
    const Index height = (all.rows - all.cols) / all.leaves;
    const Index taller = all.rows - all.cols - height * all.leaves;
    return {matrix, index, all.cols + index * height + smaller(index, taller),
            int(height + (index < taller)), int(all.cols)};
  }

  template <class T> DEVICE Window<T> part_of(const Batch<T> &tall) const {
    return {&tall(matrix, first_row), tall.row_stride, tall.column_stride, rows, cols};
  }
  template <class T> DEVICE Window<T> square_of(const Batch<T> &stack) const {
    return {&stack(matrix, (index + 1) * cols), stack.row_stride, stack.column_stride, cols, cols};
  }

  // The first leaf's group also copies the top square.
  template <class Grid>
  DEVICE void copy_top(const Grid &grid, const Batch<const Scalar> &from,
                       const Batch<Scalar> &to) const {
    if (!grid.is_present || index != 0) return;
    for (int i = grid.row; i < cols; i += Grid::ROWS)
      for (int c = grid.col; c < cols; c += Grid::COLS) to(matrix, i, c) = from(matrix, i, c);
  }
};

}  // namespace householder
