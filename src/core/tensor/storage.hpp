// The memory behind tensors.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include "core/memory/allocator.hpp"
#include "core/memory/weight_memory.hpp"

namespace tenon::detail {

class Deferral;

class Storage {
  /// It comes first, where the printer for gdb finds it with no debug information.
  std::byte* base_;

 public:
  /// The slot of storage that is the same in every run of a session, or is outside any run.
  static constexpr int no_slot = -1;

  /// The call that is to compute the elements.
  struct Pending {
    const Deferral* owner = nullptr;
    std::size_t node = 0;
  };

  explicit Storage(Buffer buffer) : base_(somewhere(buffer.data())), buffer_(std::move(buffer)) {}
  /// No memory until `bind`.
  explicit Storage(Pending call) : base_(nullptr), pending(call) {}
  /// Memory that lives as long as this does.
  Storage(std::byte* base, Charge charge) : base_(base), charge_(std::move(charge)) {}
  /// Memory that something else owns, and that `release` gives back.
  Storage(std::byte* base, std::function<void()> release, int slot = no_slot)
      : base_(somewhere(base)), release_(std::move(release)), slot_(slot), is_borrowed_(true) {}
  explicit Storage(const WeightMemory& memory)
      : base_(somewhere(memory.data())), release_([memory] {}) {}
  ~Storage() {
    if (release_) release_();
  }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// Null while it is pending, and for good if computing it has failed.
  std::byte* base() const { return base_; }
  void bind(Buffer buffer) {
    buffer_ = std::move(buffer);
    base_ = buffer_.data();
  }
  /// Which of a session run's changing buffers this is.
  int slot() const { return slot_; }
  /// Whether its bytes may be seen through something else.
  bool is_borrowed() const { return is_borrowed_; }

  Pending pending;
  /// The latest call of a compiled function in which others got its address.
  std::atomic<std::uint64_t> exposed_in = 0;

 private:
  /// Kernels work out addresses in an empty operand too, which they may not do from null.
  static std::byte* somewhere(std::byte* base) {
    alignas(buffer_alignment) static std::byte nowhere;
    return base != nullptr ? base : &nowhere;
  }

  Buffer buffer_;
  Charge charge_;
  std::function<void()> release_;
  int slot_ = no_slot;
  bool is_borrowed_ = false;
};

/// Uninitialised. A small one takes a single allocation.
std::shared_ptr<Storage> new_storage(std::size_t bytes, Reuse reuse);

}  // namespace tenon::detail
