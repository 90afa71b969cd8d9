// The order of work in a factorisation by strips of columns. Its host's side is lookahead.py.
//
// Launch k factors strip k, once that has met all the earlier panels. Meanwhile every `period`-th
// of the later strips catches up with the panels that it has missed. So a period of 1 is a
// right-looking method with lookahead, and one longer than the matrix is a left-looking method.
// With a `lead` of 1 those count from the next strip, which then has only one panel left to meet
// before it is factored. A last launch brings any strips past the panels up to date.

#pragma once
#include "include/scalar.cuh"

// The jobs of a few matrices run together, so that they share the panels in the cache. Among
// those, the strips go in order, and a caller puts the longest first.
// Each job has a strip's worth of memory, so there are fewer than 2^31.
struct StripJob {
  int matrix, number;

  DEVICE StripJob(unsigned job, unsigned count, unsigned strips) {
    constexpr unsigned TOGETHER = 16;
    const unsigned first = job / strips / TOGETHER * TOGETHER;
    const unsigned rest = job - first * strips, size = smaller(TOGETHER, count - first);
    // The shuffles tell the compiler that the lanes agree, which frees their registers.
    matrix = shuffle(first + rest % size, 0), number = shuffle(rest / size, 0);
  }
};

struct Lookahead {
  Index turn, panels, period, lead, visits;  // the last counts this launch's strips in each matrix

  DEVICE bool is_last() const { return turn == panels; }
  DEVICE int strip(int visit) const {
    if (is_last() || visit == 0) return int(turn) + visit;
    return int(turn + lead) + (visit - int(lead)) * int(period);
  }

  // It has met the panels before this one, and is about to meet those before `turn`.
  DEVICE int first_panel(int strip) const {
    const int past_lead = strip - int(turn + lead);
    const int missed = past_lead < 0 ? 1 : int(period) - past_lead % int(period);
    return shuffle(larger(int(turn) - missed, 0), 0);
  }
};
