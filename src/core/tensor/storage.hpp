// The memory behind tensors.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include "core/memory/allocator.hpp"
#include "core/memory/weight_memory.hpp"

namespace tenon::detail {

class Storage {
 public:
  /// The slot of storage that is the same in every run of a session, or is outside any run.
  static constexpr int no_slot = -1;

  explicit Storage(Buffer buffer) : buffer_(std::move(buffer)), base_(buffer_.data()) {}
  /// Memory that lives as long as this does.
  Storage(std::byte* base, Charge charge) : charge_(std::move(charge)), base_(base) {}
  /// Memory that something else owns, and that `release` gives back.
  Storage(std::byte* base, std::function<void()> release, int slot = no_slot)
      : base_(base), release_(std::move(release)), slot_(slot), is_borrowed_(true) {}
  explicit Storage(const WeightMemory& memory) : base_(memory.data()), release_([memory] {}) {}
  ~Storage() {
    if (release_) release_();
  }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  std::byte* base() const { return base_; }
  /// Which of a session run's changing buffers this is.
  int slot() const { return slot_; }
  /// Whether its bytes may be seen through something else.
  bool is_borrowed() const { return is_borrowed_; }

 private:
  Buffer buffer_;
  Charge charge_;
  std::byte* base_;
  std::function<void()> release_;
  int slot_ = no_slot;
  bool is_borrowed_ = false;
};

/// Uninitialised. A small one takes a single allocation.
std::shared_ptr<Storage> new_storage(std::size_t bytes, Reuse reuse);

}  // namespace tenon::detail
