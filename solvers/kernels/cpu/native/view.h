// A strided view of a matrix, which does not own its elements.

#pragma once

#include "work.h"

namespace {

template <class T, class Size, bool IS_ROW_MAJOR> struct View {
  T *data;
  Size rows, cols;
  Index row_stride, col_stride;

  INLINE T &operator()(Size i, Size j) const { return data[i * row_stride + j * col_stride]; }

  INLINE View part(Size i, Size j, Size height, Size width) const {
    return {data + i * row_stride + j * col_stride, height, width, row_stride, col_stride};
  }
  INLINE View from(Size i, Size j) const { return part(i, j, rows - i, cols - j); }
  INLINE View columns(Size first, Size last) const { return part(0, first, rows, last - first); }
  INLINE View top(Size height) const { return part(0, 0, height, cols); }
  INLINE View transposed() const { return {data, cols, rows, col_stride, row_stride}; }
  INLINE View flipped() const {
    return {&(*this)(rows - 1, 0), rows, cols, -row_stride, col_stride};
  }
  // Reversing both axes turns an upper triangle into a lower one.
  INLINE View reversed() const { return flipped().transposed().flipped().transposed(); }
  INLINE View diagonal() const { return {data, 1, min(rows, cols), 1, row_stride + col_stride}; }
  template <class U> INLINE View<U, Size, IS_ROW_MAJOR> cast() const {
    return {reinterpret_cast<U *>(data), rows, cols, row_stride, col_stride};
  }

  // Calls visit(element, i, j) for every element.
  template <class Visit> INLINE void each(Visit visit) const {
    if constexpr (IS_ROW_MAJOR) {
      for (Size i = 0; i < rows; ++i)
        for (Size j = 0; j < cols; ++j) visit((*this)(i, j), i, j);
    } else {
      for (Size j = 0; j < cols; ++j)
        for (Size i = 0; i < rows; ++i) visit((*this)(i, j), i, j);
    }
  }
};

// Passes `cols` columns through the panel in parts, by calling visit(part, its first column).
template <class Panel, class Visit> INLINE void each_panel(Panel panel, Index cols, Visit visit) {
  for (Index first = 0; first < cols; first += panel.cols)
    visit(panel.columns(0, min<Index>(panel.cols, cols - first)), first);
}

}  // namespace
