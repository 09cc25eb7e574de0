// The QR iteration of Braman, Byers and Mathias. Early deflation finds converged eigenvalues in a
// window at the bottom, and the window's others are the shifts of a chain of bulges. Either works
// on a small part of the diagonal, and reaches the rest of the matrix through products.
#include "kernels/linalg/schur.hpp"

#include "core/parallel/fork.hpp"
#include "kernels/linalg/lapack.hpp"

namespace tenon::kernels {
namespace {

/// Up to this side, the plain double-shift iteration is the faster.
constexpr int64_t most_leaf_side = 64;
constexpr int64_t longest_window = 200;

template <class T>
constexpr RealOf<T> epsilon = std::numeric_limits<RealOf<T>>::epsilon();
template <class T>
constexpr RealOf<T> tiny = std::numeric_limits<RealOf<T>>::min() / epsilon<T>;
template <class T>
using Shifts = std::array<std::complex<RealOf<T>>, 2>;

int64_t shifts_for(int64_t side) {
  return std::clamp<int64_t>(side / 20 * 2, 8, 64);
}

template <class T>
RealOf<T> size_of(T number) {
  return std::abs(std::real(number)) + std::abs(std::imag(number));
}

/// Moves a block of a Schur form up its diagonal. Returns false if it was too close to another.
template <class T>
bool move_block(const MatrixView<T>& t, const MatrixView<T>& vectors, int64_t from, int64_t to) {
  const auto side = static_cast<int>(t.rows);
  const auto stride = static_cast<int>(t.column_stride);
  auto source = static_cast<int>(from + 1);
  auto target = static_cast<int>(to + 1);
  int info = 0;
  const ForkGuard guard;
  if constexpr (is_real_number<T>) {
    std::array<T, longest_window> work;
    lapack::trexc<T>('V', side, t.data, stride, vectors.data, stride, source, target, work.data(),
                     info, 1);
  } else {
    lapack::trexc<T>('V', side, t.data, stride, vectors.data, stride, source, target, info, 1);
  }
  return info == 0;
}

/// Without the checks for infinities that `operator*` makes of complex numbers.
template <class T>
T times(T a, T b) {
  if constexpr (is_real_number<T>) {
    return a * b;
  } else {
    return {(a.real() * b.real()) - (a.imag() * b.imag()),
            (a.real() * b.imag()) + (a.imag() * b.real())};
  }
}

/// Of two or three elements. With two, `vector[2]` is 0.
template <class T>
struct SmallReflector {
  /// From the left, by its adjoint, on the first rows of `a`.
  void reflect_rows(const MatrixView<T>& a) const {
    const T factor = conjugated(scale);
    const auto [one, second, third] = vector;
    for (int64_t column = 0; column < a.columns; ++column) {
      T* const x = a.column(column);
      const T last = length == 3 ? x[2] : T();
      const T amount =
          times(factor, x[0] + times(conjugated(second), x[1]) + times(conjugated(third), last));
      x[0] -= amount;
      x[1] -= times(amount, second);
      if (length == 3) x[2] = last - times(amount, third);
    }
  }

  /// From the right, for real numbers. Vector loads would wait for what `reflect_rows` stored.
  void reflect_columns(const MatrixView<T>& a) const {
    const auto [one, second, third] = vector;
    const std::array x{a.column(0), a.column(1), a.column(length - 1)};
    for (int64_t row = 0; row < a.rows; ++row) {
      const std::array values{x[0][row], x[1][row], x[2][row]};
      const T amount = scale * (values[0] + (second * values[1]) + (third * values[2]));
      x[2][row] = values[2] - (amount * third);
      x[1][row] = values[1] - (amount * second);
      x[0][row] = values[0] - amount;
    }
  }

  /// As `Householder::make_reflector`, which takes what is complex or extreme.
  void make(const Blas<T>& blas) {
    if constexpr (is_real_number<T>) {
      const T tail = (vector[1] * vector[1]) + (vector[2] * vector[2]);
      const T squares = tail + (vector[0] * vector[0]);
      if (tail > tiny<T> && squares < 1 / tiny<T>) {
        const T image = -std::copysign(std::sqrt(squares), vector[0]);
        const T gap = vector[0] - image;
        vector = {image, vector[1] / gap, vector[2] / gap};
        scale = -gap / image;
        return;
      }
    }
    scale = Householder(blas).make_reflector(vector.data(), length);
  }

