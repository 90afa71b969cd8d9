// Loads and stores for kernels with one thread per matrix.
//
// If each thread read its own matrix, a wave's accesses would lie a matrix apart. So the wave moves
// its LANES matrices as one run of consecutive elements, and distributes them through shared
// memory. A matrix's slot there has an odd length, which keeps the lanes on different banks.

#pragma once
#include "include/batch.cuh"
#include "include/range.cuh"

template <int N, int COLS> DEVICE void fill_nan_if(bool failed, Scalar (&x)[N][COLS]) {
  UNROLLED(i, 0, N * COLS) if (failed) x[i / COLS][i % COLS] = not_a_number();
}

// SLOT is the most scalars that one matrix needs, made odd. PACKED promises C-contiguous batches.
template <int SLOT, bool PACKED> struct WaveMatrices {
  Index first;  // the wave's first matrix
  int present;  // how many of its matrices exist
  int lane;
  Scalar *slots;

  DEVICE Index matrix() const { return first + lane; }
  DEVICE bool is_present() const { return lane < present; }

  // Calls work(wave) for each of this wave's sets of LANES matrices.
  template <class Work> static DEVICE void each(Index count, Work work) {
    const int lane = LANE_ID, wave_start = threadIdx.x - lane;
    Scalar *slots = shared_memory<Scalar>() + wave_start * SLOT;
    for (Index first = Index(blockIdx.x) * blockDim.x + wave_start; first < count;
         first += Index(gridDim.x) * blockDim.x)
      work(WaveMatrices{first, int(count - first < LANES ? count - first : LANES), lane, slots});
  }

  // A lane past the end of the batch gets zeros.
  template <class T, int ROWS, int COLS>
  DEVICE void load(const Batch<const T> &from, T (&to)[ROWS][COLS]) const {
    fetch(from, to);
    distribute(to);
  }

  // The two halves of a load, so that several can wait for memory together. In between, `run`
  // holds this lane's part of the wave's run.
  template <class T, int ROWS, int COLS>
  DEVICE void fetch(const Batch<const T> &from, T (&run)[ROWS][COLS]) const {
    constexpr int SIZE = ROWS * COLS;
    const int lane = recomputed(this->lane);
    UNROLLED(i, 0, SIZE) {
      const unsigned e = i * LANES + lane;
      run[i / COLS][i % COLS] = e < present * SIZE ? element<ROWS, COLS>(from, e) : T(0);
    }
  }

  template <class T, int ROWS, int COLS> DEVICE void distribute(T (&run)[ROWS][COLS]) const {
    constexpr int SIZE = ROWS * COLS;
    T *slot = reinterpret_cast<T *>(slots);
    const int lane = recomputed(this->lane);
    sync_wave();
    UNROLLED(i, 0, SIZE) slot[padded<SIZE>(i * LANES + lane)] = run[i / COLS][i % COLS];
    sync_wave();
    UNROLLED(i, 0, SIZE) run[i / COLS][i % COLS] = slot[lane * (SIZE | 1) + i];
  }

  // Only the entries (i, j) that are `wanted` are written. If `places` is given, column j goes to
  // column places[j].
  template <class T, int ROWS, int COLS, class Wanted = Everywhere>
  DEVICE void store(const Batch<T> &to, const T (&from)[ROWS][COLS], Wanted wanted = {},
                    const int *places = nullptr) const {
    constexpr int SIZE = ROWS * COLS;
    T *slot = reinterpret_cast<T *>(slots);
    const int lane = recomputed(this->lane);
    sync_wave();
    UNROLLED(i, 0, ROWS)
      UNROLLED(j, 0, COLS)
        slot[lane * (SIZE | 1) + i * COLS + (places ? places[j] : j)] = from[i][j];
    write_out<ROWS, COLS>(to, wanted, lane);
  }

  // This thread's own slot, once the wave has finished with the slots. It holds a row-major matrix.
  template <int SIZE> DEVICE Scalar *own_slot() const {
    static_assert((SIZE | 1) <= SLOT);
    sync_wave();
    return slots + recomputed(lane) * (SIZE | 1);
  }
  // Stores the matrices that the threads have left there.
  template <int ROWS, int COLS> DEVICE void store_slots(const Batch<Scalar> &to) const {
    write_out<ROWS, COLS>(to, Everywhere{}, recomputed(lane));
  }

  template <int ROWS, int COLS, class T, class Wanted>
  DEVICE void write_out(const Batch<T> &to, Wanted wanted, int lane) const {
    constexpr int SIZE = ROWS * COLS;
    const T *slot = reinterpret_cast<T *>(slots);
    sync_wave();
    UNROLLED(i, 0, SIZE) {
      const unsigned e = i * LANES + lane;
      if (e < present * SIZE && wanted(e / COLS % ROWS, e % COLS))
        element<ROWS, COLS>(to, e) = slot[padded<SIZE>(e)];
    }
  }

  template <int SIZE> static DEVICE unsigned padded(unsigned e) {
    static_assert((SIZE | 1) <= SLOT);
    return SIZE % 2 ? e : e + e / SIZE;
  }

  template <int ROWS, int COLS, class T>
  DEVICE T &element(const Batch<T> &batch, unsigned e) const {
    if constexpr (PACKED) return (batch.data + first * (ROWS * COLS))[e];
    else return batch(first + e / (ROWS * COLS), e / COLS % ROWS, e % COLS);
  }
};
