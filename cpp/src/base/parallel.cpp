#include "base/parallel.hpp"

#include <atomic>
#include <charconv>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/fail.hpp"
#include "base/machine.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif
#include "covary/chunks.hpp"

namespace covary {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Index max_threads = 256;
/// Long enough to bridge the serial steps of an iteration; a sleeper takes 50 us or more to wake.
constexpr auto spin_time = std::chrono::microseconds(200);

/// Waits for `done` without sleeping, for `spin_time` at most. Yields to any thread that needs
/// the CPU, so that a busy machine loses little.
template <class Done>
bool spin_until(Done done) {
  constexpr int checks_between_yields = 2000;
  const auto start = Clock::now();
  do {
    for (int check = 0; check < checks_between_yields; ++check) {
      if (done()) return true;
    }
    std::this_thread::yield();
  } while (Clock::now() - start < spin_time);
  return false;
}

/// Each thread starts on its own share of the tasks, which keeps their data in its cache from one
/// job to the next, and then helps with the other shares.
struct alignas(64) Share {
  std::atomic<Index> next;
  Index end;
};

struct Job {
  FunctionRef<void(Index)> task;
  Share* shares;
  Index threads;
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;

  void work(Index thread) noexcept;
  void record_failure() {
    if (!failed.exchange(true)) error = std::current_exception();
  }
};

thread_local Job* current_job = nullptr;
thread_local int serial_scopes = 0;

void Job::work(Index thread) noexcept {
  current_job = this;
  try {
    for (Index offset = 0; offset < threads; ++offset) {
      Share& tasks = shares[(thread + offset) % threads];
      for (Index index; (index = tasks.next++) < tasks.end;) {
        check_cancelled();
        task(index);
      }
    }
  } catch (...) {
    record_failure();
  }
  current_job = nullptr;
}

class Pool {
 public:
  /// Returns false, having done nothing, if the pool is serving another job.
  bool try_run(Index count, Index threads, FunctionRef<void(Index)> task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    hire(threads - 1);
    for (Index thread = 0; thread < threads; ++thread) {
      const Range range = share(count, threads, thread);
      shares_[thread].next.store(range.first, std::memory_order_relaxed);
      shares_[thread].end = range.end();
    }
    Job job{task, shares_, threads};
    publish(job);
    job.work(0);
    job_ = nullptr;
    await_workers(job);
    busy_.store(false, std::memory_order_release);
    if (job.error) std::rethrow_exception(job.error);
    return true;
  }

 private:
  void hire(Index workers) noexcept {
    try {
      for (; workers_ < workers; ++workers_) std::thread(&Pool::serve, this, workers_ + 1).detach();
    } catch (const std::exception&) {
      // The system allows no more threads. Those that exist take over the other shares.
    }
  }

  void publish(Job& job) {
    job_ = &job;
    ++jobs_published_;
    if (sleepers_ > 0) {
      const std::lock_guard lock(mutex_);
      wake_.notify_all();
    }
  }

  void await_workers(Job& job) noexcept {
    if (spin_until([&] { return visitors_ == 0; })) return;
    while (visitors_ > 0) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
      try {
        if (!job.failed) heartbeat();
      } catch (...) {
        job.record_failure();
      }
    }
  }

  void serve(Index thread) {
    for (std::uint64_t seen = 0;;) {
      const auto has_news = [&] { return jobs_published_ != seen; };
      if (thread >= num_threads() || !spin_until(has_news)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        wake_.wait(lock, has_news);
        --sleepers_;
      }
      seen = jobs_published_;
      ++visitors_;  // Before reading job_: its owner waits for every visitor to leave.
      if (Job* job = job_; job && thread < job->threads) job->work(thread);
      --visitors_;
    }
  }

  Share shares_[max_threads];
  std::atomic<bool> busy_ = false;
  Index workers_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  alignas(64) std::atomic<std::uint64_t> jobs_published_ = 0;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<int> sleepers_ = 0;
  alignas(64) std::atomic<int> visitors_ = 0;
};

// The pool is never destroyed: its threads may outlive main, and do not exist in a forked child,
// which forgets the parent's pool and starts its own.
std::atomic<Pool*> the_pool = nullptr;
std::atomic<Index> thread_limit = 0;

Pool& pool() {
  Pool* current = the_pool;
  if (current) return *current;
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, [] { the_pool = nullptr; });
#endif
  auto fresh = std::make_unique<Pool>();
  return the_pool.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

/// The positive whole number that `text` holds, or 0.
Index parse_count(const char* text) {
  Index count = 0;
  const char* end = text + std::strlen(text);
  return std::from_chars(text, end, count).ptr == end && count > 0 ? count : 0;
}

Index default_threads() {
  if (const char* text = std::getenv("COVARY_NUM_THREADS"); text && *text) {
    if (const Index count = parse_count(text)) return count;
    fail({"COVARY_NUM_THREADS must be a positive whole number, not '", text, "'"});
  }
  // joblib and Dask set this in their workers, to share the cores out.
  const char* text = std::getenv("OMP_NUM_THREADS");
  const Index count = text ? parse_count(text) : 0;
  return count ? std::min(count, allowed_cpus()) : allowed_cpus();
}

}  // namespace

void set_num_threads(Index count) {
  if (count < 0) fail({"the number of threads cannot be negative; got ", count});
  thread_limit = std::min(count ? count : default_threads(), max_threads);
}

Index num_threads() {
  if (thread_limit == 0) set_num_threads(0);
  return thread_limit;
}

void parallel_for(Index count, double cycles, FunctionRef<void(Index)> task) {
  const bool large = cycles >= min_parallel_cycles;
  if (large && count > 1 && !current_job && serial_scopes == 0) {
    const Index threads = std::min(count, num_threads());
    if (threads > 1 && pool().try_run(count, threads, task)) return;
  }
  for (Index index = 0; index < count; ++index) {
    if (large) check_cancelled();
    task(index);
  }
}

void check_cancelled() {
  if (current_job && current_job->failed) fail(ErrorKind::cancelled, {"another task failed"});
  heartbeat();
}

SerialScope::SerialScope() {
  ++serial_scopes;
}

SerialScope::~SerialScope() {
  --serial_scopes;
}

}  // namespace covary
