// A team's whole matrix in shared memory, through which its registers reach any other order.

#pragma once
#include "eigen/register_tile.cuh"
#include "include/moves.cuh"

namespace eigen {

template <class Team> struct SharedSquare {
  static constexpr int N = Team::N, PITCH = N + PACKET, SIZE = N * PITCH;
  const Team &team;
  Scalar *data;

  // In the place of the workspace's vectors and reflectors.
  static DEVICE SharedSquare in_workspace(const Team &team) {
    static_assert(SIZE * sizeof(Scalar) <=
                  sizeof(team.shared.vectors) + sizeof(team.shared.reflectors));
    return {team, reinterpret_cast<Scalar *>(&team.shared)};
  }

  DEVICE Scalar *column(int j) const { return data + j * PITCH; }

  // It begins and ends with a barrier.
  template <class Tile> DEVICE void take(const Tile &x) const {
    team.sync();
    UNROLLED(m, 0, Tile::WIDTH)
      if (x.column(m) < N) x.template store_column<N>(m, column(x.column(m)));
    team.sync();
  }

  // The way back. It begins with a barrier.
  template <class Tile> DEVICE void give(Tile &x) const {
    team.sync();
    UNROLLED(m, 0, Tile::WIDTH) x.load_column(m, column(smaller(x.column(m), N - 1)));
  }

  // Through a tile's registers. The team must have passed a barrier.
  template <class Tile> DEVICE void take_own_adjoint(Tile &x) const {
    x.fill([&](int i, int j) { return conj(column(i)[smaller(j, N - 1)]); });
    take(x);
  }

  // x becomes the sum of each column's outer product with itself, times its weight.
  template <class Tile> DEVICE void sum_outer_products(const Real *weights, Tile &x) const {
    x.each([](Scalar &entry) { entry = 0; });
    ROLLED(k, 0, team.n) {
      const Scalar entry = team.column < team.n ? column(k)[team.column] : Scalar(0);
      x.template add_multiple<N>(column(k), conj(entry) * weights[k]);
    }
  }

  // Stores finish(entry) for each in the leading rows and columns.
  template <class Finish>
  DEVICE void store(const Batch<Scalar> &to, Index matrix, int rows, int columns,
                    Finish finish) const {
    each_entry<typename Team::Threads>(to, rows, columns, [&](int i, int j) {
      to(matrix, i, j) = finish(column(j)[i]);
    });
  }

  // The same for a Hermitian matrix, all of which its lower triangle makes.
  template <class Finish>
  DEVICE void store_hermitian(const Batch<Scalar> &to, Index matrix, int order,
                              Finish finish) const {
    each_entry<typename Team::Threads>(to, order, order, [&](int i, int j) {
      const Scalar x = column(smaller(i, j))[larger(i, j)];
      to(matrix, i, j) = finish(i == j ? Scalar(real(x)) : conj_if(i < j, x));
    });
  }
};

}  // namespace eigen
