// x[...] and x[...] = y, by NumPy's rules.
#include <algorithm>

#include "define.hpp"
#include "numpy.hpp"
#include "tenon/format.hpp"
#include "tenon/tenon.hpp"

namespace tenon::python {
namespace {

/// A tensor holds indices, or is a mask.
using Entry = std::variant<Subscript, Tensor>;
using Entries = std::vector<Entry>;

Entry read_entry(nb::handle source) {
  if (source.is_none()) return newaxis;
  if (source.is(nb::ellipsis())) return ellipsis;
  if (PySlice_Check(source.ptr())) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(source.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
    return Slice{start, stop, step};
  }
  if (PyLong_CheckExact(source.ptr())) return read_integer(source);
  Tensor tensor = read_tensor(source);
  // NumPy reads an empty list as floats.
  if (tensor.numel() == 0 && PyList_Check(source.ptr())) return tensor.to(DType::I64);
  if (is_integer(tensor.dtype()) && tensor.rank() == 0 && tensor.dtype() != DType::U64)
    return tensor.item<int64_t>();
  if (is_integer(tensor.dtype()) || (tensor.dtype() == DType::Bool && tensor.rank() > 0))
    return tensor;
  throw nb::index_error(
      fmt::format("{}{} is neither indices nor a mask", tensor.dtype(), tensor.shape()).c_str());
}

Entries read_entries(nb::handle key) {
  if (nb::isinstance<Tensor>(key) && read_tensor(key).dtype() == DType::Bool)
    return {read_tensor(key)};
  if (!PyTuple_Check(key.ptr())) return {read_entry(key)};
  Entries entries;
  for (const nb::handle item : key) entries.push_back(read_entry(item));
  return entries;
}

template <class Kind>
bool holds(const Entry& entry) {
  const auto* basic = std::get_if<Subscript>(&entry);
  return basic != nullptr && std::holds_alternative<Kind>(*basic);
}

const Tensor* mask_in(const Entry& entry) {
  const auto* tensor = std::get_if<Tensor>(&entry);
  return tensor != nullptr && tensor->dtype() == DType::Bool ? tensor : nullptr;
}

int64_t axes_taken(const Entry& entry) {
  if (const Tensor* mask = mask_in(entry)) return mask->rank();
  return holds<NewAxis>(entry) || holds<Ellipsis>(entry) ? 0 : 1;
}

/// A view, and what tensors of indices pick from it.
class Selection {
 public:
  Selection(In x, const Entries& entries) {
    // Beside a tensor, an integer is a tensor of indices too.
    const bool picks =
        std::ranges::any_of(entries, [](const Entry& entry) { return entry.index() == 1; });
    std::vector<Subscript> basic;
    for (const Entry& entry : entries) {
      if (entry.index() == 0 && !(picks && holds<int64_t>(entry))) {
        basic.push_back(std::get<Subscript>(entry));
      } else {
        basic.insert(basic.end(), axes_taken(entry), Slice{});
      }
    }
    view_ = x.index(basic);
    if (picks) gather_indices(x, entries);
  }

  Tensor read() const {
    if (indices_.empty()) return view_;
    if (indices_.size() == 1) return take(view_, indices_[0], axes_[0]);
    const Tensor coordinates = stack(broadcast_arrays(indices_), -1);
    const int64_t rank = coordinates.rank() - 1;
    return moveaxis(gather_nd(picked_first(), coordinates), run(0, rank), run(place_, rank));
  }

  void write(const Operand& value) const {
    if (indices_.empty()) {
      copy(fitted(value, view_.shape()), into(view_));
      return;
    }
    const Tensor target = picked_first();
    const Tensor coordinates = stack(broadcast_arrays(indices_), -1);
    const int64_t rank = coordinates.rank() - 1;
    Shape shape = std::span(target.shape().begin() + axes_.size(), target.shape().end());
    for (int64_t axis = 0; axis < rank; ++axis) shape.insert(place_ + axis, coordinates.size(axis));
    const Tensor updates = fitted(value, shape).to(target.dtype()).broadcast_to(shape);
    scatter_nd(target, coordinates, moveaxis(updates, run(place_, rank), run(0, rank)), {},
               into(target));
  }

 private:
  static IntList run(int64_t first, int64_t count) {
    IntList axes;
    for (int64_t axis = 0; axis < count; ++axis) axes.push_back(first + axis);
    return axes;
  }

  /// Without the leading axes of size 1 that `shape` lacks.
  Tensor fitted(const Operand& value, const Shape& shape) const {
    if (value.tensor() == nullptr) return full({}, value.scalar(), view_.dtype());
    const int64_t extra = value.tensor()->rank() - std::ssize(shape);
    return extra > 0 ? value.tensor()->squeeze(run(0, extra)) : *value.tensor();
  }

