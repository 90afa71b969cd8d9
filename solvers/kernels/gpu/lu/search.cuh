// A team's search for the pivot of a column whose rows are split across its lanes.
//
// Rows never move. Each carries a tag with the position that LAPACK's interchanges would have given
// it, until it has been a pivot and retires.

#pragma once
#include "lu/team.cuh"

namespace lu {

constexpr int RETIRED = -1;

DEVICE constexpr int bits_for(int count) { return count > 1 ? 1 + bits_for((count + 1) / 2) : 0; }

// A tag holds a row's position and where it is stored, and is larger for earlier positions.
template <class Team> struct Tags {
  static constexpr int BITS = bits_for(Team::MOST_ROWS), MASK = (1 << BITS) - 1;

  static DEVICE int of(int position, int row) { return (MASK - position) << BITS | row; }
  static DEVICE int position(int tag) { return MASK - (tag >> BITS); }
  static DEVICE int row(int tag) { return tag & MASK; }

  // After step k, the pivot's row has retired, and the row from position k has its position.
  static DEVICE int interchanged(int tag, int row, int k, int pivot) {
    const int moved = tag >= of(k, 0) ? (pivot & ~MASK) | row : tag;
    return tag == pivot ? RETIRED : moved;
  }
};

// The word of an entry's size that starts `skipped` bits in. Its first bit is to be ignored.
DEVICE int size_word(float x, int skipped) { return unsigned(__float_as_int(x)) << skipped; }
DEVICE int size_word(double x, int skipped) {
  return static_cast<unsigned long long>(__double_as_longlong(x)) << skipped >> 32;
}
DEVICE int size_word(Complex x, int skipped) { return size_word(pivot_size(x), skipped); }

// Finds the earliest row among those with the largest entry. Sizes are compared as integers, so
// that all lanes agree even on NaN, and as many bits at a time as fit in a word above the tag. The
// first such digit nearly always decides it.
template <class Team> struct PivotSearch {
  static constexpr int TAG_BITS = 2 * Tags<Team>::BITS, TAG_MASK = (1 << TAG_BITS) - 1;
  Scalar entries[Team::ROWS];
  int candidates[Team::ROWS], winner;  // tags

  DEVICE int pivot() {
    constexpr int DIGIT = 31 - TAG_BITS, BITS = 8 * sizeof(Real) - 1;
    if (__builtin_expect(compare(0), false)) {
      NO_UNROLL for (int skipped = DIGIT; skipped < BITS; skipped += DIGIT) compare(skipped);
    }
    return winner;
  }

  // Retires the candidates that lose on one digit. Returns whether any group is left with a tie.
  DEVICE bool compare(int skipped) {
    int keys[Team::ROWS], best;
    UNROLL for (int r = 0; r < Team::ROWS; ++r) {
      keys[r] = (size_word(entries[r], skipped) & 0x7fffffff & ~TAG_MASK) | candidates[r];
      best = r == 0 ? keys[r] : larger(best, keys[r]);
    }
    best = Team::Lanes::max(best);
    winner = best & TAG_MASK;
    bool is_tied = false;
    UNROLL for (int r = 0; r < Team::ROWS; ++r) {
      const bool is_equal = keys[r] >= best - winner;
      is_tied |= is_equal & (keys[r] != best);
      candidates[r] = is_equal ? candidates[r] : RETIRED;
    }
    return any_lane(is_tied);
  }
};

}  // namespace lu
