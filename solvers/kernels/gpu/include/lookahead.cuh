// The order of work in a factorisation by strips of columns. Its host's side is lookahead.py.
//
// Launch k factors strip k, once that has met all the earlier panels. Meanwhile every `period`-th
// of the later strips catches up with the panels that it has missed. So a period of 1 is a
// right-looking method with lookahead, and one longer than the matrix is a left-looking method.
// A last launch brings any strips past the panels up to date.

#pragma once
#include "include/scalar.cuh"

// The jobs of a few matrices run together, so that they share the panels in the cache. Among
// those, the strips go in order, and a caller puts the longest first.
struct StripJob {
  Index matrix;
  int number;

  DEVICE StripJob(Index job, Index count, int strips) {
    constexpr int TOGETHER = 16;
    const Index first = job / (TOGETHER * strips) * TOGETHER;
    const int rest = job - first * strips, size = smaller<Index>(TOGETHER, count - first);
    matrix = first + rest % size, number = rest / size;
  }
};

struct Lookahead {
  Index turn, panels, period, visits;  // the last counts this launch's strips in each matrix

  DEVICE bool is_last() const { return turn == panels; }
  DEVICE int strip(int visit) const { return turn + visit * (is_last() ? 1 : period); }

  // It has met the panels before this one, and is about to meet those before `turn`.
  DEVICE int first_panel(int strip) const {
    return larger(int(turn - period) + int(strip - turn) % int(period), 0);
  }
};
