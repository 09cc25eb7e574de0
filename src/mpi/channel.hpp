// Messages between the ranks of a communicator of our own. Waiting leaves the CPU to others.
#pragma once

#include <mpi.h>

#include <list>
#include <span>
#include <string>
#include <vector>

#include "core/function_ref.hpp"
#include "io/file.hpp"

namespace tenon::mpi {

enum class Tag : std::uint8_t {
  /// Comes first in each request: from rank 0 to each other, and back.
  Mark,
  Header,
  Elements,
  /// The sender has nothing more for this series, because that is over or has failed.
  End,
};

/// Thrown by a wait for a message that meets an End.
struct Ended {};

class Channel {
 public:
  /// No message is longer.
  static constexpr std::size_t longest = std::size_t{1} << 20;

  explicit Channel(MPI_Comm ranks);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// How many ranks share this one's machine.
  int local_size() const { return local_size_; }

  /// Returns at once.
  void post(int peer, Tag tag, detail::SharedBytes bytes = {});
  /// Waits until the peer has taken all that was posted to it.
  void flush(int peer);
  /// The peer's next message must have that tag.
  std::string receive(int peer, Tag tag);
  /// The same, and it must fill `destination`.
  void receive(int peer, Tag tag, std::span<std::byte> destination);

  // All ranks call these together.

  std::vector<std::string> gather(const std::string& own);
  /// If `work` throws on any rank, throws the first one's error on all.
  void together(detail::FunctionRef<void()> work);
  /// The same for work that posts and receives. What is left in flight is dropped.
  void converse(detail::FunctionRef<void()> work);

 private:
  struct Posted {
    int peer;
    detail::SharedBytes bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  struct Arrival {
    int peer;
    Tag tag;
    std::size_t size;
  };

  Arrival await(int peer);
  std::size_t await(int peer, Tag tag);
  void take(int peer, void* destination, std::size_t size);
  void wind_down();

  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
  int local_size_ = 0;
  std::list<Posted> posted_;
};

}  // namespace tenon::mpi