  std::array<T, 3> vector;
  T scale;
  int64_t length;
};

/// Of the element below the diagonal in a block of two. The test of Ahues and Tisseur keeps the
/// small eigenvalues of graded matrices.
template <class T>
bool is_negligible(const MatrixView<T>& h) {
  const RealOf<T> below = size_of(h(1, 0));
  if (below <= tiny<T>) return true;
  if (below > epsilon<T> / 2 * (size_of(h(0, 0)) + size_of(h(1, 1)))) return false;
  const auto [least_off, most_off] = std::minmax({below, size_of(h(0, 1))});
  const auto [least_on, most_on] = std::minmax({size_of(h(1, 1)), size_of(h(0, 0) - h(1, 1))});
  const RealOf<T> unit = most_on + most_off;
  return least_off * (most_off / unit) <=
         std::max(tiny<T>, epsilon<T> * least_on * (most_on / unit));
}

/// The last rows before `end` whose subdiagonal has no negligible element.
template <class T>
Range unreduced_block(const MatrixView<T>& h, int64_t end) {
  int64_t first = end - 1;
  while (first > 0 && !is_negligible(h.from(first - 1, first - 1))) --first;
  if (first > 0) h(first, first - 1) = 0;
  return {first, end - first};
}

/// A multiple of the first column of `(h - one) (h - other)`.
template <class T>
std::array<T, 3> first_column(const MatrixView<T>& h, const Shifts<T>& shifts) {
  using Number = std::complex<RealOf<T>>;
  const auto [one, other] = shifts;
  const RealOf<T> unit = size_of(Number(h(0, 0)) - other) + size_of(h(1, 0));
  if (unit == 0) return {};
  const T below = h(1, 0) / unit;
  const std::array column{
      ((Number(h(0, 0)) - one) * ((Number(h(0, 0)) - other) / unit)) + Number(h(0, 1) * below),
      Number(below) * (Number(h(0, 0) + h(1, 1)) - one - other), Number(below * h(2, 1))};
  if constexpr (is_real_number<T>) {
    return {column[0].real(), column[1].real(), column[2].real()};
  } else {
    return column;
  }
}

/// That which starts a bulge at row 0 of an unreduced block, or clears the column before a later
/// row.
template <class T>
SmallReflector<T> bulge_reflector(const Blas<T>& blas, const MatrixView<T>& h, int64_t row,
                                  const Shifts<T>& shifts) {
  SmallReflector<T> reflector{{}, {}, std::min<int64_t>(3, h.rows - row)};
  if (row == 0) reflector.vector = first_column(h, shifts);
  for (int64_t at = 0; row != 0 && at < reflector.length; ++at)
    reflector.vector[at] = std::exchange(h(row + at, row - 1), T());
  reflector.make(blas);
  if (row != 0) h(row, row - 1) = reflector.vector[0];
  reflector.vector[0] = 1;
  return reflector;
}

/// The eigenvalues of a real block of two, which is not zero.
template <class T>
Shifts<T> shifts_of(const MatrixView<T>& h) {
  const T half_gap = (h(0, 0) - h(1, 1)) / 2;
  const T unit = std::abs(half_gap) + std::abs(h(0, 1)) + std::abs(h(1, 0));
  const T square = (half_gap / unit * half_gap / unit) + (h(0, 1) / unit * h(1, 0) / unit);
  const T root = unit * std::sqrt(std::abs(square));
  const std::complex<T> offset = square < 0 ? std::complex<T>(0, root) : root;
  return {h(1, 1) + half_gap + offset, h(1, 1) + half_gap - offset};
}

/// Francis's sweeps, for as long as they make headway. LAPACK's spend most of their time in calling
/// BLAS on three numbers, so it is left the hard cases and the blocks of two.
template <class T>
void sweep_leaf(const Blas<T>& blas, const MatrixView<T>& h, const MatrixView<T>& vectors) {
  constexpr int most_idle_sweeps = 10;
  int idle_sweeps = 0;
  for (int64_t end = h.rows; end > 2 && idle_sweeps < most_idle_sweeps; ++idle_sweeps) {
    const Range active = unreduced_block(h, end);
    if (active.count <= 2) {
      end = active.first;
      idle_sweeps = -1;
      continue;
    }
    const Shifts<T> shifts = shifts_of(h.from(end - 2, end - 2));
    const Range reach = vectors.is_empty() ? active : Range{0, h.rows};
    for (int64_t row = active.first; row + 1 < end; ++row) {
      const auto reflector =
          bulge_reflector(blas, h.part(active, active), row - active.first, shifts);
      const Range own{row, reflector.length};
      reflector.reflect_rows(h.part(own, {row, reach.end() - row}));
      reflector.reflect_columns(h.part({reach.first, std::min(row + 4, end) - reach.first}, own));
      if (!vectors.is_empty())
        blas.vectors().reflect_columns(vectors.column_range(own), reflector.vector.data(),
                                       reflector.scale);
    }
  }
}

template <class T>
bool iterate_leaf(const Blas<T>& blas, const MatrixView<T>& h, const MatrixView<T>& vectors) {
  if constexpr (is_real_number<T>) sweep_leaf(blas, h, vectors);
  const auto side = static_cast<int>(h.rows);
  const auto stride = static_cast<int>(h.column_stride);
  const int has_vectors = vectors.is_empty() ? 0 : 1;
  const auto vector_stride = static_cast<int>(std::max<int64_t>(vectors.column_stride, 1));
  TileScope scope;
  T* const values = scope.take_array<T>(2 * h.rows);
  int info = 0;
  const ForkGuard guard;
  if constexpr (is_real_number<T>) {
    lapack::lahqr<T>(has_vectors, has_vectors, side, 1, side, h.data, stride, values, values + side,
                     1, side, vectors.data, vector_stride, info);
  } else {
    lapack::lahqr<T>(has_vectors, has_vectors, side, 1, side, h.data, stride, values, 1, side,
                     vectors.data, vector_stride, info);
  }
  keep_upper_triangle(h.from(1, 0));
  return info == 0;
}

}  // namespace

template <class T>
class SchurSolver<T>::Iteration {
 public:
  Iteration(const SchurSolver& solver, const Blas<T>& blas, const View& h, const View& vectors,
            std::byte* scratch)
      : solver_(solver), blas_(blas), h_(h), vectors_(vectors), scratch_(scratch) {}

