// tenon run and tenon bench, on a folder of parts under mpiexec
#include <chrono>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "feed.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "resident.hpp"
#include "tenon/mpi.hpp"
#include "text.hpp"
#include "watchdog.hpp"

namespace tenon::cli {
namespace {

using Request = mpi::Pipeline::Request;

/// The life of MPI and of the pipeline, whose stages it tells the watchdog.
class Job {
 public:
  Job(const Arguments& arguments, Watchdog& watchdog)
      : library_(watchdog),
        pipeline_(
            MPI_COMM_WORLD, arguments.model,
            {.session = arguments.session, .budget = arguments.budget, .load = arguments.load}) {
    watchdog.enter("running the parts");
  }

  mpi::Pipeline& pipeline() { return pipeline_; }

 private:
  class Library {
   public:
    explicit Library(Watchdog& watchdog) : watchdog_(watchdog) {
      int granted = 0;
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
      watchdog_.enter("loading the parts");
    }
    Library(const Library&) = delete;
    Library& operator=(const Library&) = delete;
    ~Library() {
      watchdog_.enter("shutting MPI down");
      MPI_Finalize();
    }

   private:
    Watchdog& watchdog_;
  };

  Library library_;
  mpi::Pipeline pipeline_;
};

/// Frees what the outputs took of the budget.
onnx::Outputs copied(const onnx::Outputs& outputs) {
  std::vector<onnx::NamedValue> copies(outputs.begin(), outputs.end());
  for (auto& [name, value] : copies) {
    if (value.kind() == onnx::ValueKind::Tensor) value = value.tensor().clone();
  }
  return onnx::Outputs(std::move(copies));
}

std::vector<std::int64_t> peaks_of_all_ranks() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  std::vector<std::int64_t> peaks(size);
  const std::int64_t own = peak_resident_bytes();
  MPI_Gather(&own, 1, MPI_INT64_T, peaks.data(), 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
  return peaks;
}

}  // namespace

Status run_parts(const Arguments& arguments) {
  std::vector<onnx::Outputs> results;
  std::vector<onnx::ValueInfo> types;
  Watchdog watchdog(arguments.deadline, "starting MPI");
  {
    Job job(arguments, watchdog);
    mpi::Pipeline& pipeline = job.pipeline();
    types = pipeline.outputs();
    std::size_t next = 0;
    pipeline.run_series(
        [&]() -> std::optional<Request> {
          if (next == request_count(arguments)) return std::nullopt;
          return read_request(arguments, next++, pipeline.inputs());
        },
        [&](const onnx::Outputs& outputs) { results.push_back(copied(outputs)); });
  }
  watchdog.enter("writing the outputs");
  // Nothing is written until every rank has done well.
  for (std::size_t request = 0; request < results.size(); ++request)
    deliver(results[request], types, arguments, request);
  return Done;
}

Status bench_parts(const Arguments& arguments) {
  if (!arguments.profile.empty()) refuse("--profile takes one model, such as one of the parts");
  Watchdog watchdog(arguments.deadline, "starting MPI");
  Job job(arguments, watchdog);
  mpi::Pipeline& pipeline = job.pipeline();
  std::optional<Feed> feed;
  const auto seconds_for = [&](int count) {
    const auto start = std::chrono::steady_clock::now();
    pipeline.run_series(
        [&]() -> std::optional<Request> {
          if (!feed) feed = complete_inputs(arguments, pipeline.inputs());
          return count-- > 0 ? std::optional(feed->values) : std::nullopt;
        },
        [](const onnx::Outputs& /*outputs*/) {});
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const double first = seconds_for(1);
  const double rate = arguments.runs / seconds_for(arguments.runs);
  const std::vector<std::int64_t> peaks = peaks_of_all_ranks();
  if (!feed) return Done;
  if (arguments.json) {
    fmt::print("{}", json_text({{"version", 1},
                                {"inputs", feed_json(*feed)},
                                {"runs", arguments.runs},
                                {"first_ms", first * 1000},
                                {"requests_per_second", rate},
                                {"rank_peak_rss_bytes", peaks}}));
    return Done;
  }
  print_feed(*feed);
  fmt::print("first run {:.3f} ms, then a series of {} at {:.2f} requests a second\n", first * 1000,
             arguments.runs, rate);
  for (std::size_t rank = 0; rank < peaks.size(); ++rank)
    fmt::print("rank {}: peak memory {:.1f} MiB\n", rank,
               static_cast<double>(peaks[rank]) / (1 << 20));
  return Done;
}

}  // namespace tenon::cli
