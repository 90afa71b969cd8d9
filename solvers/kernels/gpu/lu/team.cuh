// The threads that share a matrix, and their part of shared memory.
//
// A team is the same group of GROUP_LANES lanes in each of a block's TEAM_WAVES waves, so a block
// holds as many teams as a wave has groups. Rows are dealt out to a group's lanes in turn, and
// columns to the waves. Rows have odd lengths in shared memory, so that a wave reads along rows and
// along columns without bank conflicts.

#include "include/group.cuh"
#include "lu/pivot.cuh"

constexpr int TEAMS = LANES / GROUP_LANES;
constexpr int MOST_ROWS = GROUP_LANES * LANE_ROWS;
constexpr int PANEL_COLUMNS = TEAM_WAVES * WAVE_RHS;

// A team's shared memory. The slots of a block lie SLOT_BYTES apart.
struct Slot {
  Scalar matrix[MOST_ROWS][MOST_COLUMNS | 1];
  Scalar panel[MOST_ROWS][PANEL_COLUMNS | 1];  // of right-hand sides
  int notes[MOST_ROWS];                        // on the pivots
};

// What the waves of a team tell each other. If there are several, it follows the slot.
struct Mailbox {
  Scalar multipliers[2][MOST_ROWS];
  int tags[MOST_ROWS], faults[TEAM_WAVES];
};
static_assert(sizeof(Slot) + (TEAM_WAVES > 1) * sizeof(Mailbox) <= SLOT_BYTES);

// What a team works on. Those past the end repeat the last job, so that every lane reaches every
// shuffle, and store nothing.
struct Job {
  Index index;
  bool is_real;
};

struct Team {
  int lane, wave;
  Slot &slot;

  // The shuffle tells the compiler that `wave` is uniform.
  DEVICE Team()
      : lane(threadIdx.x % GROUP_LANES), wave(TEAM_WAVES > 1 ? shuffle(threadIdx.x / LANES, 0) : 0),
        slot(slot_of(place())) {}

  static DEVICE unsigned place() { return threadIdx.x % LANES / GROUP_LANES; }
  static DEVICE Slot &slot_of(unsigned place) {
    return *reinterpret_cast<Slot *>(shared_memory<char>() + place * SLOT_BYTES);
  }
  DEVICE Mailbox &mailbox() const { return *reinterpret_cast<Mailbox *>(&slot + 1); }
  DEVICE bool is_leader() const { return lane == 0 && wave == 0; }
  DEVICE int row(int r) const { return r * GROUP_LANES + lane; }

  static DEVICE void sync() { sync_group<TEAM_WAVES * LANES>(); }
  // For a vote that every wave casts alike. It is also a barrier.
  static DEVICE bool any(bool vote) { return sync(), any_lane(vote); }
  static DEVICE void finish_loads() {
    finish_copies();
    sync();
  }

  template <class Work> DEVICE void each_job(Index count, Work work) {
    const Index step = Index(gridDim.x) * TEAMS;
    for (Index first = Index(blockIdx.x) * TEAMS; first < count; first += step) {
      lane = recomputed(lane), wave = TEAM_WAVES > 1 ? recomputed(wave) : 0;
      work(Job{smaller(first + place(), count - 1), first + place() < count});
      sync();
    }
  }

  // The worst of the team's faults.
  DEVICE int worst(int fault) const {
    fault = group_max<GROUP_LANES>(fault);
    if constexpr (TEAM_WAVES > 1) {
      if (lane == 0) mailbox().faults[wave] = fault;
      sync();
      for (const int other : mailbox().faults) fault = larger(fault, other);
    }
    return fault;
  }
};
