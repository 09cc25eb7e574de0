#include "mpi/channel.hpp"

#include <chrono>
#include <numeric>
#include <thread>

namespace tenon::mpi {
namespace {

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  detail::fail(ErrorCode::Io, "MPI: {}", detail::escaped(text.substr(0, length)));
}

/// MPI's own waits spin, which starves the other ranks of a machine with few CPUs.
void wait_until(detail::FunctionRef<int(int*)> test) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  for (int is_done = 0; check(test(&is_done)), is_done == 0;) {
    if (std::chrono::steady_clock::now() - start < 2ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(50us);
    }
  }
}

void wait_for(MPI_Request& request) {
  wait_until([&](int* is_done) { return MPI_Test(&request, is_done, MPI_STATUS_IGNORE); });
}

/// Empty if it throws nothing. Otherwise the code as one byte, and the message.
std::string failure_of(detail::FunctionRef<void()> work) {
  constexpr std::size_t longest_message = 4096;
  const auto text = [](ErrorCode code, std::string_view message) {
    return static_cast<char>(code) + std::string(message.substr(0, longest_message));
  };
  try {
    work();
    return {};
  } catch (const Ended&) {
    return {};
  } catch (const Error& error) {
    return text(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return text(ErrorCode::OutOfMemory, "out of memory");
  } catch (const std::exception& error) {
    return text(ErrorCode::InvalidArgument, detail::escaped(error.what()));
  } catch (...) {
    return text(ErrorCode::InvalidArgument, "an exception of an unknown type");
  }
}

void throw_first(const std::vector<std::string>& failures) {
  for (std::size_t rank = 0; rank < failures.size(); ++rank) {
    if (!failures[rank].empty())
      detail::fail(static_cast<ErrorCode>(failures[rank][0]), "rank {}: {}", rank,
                   failures[rank].substr(1));
  }
}

}  // namespace

Channel::Channel(MPI_Comm ranks) {
  int has_begun = 0;
  int has_ended = 0;
  MPI_Initialized(&has_begun);
  MPI_Finalized(&has_ended);
  if (has_begun == 0 || has_ended != 0)
    detail::reject("a pipeline lives between MPI_Init and MPI_Finalize");
  check(MPI_Comm_dup(ranks, &ranks_));
  MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(ranks_, &rank_);
  MPI_Comm_size(ranks_, &size_);
  MPI_Comm local = MPI_COMM_NULL;
  check(MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local));
  MPI_Comm_size(local, &local_size_);
  MPI_Comm_free(&local);
}

Channel::~Channel() {
  int has_ended = 0;
  MPI_Finalized(&has_ended);
  if (has_ended == 0) MPI_Comm_free(&ranks_);
}

void Channel::post(int peer, Tag tag, detail::SharedBytes bytes) {
  Posted& posted = posted_.emplace_back(peer, std::move(bytes));
  check(MPI_Isend(posted.bytes.view.data(), static_cast<int>(posted.bytes.view.size()), MPI_BYTE,
                  peer, static_cast<int>(tag), ranks_, &posted.request));
}

void Channel::flush(int peer) {
  for (Posted& posted : posted_) {
    int is_done = 0;
    peer == posted.peer ? wait_for(posted.request)
                        : check(MPI_Test(&posted.request, &is_done, MPI_STATUS_IGNORE));
  }
  posted_.remove_if([](const Posted& posted) { return posted.request == MPI_REQUEST_NULL; });
}

Channel::Arrival Channel::await(int peer) {
  MPI_Status status{};
  wait_until(
      [&](int* has_come) { return MPI_Iprobe(peer, MPI_ANY_TAG, ranks_, has_come, &status); });
  int size = 0;
  check(MPI_Get_count(&status, MPI_BYTE, &size));
  if (std::cmp_greater(size, longest))
    detail::malformed("rank {} sent a message of {} bytes", status.MPI_SOURCE, size);
  return {status.MPI_SOURCE, static_cast<Tag>(status.MPI_TAG), static_cast<std::size_t>(size)};
}

std::size_t Channel::await(int peer, Tag tag) {
  const Arrival next = await(peer);
  // It stays for `wind_down`.
  if (next.tag == Tag::End) throw Ended();
  if (next.tag != tag) detail::malformed("rank {} sent a message out of turn", peer);
  return next.size;
}

void Channel::take(int peer, void* destination, std::size_t size) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Irecv(destination, static_cast<int>(size), MPI_BYTE, peer, MPI_ANY_TAG, ranks_,
                  &request));
  wait_for(request);
}

std::string Channel::receive(int peer, Tag tag) {
  std::string bytes(await(peer, tag), '\0');
  take(peer, bytes.data(), bytes.size());
  return bytes;
}

void Channel::receive(int peer, Tag tag, std::span<std::byte> destination) {
  if (const std::size_t size = await(peer, tag); size != destination.size())
    detail::malformed("rank {} sent {} bytes in place of {}", peer, size, destination.size());
  take(peer, destination.data(), destination.size());
}

std::vector<std::string> Channel::gather(const std::string& own) {
  const auto own_size = static_cast<int>(own.size());
  std::vector<int> sizes(size_);
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Iallgather(&own_size, 1, MPI_INT, sizes.data(), 1, MPI_INT, ranks_, &request));
  wait_for(request);
  std::vector<int> starts(size_);
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
  std::string joined(starts.back() + sizes.back(), '\0');
  check(MPI_Iallgatherv(own.data(), own_size, MPI_BYTE, joined.data(), sizes.data(), starts.data(),
                        MPI_BYTE, ranks_, &request));
  wait_for(request);
  std::vector<std::string> all;
  all.reserve(size_);
  for (int rank = 0; rank < size_; ++rank) all.push_back(joined.substr(starts[rank], sizes[rank]));
  return all;
}

void Channel::together(detail::FunctionRef<void()> work) {
  throw_first(gather(failure_of(work)));
}

void Channel::converse(detail::FunctionRef<void()> work) {
  const std::string failure = failure_of(work);
  wind_down();
  throw_first(gather(failure));
}

/// A rank that is still at work may be waiting for this one to take a message, so all peers are
/// served as their messages come.
void Channel::wind_down() {
  for (int peer = 0; peer < size_; ++peer) {
    if (peer != rank_) post(peer, Tag::End);
  }
  std::string dropped;
  for (int ended = 0; ended < size_ - 1;) {
    const Arrival next = await(MPI_ANY_SOURCE);
    dropped.resize(next.size);
    take(next.peer, dropped.data(), next.size);
    ended += next.tag == Tag::End ? 1 : 0;
  }
  for (int peer = 0; peer < size_; ++peer) flush(peer);
}

}  // namespace tenon::mpi
