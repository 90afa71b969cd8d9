// Factors one panel of a blocked LU: up to DEPTH columns, from the diagonal down. A block takes a
// matrix; see panel.cuh for its threads. Shared memory takes the panel in, and collects its
// finished columns.

#include "lu/blocked/moves.cuh"
#include "lu/blocked/panel.cuh"

using namespace lu;
using BlockPanel = Panel<DEPTH, THREAD_ROWS, MOST_THREADS / LANES, 1>;

struct Arguments {
  Batch<Scalar> a;
  Batch<int> pivots, moves;  // `pivots` may be absent
  Index count, m, start, width;
};

struct Shared {
  BlockPanel::Shared panel;
  Scalar rows[MOST_THREADS * THREAD_ROWS][DEPTH | 1];  // only as many exist as the block has

  // Where a row ends up. It is kept in the element that pads the row.
  DEVICE int &position(int row) { return reinterpret_cast<int &>(rows[row][DEPTH]); }
};

DEVICE int own_row(int r) { return r * blockDim.x + threadIdx.x; }

KERNEL(MOST_THREADS) getrf_panel(const Arguments args) {
  Shared &shared = *shared_memory<Shared>();
  Mailbox<1> alone(nullptr);
  const int height = args.m - args.start, width = args.width;
  const int column = threadIdx.x % DEPTH, first = threadIdx.x / DEPTH, step = blockDim.x / DEPTH;

  GRID_STRIDE(matrix, args.count) {
    Scalar *top = &args.a(matrix, args.start, args.start + column);
    const Index down = args.a.row_stride;
    if (column < width)
      for (int i = first; i < height; i += step) start_copy(shared.rows[i][column], top[i * down]);
    finish_copies();
    sync_block();

    BlockPanel panel{shared.panel, alone};
    UNROLLED(r, 0, THREAD_ROWS) {
      panel.positions[r] = own_row(r) < height ? own_row(r) : -1;
      UNROLLED(c, 0, DEPTH) panel.a[r][c] = shared.rows[own_row(r)][c];
    }
    panel.eliminate(width, [&](int r, int k, Scalar x) { shared.rows[own_row(r)][k] = x; });
    const Moves moves{args.moves, matrix};
    UNROLLED(r, 0, THREAD_ROWS) {
      shared.position(own_row(r)) = panel.positions[r];
      if (own_row(r) < height) moves.record(own_row(r), panel.positions[r], width);
    }
    sync_block();

    if (column < width)
      for (int i = first; i < height; i += step)
        top[shared.position(i) * down] = shared.rows[i][column];
    if (const int k = threadIdx.x; args.pivots && k < width)
      args.pivots(matrix, args.start + k) = args.start + shared.panel.pivots[k] + 1;
    sync_block();
  }
}