  bool run() {
    constexpr int most_idle_turns = 60;
    int idle_turns = 0;
    for (int64_t end = h_.rows; end > 0;) {
      check_stop();
      active_ = unreduced_block(h_, end);
      const int64_t wanted = std::min(shifts_for(active_.count), solver_.most_shifts_);
      const int64_t window =
          active_.count <= most_leaf_side
              ? active_.count
              : std::min(3 * wanted / 2 * (1 + (idle_turns / 5)), solver_.most_window_);
      const std::optional<int64_t> deflated = deflate(std::min(window, active_.count));
      idle_turns = deflated == 0 ? idle_turns + 1 : 0;
      if (!deflated || idle_turns == most_idle_turns) return false;
      end -= *deflated;
      active_.count -= *deflated;
      // After a rich harvest, another is likely without a sweep.
      if (active_.count <= most_leaf_side || 7 * *deflated > window) continue;
      if (idle_turns % 6 == 5 || shift_count_ < 2) choose_exceptional_shifts(wanted);
      sweep(std::min(wanted, shift_count_) / 2);
    }
    return true;
  }

 private:
  using Real = RealOf<T>;
  using Number = std::complex<Real>;

  /// Returns how many eigenvalues have converged, and notes the others of the window as shifts.
  std::optional<int64_t> deflate(int64_t side) {
    const Range place{active_.end() - side, side};
    const View window = solver_.window_.in(scratch_).top_left(side, side);
    const View turn = solver_.turn_.in(scratch_).top_left(side, side);
    blas_.copy(h_.part(place, place), window);
    fill_with_identity(turn);
    if (!iterate_leaf(blas_, window, turn)) return std::nullopt;
    const T coupling = place.first == active_.first ? T() : h_(place.first, place.first - 1);
    const int64_t kept = coupling == T() ? 0 : sort_out_converged(window, turn, size_of(coupling));
    note_shifts(window.top_left(kept, kept));
    if (kept == side) return 0;
    if (coupling != T())
      h_(place.first, place.first - 1) =
          kept == 0 ? T() : restore_hessenberg(window, turn, kept, coupling);
    blas_.copy(window, h_.part(place, place));
    spread(turn, place);
    return side - kept;
  }

