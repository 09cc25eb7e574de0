// Settles where the values of a run lie, one segment at a time, once their uses in it are known.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "trace/run_memory.hpp"

namespace tenon::tracing {

/// Hands out offsets in constant time, without knowing what is to come. Sizes are rounded up to
/// powers of two, and the latest to be released is reused first, since it is still in the cache.
class OffsetPool {
 public:
  std::size_t acquire(std::size_t bytes);
  void release(std::size_t offset, std::size_t bytes);
  /// Of the block.
  std::size_t size() const { return size_; }

 private:
  std::array<std::vector<std::size_t>, 64> free_;
  std::size_t size_ = 0;
};

/// What steps may do to memory of the caller that holds an input.
enum class WriteAccess : std::uint8_t { None, Append, Overwrite };

/// A slot is the number of a value's storage. It needs memory from the first step that uses it to
/// the last, however long tensors still view it. The same calls always give the same addresses.
class MemoryPlanner {
 public:
  int add(std::size_t bytes);
  /// Says that no tensor views the slot any more, so no further step can use it.
  void release(int slot) noexcept;

  /// Says that a step of this segment reads or writes the slot. Steps are given in order.
  void use(int slot, std::size_t step);
  /// The same, for every slot that is not released.
  void use_all(std::size_t step);
  /// Says that the latest step could write `output`, its first use, over `input`, given that
  /// access.
  void offer(int input, int output, WriteAccess needed);

  std::size_t bytes(int slot) const { return slots_[slot].bytes; }
  bool is_unused(int slot) const { return !slots_[slot].is_used && !slots_[slot].home; }
  const std::optional<Address>& home(int slot) const { return slots_[slot].home; }
  /// For a slot that is placed.
  Address address_in(int slot, std::ptrdiff_t offset) const {
    return {home(slot).value().region, home(slot).value().offset + offset};
  }
  bool is_donated(int slot) const { return slots_[slot].access != WriteAccess::None; }
  /// Puts a slot at the start of a region of the caller, for good. With access, it is donated,
  /// and results may take its place.
  void pin(int slot, std::size_t region, WriteAccess access = WriteAccess::None);

  /// Takes up the offers whose inputs die in their step.
  void share_in_place();
  /// Ends the segment: afterwards each slot that it used has a home.
  Needs place();

 private:
  struct Slot {
    std::size_t bytes;
    std::optional<Address> home = {};
    std::size_t first = 0;
    std::size_t last = 0;
    /// In this segment.
    bool is_used = false;
    bool is_released = false;
    WriteAccess access = WriteAccess::None;
    /// Whether it shares its memory with the input, and with the output, of a step.
    bool has_inherited = false;
    bool has_bequeathed = false;
  };

  struct Offer {
    int input;
    int output;
    std::size_t step;
    WriteAccess needed;
  };

  std::size_t place_in_scratch();
  void place_in_pool();
  void return_to_pool(const Slot& slot);

  std::vector<Slot> slots_;
  OffsetPool pool_;
  // These are of this segment.
  std::vector<int> used_;
  std::vector<int> released_;
  std::vector<Offer> offers_;
  std::vector<Offer> accepted_;
};

}  // namespace tenon::tracing
