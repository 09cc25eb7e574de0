// tenon-schedule MODEL INPUTS.npz THREADS...
// Simulates a model on more cores than the machine has. It cuts the work as for that many threads,
// times every task on one, and plays the thread pool's policy through with those times. Memory and
// caches are taken to keep up, so the result is what the schedule allows, not what a machine gives.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <queue>
#include <span>
#include <string>
#include <vector>

#include "core/parallel/scheduler.hpp"
#include "tenon/onnx.hpp"
#include "tenon/tenon.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using Times = std::vector<double>;

constexpr int rounds = 15;
/// In seconds, for starting the workers on a job and waiting for them.
constexpr double job_overhead = 1e-6;

template <class Work>
double seconds_of(const Work& work) {
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double median(Times times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// Runs the tasks of each job in turn, and keeps their times.
class Stopwatch : public tenon::detail::Scheduler {
 public:
  void run(std::int64_t count, tenon::detail::ThreadPool::Task task) override {
    // A job inside a task runs on that task's thread.
    if (is_in_job_) {
      for (std::int64_t index = 0; index < count; ++index) task(index);
      return;
    }
    is_in_job_ = true;
    in_jobs += seconds_of([&] {
      Times& times = jobs.emplace_back(count);
      for (std::int64_t index = 0; index < count; ++index)
        times[index] = seconds_of([&] { task(index); });
    });
    is_in_job_ = false;
  }

  std::vector<Times> jobs;
  double in_jobs = 0;

 private:
  bool is_in_job_ = false;
};

/// Each thread takes the tasks of its own share, and then of those that it adopts.
double makespan(const Times& tasks, int threads) {
  struct Thread {
    double time;
    int number;
    int share;
    int misses = 0;
    bool has_worked = true;
    bool operator<(const Thread& other) const { return time > other.time; }
  };
  const auto start_of = [&](int share) { return tasks.size() * share / threads; };
  std::vector<std::size_t> next;
  std::priority_queue<Thread> idle;
  for (int thread = 0; thread < threads; ++thread) {
    next.push_back(start_of(thread));
    idle.push({0, thread, thread});
  }
  double end = 0;
  for (int adopted = 0; !idle.empty();) {
    Thread thread = idle.top();
    idle.pop();
    if (next[thread.share] < start_of(thread.share + 1)) {
      thread.time += tasks[next[thread.share]++];
      thread.has_worked = true;
      end = std::max(end, thread.time);
    } else {
      thread.misses += thread.has_worked ? 0 : 1;
      if (adopted == threads ||
          (thread.number != 0 && thread.misses == tenon::detail::most_adoption_misses))
        continue;
      thread.share = adopted++;
      thread.has_worked = false;
      // The owner has taken its first task by then.
      thread.time += 1e-9;
    }
    idle.push(thread);
  }
  return end;
}

struct Simulation {
  double seconds;
  /// Outside any job.
  double serial;
  /// Of all the tasks and that.
  double work;
};

/// With the median time of each task.
Simulation simulate(const std::vector<std::vector<Times>>& runs, double serial, int threads) {
  Simulation result{serial, serial, serial};
  for (std::size_t job = 0; job < runs[0].size(); ++job) {
    Times tasks(runs[0][job].size());
    for (std::size_t task = 0; task < tasks.size(); ++task) {
      Times samples;
      for (const std::vector<Times>& run : runs) samples.push_back(run.at(job).at(task));
      tasks[task] = median(samples);
    }
    result.seconds += makespan(tasks, threads) + job_overhead;
    result.work += std::reduce(tasks.begin(), tasks.end());
  }
  return result;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  if (arguments.size() < 4) throw std::invalid_argument("usage: MODEL INPUTS.npz THREADS...");
  std::vector<tenon::onnx::NamedValue> inputs;
  for (const auto& [name, tensor] : tenon::load_npz(arguments[2])) inputs.push_back({name, tensor});
  const tenon::onnx::Session alone(tenon::onnx::Model::load(arguments[1]), {.threads = 1});
  for (const char* argument : arguments.subspan(3)) {
    const int threads = std::stoi(argument);
    Stopwatch stopwatch;
    const tenon::onnx::Session session(tenon::onnx::Model::load(arguments[1]),
                                       {.threads = threads});
    Times single;
    Times serial;
    std::vector<std::vector<Times>> runs;
    for (int round = -2; round < rounds; ++round) {
      const double one = seconds_of([&] { std::ignore = alone.run(inputs); });
      stopwatch.jobs.clear();
      stopwatch.in_jobs = 0;
      const double all = seconds_of([&] { std::ignore = session.run(inputs); });
      if (round < 0) continue;
      single.push_back(one);
      serial.push_back(all - stopwatch.in_jobs);
      runs.push_back(stopwatch.jobs);
    }
    const Simulation result = simulate(runs, median(serial), threads);
    fmt::print("{} {} {} {} {}\n", threads, median(single), result.seconds, result.serial,
               result.work);
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