  /// Moves the blocks whose part of the spike is not negligible to the top. Returns their rows.
  static int64_t sort_out_converged(const View& window, const View& turn, Real coupling) {
    int64_t kept = window.rows;
    for (int64_t checked = 0; checked < kept;) {
      const int64_t last = kept - 1;
      const int64_t first = last > checked && window(last, last - 1) != T() ? last - 1 : last;
      const Real magnitude = size_of(eigenvalue_at(window, last));
      const Real spike = coupling * std::max(size_of(turn(0, first)), size_of(turn(0, last)));
      if (spike <= std::max(tiny<T>, epsilon<T> * (magnitude == 0 ? coupling : magnitude))) {
        kept = first;
      } else if (move_block(window, turn, first, checked)) {
        checked += kept - first;
      } else {
        break;
      }
    }
    return kept;
  }

  /// Reflects the spike onto its first element, which it returns, and reduces the rows that it had.
  T restore_hessenberg(const View& window, const View& turn, int64_t kept, T coupling) const {
    // Bordered by the spike, they are one reduction.
    const View bordered = solver_.second_turn_.in(scratch_).part({0, kept + 1}, {0, kept + 1});
    const View second = solver_.second_turn_.in(scratch_).part({0, kept + 1}, {kept + 1, kept + 1});
    fill_with_zeros(bordered);
    for (int64_t row = 0; row < kept; ++row)
      bordered(row + 1, 0) = coupling * conjugated(turn(0, row));
    blas_.copy(window.top_left(kept, kept), bordered.from(1, 1));
    solver_.reduce_(blas_, bordered, second, scratch_);
    blas_.copy(bordered.from(1, 1), window.top_left(kept, kept));
    multiply_rows(second.from(1, 1), window.row_range({0, kept}).from(0, kept));
    multiply_columns(turn.column_range({0, kept}), second.from(1, 1));
    return bordered(1, 0);
  }

  /// In pairs that give a real matrix a real bulge.
  void note_shifts(const View& form) {
    shift_count_ = 0;
    std::optional<Number> single;
    for (int64_t place = 0; place < form.rows; ++place) {
      const Number value = eigenvalue_at(form, place);
      if (is_real_number<T> && value.imag() != 0) {
        add_shifts(value, std::conj(value));
        ++place;
      } else if (single) {
        add_shifts(*std::exchange(single, std::nullopt), value);
      } else {
        single = value;
      }
    }
  }

  void add_shifts(Number one, Number other) {
    shifts_[shift_count_++] = one;
    shifts_[shift_count_++] = other;
  }

  /// Breaks a cycle in which the usual shifts make no progress.
  void choose_exceptional_shifts(int64_t count) {
    shift_count_ = 0;
    for (int64_t row = active_.end() - 1; shift_count_ < count; row -= 2) {
      const Real reach = size_of(h_(row, row - 1)) + size_of(h_(row - 1, row - 2));
      const Number centre = Number(h_(row, row)) + (reach * Real(0.75));
      const Number offset(0, reach * Real(0.66));
      add_shifts(centre + offset, centre - offset);
    }
  }

  /// Chases that many bulges down the active block, three rows apart and a stretch at a time.
  void sweep(int64_t bulges) {
    const int64_t last_row = active_.count - 2;
    const int64_t moves = last_row + 1 + (3 * (bulges - 1));
    for (int64_t done = 0; done < moves; done += 3 * bulges) {
      check_stop();
      // In move `m`, bulge `b` is reflected at row `m - 3 b` of the active block.
      const Range stretch = piece(done, 3 * bulges, moves);
      const int64_t top = std::max<int64_t>(stretch.first - (3 * (bulges - 1)), 0);
      const Range place{active_.first + top, std::min(stretch.end() + 2, active_.count) - top};
      const View turn = solver_.turn_.in(scratch_).top_left(place.count, place.count);
      fill_with_identity(turn);
      for (int64_t bulge = 0; bulge < bulges; ++bulge) {
        const int64_t first = std::max<int64_t>(stretch.first - (3 * bulge), 0);
        const int64_t end = std::min(stretch.end() - (3 * bulge), last_row + 1);
        for (int64_t row = first; row < end; ++row)
          move_bulge(bulge, active_.first + row, place, active_.first + first, turn);
      }
      spread(turn, place);
    }
  }