  Tensor picked_first() const { return moveaxis(view_, axes_, run(0, std::ssize(axes_))); }

  void gather_indices(In x, const Entries& entries) {
    int64_t in_ellipsis = x.rank();
    for (const Entry& entry : entries) in_ellipsis -= axes_taken(entry);
    int64_t axis = 0;
    int runs = 0;
    bool follows_pick = false;
    for (const Entry& entry : entries) {
      const bool picks = entry.index() == 1 || holds<int64_t>(entry);
      runs += picks && !follows_pick;
      follows_pick = picks;
      if (!picks) {
        axis += holds<Ellipsis>(entry) ? in_ellipsis : 1;
        continue;
      }
      for (Tensor& indices : indices_of(entry, axis)) {
        indices_.push_back(std::move(indices));
        axes_.push_back(axis++);
      }
    }
    place_ = runs == 1 ? axes_[0] : 0;
  }

  std::vector<Tensor> indices_of(const Entry& entry, int64_t axis) const {
    if (entry.index() == 0) {
      const int64_t index = std::get<int64_t>(std::get<Subscript>(entry));
      // It must fit even if the other indices pick nothing.
      if (index < -view_.size(axis) || index >= view_.size(axis)) {
        throw Error(ErrorCode::InvalidArgument, fmt::format("the index {} is outside axis {} of {}",
                                                            index, axis, view_.shape()));
      }
      return {full({}, index)};
    }
    const Tensor* mask = mask_in(entry);
    if (mask == nullptr) return {std::get<Tensor>(entry).to(DType::I64)};
    const auto matches = [](int64_t own, int64_t size) { return own == size || own == 0; };
    if (!std::equal(mask->shape().begin(), mask->shape().end(), view_.shape().begin() + axis,
                    matches)) {
      throw Error(ErrorCode::InvalidArgument,
                  fmt::format("a mask of shape {} does not fit at axis {} of {}", mask->shape(),
                              axis, view_.shape()));
    }
    return nonzero(*mask);
  }

  Tensor view_;
  /// One for each of `axes_`.
  std::vector<Tensor> indices_;
  IntList axes_;
  /// Where the axes of the indices go in the result: first, unless the entries are neighbours.
  int64_t place_ = 0;
};

/// Python expects IndexError, and ends a loop over a tensor by it.
template <class Work>
auto indexing(const Work& work) {
  try {
    return compute(work);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::InvalidArgument) throw;
    throw nb::index_error(error.what());
  }
}

/// NumPy reads an array of no axes as indices, and its own scalars as integers.
bool has_array(nb::handle key) {
  if (!PyTuple_Check(key.ptr())) return nb::isinstance<Tensor>(key) || is_array(key);
  const auto items = nb::borrow<nb::tuple>(key);
  return std::any_of(items.begin(), items.end(), has_array);
}

/// Whether NumPy gives a copy, although a view would serve: for one element, and for an index that
/// is an array of no axes.
bool copies_view(In self, nb::handle key, const Entries& entries) {
  if (std::ranges::any_of(entries, [](const Entry& entry) { return entry.index() == 1; }))
    return false;
  return has_array(key) ||
         (std::ssize(entries) == self.rank() && std::ranges::all_of(entries, holds<int64_t>));
}

Tensor get_item(In self, nb::handle key) {
  const Entries entries = read_entries(key);
  const bool copies = copies_view(self, key, entries);
  return indexing([&] {
    const Tensor* mask = entries.size() == 1 ? mask_in(entries[0]) : nullptr;
    if (mask != nullptr) return masked_select(self, *mask);
    Tensor selected = Selection(self, entries).read();
    if (!copies) return selected;
    // One element is as immutable as NumPy's scalar, so that no write to it is lost.
    return selected.rank() == 0 ? read_only(selected.clone()) : selected.clone();
  });
}

void set_item(In self, nb::handle key, InOrNumber given) {
  const Operand value = given;
  const Entries entries = read_entries(key);
  const Tensor* mask = entries.size() == 1 ? mask_in(entries[0]) : nullptr;
  if (mask != nullptr &&
      (mask->rank() == 0 || (value.tensor() == nullptr && mask->shape() == self.shape()))) {
    compute([&] {
      const Tensor values = value.tensor() != nullptr ? value.tensor()->to(self.dtype())
                                                      : full({}, value.scalar(), self.dtype());
      mask->rank() == 0 ? masked_assign(self, *mask, values, into(self))
                        : masked_fill(self, *mask, values, into(self));
    });
    return;
  }
  const Selection selection = indexing([&] { return Selection(self, entries); });
  compute([&] { selection.write(value); });
}

}  // namespace

void bind_subscripts(nb::class_<Tensor>& tensor) {
  tensor.def("__getitem__", get_item, "key"_a.none());
  tensor.def("__setitem__", set_item, "key"_a.none(), "value"_a);
}

}  // namespace tenon::python
