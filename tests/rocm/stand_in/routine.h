// What every routine of rocBLAS and rocSOLVER does: check its arguments, then enqueue its work.

#pragma once
#include <algorithm>
#include <complex>
#include <cstring>
#include <initializer_list>
#include <string>
#include <type_traits>

#include "device.h"

struct _rocblas_handle {
  int device;
  hipStream_t stream = nullptr;
  bool is_querying = false;
  size_t queried = 0;
  device::Span workspace{};
};

// The type to compute in, for each type of the interface.
template <class T> struct Native { using type = T; };
template <> struct Native<rocblas_float_complex> { using type = std::complex<float>; };
template <> struct Native<rocblas_double_complex> { using type = std::complex<double>; };
template <class T> using Real = decltype(std::abs(T{}));
template <class T> constexpr bool IS_COMPLEX = !std::is_same_v<T, Real<T>>;

// Column-major matrices at a fixed stride.
template <class T> struct Matrices {
  T *data;
  int rows, cols, ld;
  rocblas_stride stride;

  T &operator()(int row, int col = 0) const { return data[row + ptrdiff_t(col) * ld]; }
  Matrices operator[](int i) const { return {data + i * stride, rows, cols, ld, 0}; }
};

template <class T> auto matrices(const T *data, int rows, int cols, int ld, rocblas_stride stride) {
  using N = typename Native<T>::type;
  return Matrices<N>{reinterpret_cast<N *>(const_cast<T *>(data)), rows, cols, ld, stride};
}
template <class T> auto vectors(const T *data, int length, rocblas_stride stride) {
  return matrices(data, length, 1, length, stride);
}

// Fortran's letter for an enum's value, or a space for none. The letters start at `first`.
inline char letter(int value, int first, const std::string &letters) {
  return value >= first && value - first < int(letters.size()) ? letters[value - first] : ' ';
}

class Routine {
 public:
  // `options` are the letters of its enums. One matrix needs `workspace` bytes.
  Routine(rocblas_handle handle, std::initializer_list<char> options, int count, size_t workspace)
      : handle(handle), count(count), workspace(workspace * count) {
    require(handle && handle->device == device::current(), rocblas_status_invalid_handle);
    for (char option : options) require(option != ' ', rocblas_status_invalid_value);
    require(0 < count && count <= 65535, rocblas_status_invalid_size);
  }

  void require(bool condition, rocblas_status otherwise) {
    if (!condition && status == rocblas_status_success) status = otherwise;
  }

  template <class T> Matrices<T> reads(Matrices<T> a) {
    require(a.rows > 0 && a.cols > 0 && a.ld >= a.rows, rocblas_status_invalid_size);
    require(a.stride >= 0 || count == 1, rocblas_status_invalid_size);
    const size_t length = (count - 1) * a.stride + size_t(a.cols - 1) * a.ld + a.rows;
    spans.push_back({a.data, length * sizeof(T)});
    return a;
  }

  template <class T> Matrices<T> writes(Matrices<T> a) {
    require(a.stride != 0 || count == 1, rocblas_status_invalid_size);
    return reads(a);
  }

  // Scalars are on the host, and read at once.
  template <class T> auto scalar(const T *x) {
    require(x && !device::holds(device::current(), {x, 0}), rocblas_status_invalid_pointer);
    return x ? *vectors(x, 1, 0).data : 0;
  }

  rocblas_status each(std::function<void(int)> work) {
    if (status != rocblas_status_success) return status;
    if (handle->is_querying) {
      if (workspace <= handle->queried) return rocblas_status_size_unchanged;
      return handle->queried = workspace, rocblas_status_size_increased;
    }
    // The real library would allocate when it has none, which is memory behind the caller's back.
    if (!handle->workspace.start || handle->workspace.bytes < workspace)
      return rocblas_status_memory_error;
    const device::Span scratch{handle->workspace.start, workspace};
    spans.push_back(scratch);
    for (device::Span span : spans)
      if (!device::holds(handle->device, span)) return rocblas_status_invalid_pointer;
    device::enqueue(handle->stream, spans, [=, count = count] {
      std::memset(const_cast<void *>(scratch.start), 0xff, scratch.bytes);
      for (int i = 0; i < count; ++i) work(i);
    });
    return rocblas_status_success;
  }

 private:
  rocblas_handle handle;
  int count;
  size_t workspace;
  rocblas_status status = rocblas_status_success;
  std::vector<device::Span> spans;
};

// Calls the host's LAPACK. Integers go as 64 bits, whose low half a 32-bit build reads, and the
// lengths of the strings follow last.
template <class X> auto widened(X x) { return x; }
inline int64_t widened(int x) { return x; }
template <class X> void *by_reference(X &x) { return &x; }
template <class X> void *by_reference(X *&x) { return x; }

template <class T, class... Arguments> void lapack(const char *name, Arguments... arguments) {
  const char precision = "sdcz"[2 * IS_COMPLEX<T> + (sizeof(Real<T>) == 8)];
  const auto routine = reinterpret_cast<void (*)(...)>(
      device::provided((precision + std::string(name)).c_str()));
  [&](auto... x) { routine(by_reference(x)..., 1L, 1L, 1L, 1L); }(widened(arguments)...);
}

// Defines a routine in each precision: its letter, type, real type, and its name where that varies.
#define EACH_PRECISION(DEFINE, real_name, complex_name)       \
  DEFINE(s##real_name, float, float)                          \
  DEFINE(d##real_name, double, double)                        \
  DEFINE(c##complex_name, rocblas_float_complex, float)       \
  DEFINE(z##complex_name, rocblas_double_complex, double)