  /// Reflects at that row, within the rows and columns of `place`. `start` is the row at which the
  /// bulge entered those.
  void move_bulge(int64_t bulge, int64_t row, Range place, int64_t start, const View& turn) const {
    const int64_t pair = shift_count_ - 2 - (2 * bulge);
    const SmallReflector<T> reflector = bulge_reflector(
        blas_, h_.part(active_, active_), row - active_.first, {shifts_[pair], shifts_[pair + 1]});
    reflector.reflect_rows(h_.part({row, reflector.length}, {row, place.end() - row}));
    const Range own{row, reflector.length};
    const Range reached{place.first, std::min(row + 4, active_.end()) - place.first};
    blas_.vectors().reflect_columns(h_.part(reached, own), reflector.vector.data(),
                                    reflector.scale);
    // Outside these rows, those columns of the transformation still have their zeros.
    const int64_t highest = start - place.first;
    const Range filled{highest, std::min(row + 3 + (3 * bulge), place.end()) - start};
    blas_.vectors().reflect_columns(turn.part(filled, {row - place.first, own.count}),
                                    reflector.vector.data(), reflector.scale);
  }

  /// Applies the transformation of a part of the diagonal to all that lies outside that.
  void spread(const View& turn, Range place) const {
    const Range reach = vectors_.is_empty() ? active_ : Range{0, h_.rows};
    multiply_rows(turn, h_.part(place, {place.end(), reach.end() - place.end()}));
    multiply_columns(h_.part({reach.first, place.first - reach.first}, place), turn);
    if (!vectors_.is_empty()) multiply_columns(vectors_.column_range(place), turn);
  }

  /// `a = turnᴴ a`
  void multiply_rows(const View& turn, const View& a) const {
    if (a.is_empty()) return;
    blas_.split(a.columns, a.rows * a.rows, [&](const Blas<T>& blas, Range columns) {
      TileScope scope;
      const View before =
          column_major(scope.take_array<T>(a.rows * columns.count), a.rows, columns.count);
      blas.copy(a.column_range(columns), before);
      blas.multiply(turn.adjoint(), before, a.column_range(columns));
    });
  }

  /// `a = a turn`
  void multiply_columns(const View& a, const View& turn) const {
    if (a.is_empty()) return;
    blas_.split(a.rows, a.columns * a.columns, [&](const Blas<T>& blas, Range rows) {
      TileScope scope;
      const View before =
          column_major(scope.take_array<T>(rows.count * a.columns), rows.count, a.columns);
      blas.copy(a.row_range(rows), before);
      blas.multiply(before, turn, a.row_range(rows));
    });
  }

  const SchurSolver& solver_;
  Blas<T> blas_;
  View h_;
  View vectors_;
  std::byte* scratch_;
  /// The unreduced block at the bottom of what has yet to converge.
  Range active_;
  std::array<Number, longest_window> shifts_{};
  int64_t shift_count_ = 0;
};

template <class T>
SchurSolver<T>::SchurSolver(ScratchPlan& plan, int64_t side)
    : most_shifts_(shifts_for(side)),
      most_window_(side <= most_leaf_side ? 0 : std::max((3 * most_shifts_) + 2, most_leaf_side)),
      window_(plan.matrix<T>(most_window_, most_window_)),
      turn_(plan.matrix<T>(most_window_, most_window_)),
      second_turn_(plan.matrix<T>(most_window_, 2 * most_window_)),
      reduce_(plan, most_window_) {}

template <class T>
bool SchurSolver<T>::operator()(const Blas<T>& blas, const View& h, const View& vectors,
                                std::byte* scratch) const {
  return h.rows <= most_leaf_side ? iterate_leaf(blas, h, vectors)
                                  : Iteration(*this, blas, h, vectors, scratch).run();
}

}  // namespace tenon::kernels
