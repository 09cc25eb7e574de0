#include "kernels/sort/sort.hpp"

#include "kernels/sort/band_step.hpp"

namespace tenon::kernels {
namespace {

template <class Key>
class SortStep : public BandStep {
 public:
  SortStep(const Capability& row, const Sorting& sorting, const Layout& output)
      : BandStep(row, sorting, output, scratch_bytes(row.op, sorting, output)),
        op_(row.op),
        sorter_(row, sorting.direction) {}

 private:
  static std::size_t scratch_bytes(Op op, const Sorting& sorting, const Layout& output) {
    const int64_t length = AxisGroup(sorting.x, sorting.axis).size();
    if (op != Op::Topk) return op == Op::Argsort ? length * sizeof(Key) : 0;
    return Sorter<Key>::select_scratch_bytes(length, AxisGroup(output, sorting.axis).size());
  }

  void order(const Band& band) const override {
    const std::ptrdiff_t pitch = length() * sizeof(Key);
    if (op_ == Op::Sort && band.x.row_pitch == pitch && band.result.row_pitch == pitch &&
        sorter_.sort_short_rows(std::span(band.x.row_as<const Key>(0), band.rows * length()),
                                length(), band.result.row_as<Key>(0)))
      return;
    for (int64_t row = 0; row < band.rows; ++row) {
      const std::span x(band.x.row_as<const Key>(row), length());
      if (op_ == Op::Sort) {
        sorter_.sort(x, band.result.row_as<Key>(row), band.threads);
      } else if (op_ == Op::Argsort) {
        const std::span keys(reinterpret_cast<Key*>(band.scratch), x.size());
        sorter_.encode(x, keys.data());
        sorter_.order(keys, band.result.row_as<int64_t>(row), band.threads);
      } else {
        const std::span values(band.result.row_as<Key>(row), count());
        sorter_.select(x, {values, band.positions.row_as<int64_t>(row)}, band.scratch,
                       band.threads);
      }
    }
  }

  Op op_;
  Sorter<Key> sorter_;
};

}  // namespace

StepPointer prepare_sort(const Capability& row, const Sorting& sorting, const Layout& output) {
  return with_key_type(row.dtype, [&]<class Key>(Key) -> StepPointer {
    return std::make_unique<SortStep<Key>>(row, sorting, output);
  });
}

}  // namespace tenon::kernels
