// A group's search for the pivot of a column whose rows are dealt out to its lanes.
//
// Rows never move: each carries a tag with the position that LAPACK's interchanges would have given
// it, until it has been a pivot and retires.

#include "lu/team.cuh"

// A tag holds a row's position and where it is stored, and is larger for earlier positions.
DEVICE constexpr int bits_for(int count) { return count > 1 ? 1 + bits_for((count + 1) / 2) : 0; }
constexpr int ROW_BITS = bits_for(MOST_ROWS), ROW_MASK = (1 << ROW_BITS) - 1;
constexpr int TAG_MASK = (1 << 2 * ROW_BITS) - 1, RETIRED = -1;
DEVICE int tag_of(int position, int row) { return (ROW_MASK - position) << ROW_BITS | row; }
DEVICE int position_of(int tag) { return ROW_MASK - (tag >> ROW_BITS); }
DEVICE int row_of(int tag) { return tag & ROW_MASK; }

// After step k, the pivot's row has retired, and the row that was at position k has its position.
DEVICE int interchanged(int tag, int row, int k, int pivot) {
  const int moved = tag >= tag_of(k, 0) ? (pivot & ~ROW_MASK) | row : tag;
  return tag == pivot ? RETIRED : moved;
}

// The word of an entry's size that starts `skipped` bits in. Its first bit is to be ignored.
DEVICE int size_word(float x, int skipped) { return unsigned(__float_as_int(x)) << skipped; }
DEVICE int size_word(double x, int skipped) {
  return static_cast<unsigned long long>(__double_as_longlong(x)) << skipped >> 32;
}
DEVICE int size_word(Complex x, int skipped) { return size_word(pivot_size(x), skipped); }

// Finds the earliest row among those with the largest entry. Sizes are compared as integers, so
// that all lanes agree even on NaN, and as many bits at a time as fit in a word above the tag. The
// first such digit nearly always settles it.
struct Search {
  Scalar entries[LANE_ROWS];
  int rivals[LANE_ROWS], winner;  // tags

  DEVICE int pivot() {
    constexpr int DIGIT = 31 - 2 * ROW_BITS, BITS = 8 * sizeof(Real) - 1;
    if (__builtin_expect(compare(0), false)) {
#pragma unroll 1
      for (int skipped = DIGIT; skipped < BITS; skipped += DIGIT) compare(skipped);
    }
    return winner;
  }

  // Retires the rivals that lose on one digit. Returns whether any group is left with a tie.
  DEVICE bool compare(int skipped) {
    int keys[LANE_ROWS], best;
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      keys[r] = (size_word(entries[r], skipped) & 0x7fffffff & ~TAG_MASK) | rivals[r];
      best = r == 0 ? keys[r] : larger(best, keys[r]);
    }
    best = group_max<GROUP_LANES>(best);
    winner = best & TAG_MASK;
    bool is_tied = false;
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      const bool is_level = keys[r] >= best - winner;
      is_tied |= is_level & (keys[r] != best);
      rivals[r] = is_level ? rivals[r] : RETIRED;
    }
    return any_lane(is_tied);
  }
};
