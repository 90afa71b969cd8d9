// The threads that share a matrix in the fused LU kernels, and their workspace.
//
// A team has GROUP_LANES lanes in each of a block's TEAM_WAVES waves. Rows are dealt to the lanes
// in turn, and columns to the waves. Rows have odd lengths in shared memory, so that a wave reads
// along rows and along columns without bank conflicts.

#pragma once
#include "include/group.cuh"
#include "lu/pivot.cuh"

namespace lu {

// Teams past the end repeat the last job, so that every lane reaches every shuffle. They store
// nothing.
struct Job {
  Index index;
  bool is_present;
};

template <int GROUP_LANES, int TEAM_WAVES, int LANE_ROWS, int MOST_COLUMNS, int WAVE_RHS, int BYTES>
struct RowTeam : Group<TEAM_WAVES * GROUP_LANES, GROUP_LANES> {
  static constexpr int ROWS = LANE_ROWS, COLUMNS = MOST_COLUMNS, RHS = WAVE_RHS;
  static constexpr int TEAMS = LANES / GROUP_LANES;  // in a block
  static constexpr int MOST_ROWS = GROUP_LANES * ROWS, PANEL_COLUMNS = TEAM_WAVES * RHS;

  struct Slot {
    Scalar matrix[MOST_ROWS][COLUMNS | 1];
    Scalar panel[MOST_ROWS][PANEL_COLUMNS | 1];  // of right-hand sides
    int pivots[MOST_ROWS];
  };
  // What the waves of a team tell each other. If there are several, it follows the slot.
  struct Mailbox {
    Scalar multipliers[2][MOST_ROWS];
    int tags[MOST_ROWS], faults[TEAM_WAVES];
  };
  static_assert(sizeof(Slot) + (TEAM_WAVES > 1) * sizeof(Mailbox) <= BYTES);

  int lane, wave;
  Slot &slot;

  // The shuffle tells the compiler that `wave` is uniform.
  DEVICE RowTeam()
      : lane(threadIdx.x % GROUP_LANES), wave(TEAM_WAVES > 1 ? shuffle(threadIdx.x / LANES, 0) : 0),
        slot(slot_of(this->index())) {}

  static DEVICE Slot &slot_of(unsigned team) {
    return *reinterpret_cast<Slot *>(shared_memory<char>() + team * BYTES);
  }
  DEVICE Mailbox &mailbox() const { return *reinterpret_cast<Mailbox *>(&slot + 1); }
  DEVICE bool is_leader() const { return lane == 0 && wave == 0; }
  DEVICE int row(int r) const { return r * GROUP_LANES + lane; }
  DEVICE int worst(int fault) const { return this->max(fault, mailbox().faults); }

  // For a vote that every wave casts alike. It is also a barrier.
  DEVICE bool any_team(bool vote) const { return this->sync(), any_lane(vote); }
  DEVICE void finish_loads() const { finish_copies(), this->sync(); }

  template <class Work> DEVICE void run(Index count, Work work) {
    this->each_job(count, TEAMS, [&](Index job) {
      lane = recomputed(lane), wave = TEAM_WAVES > 1 ? recomputed(wave) : 0;
      work(Job{smaller(job, count - 1), job < count});
      this->sync();
    });
  }
};

}  // namespace lu
