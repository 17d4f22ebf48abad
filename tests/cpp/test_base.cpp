#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"

using namespace covary;

TEST_CASE("random numbers are SplitMix64's published sequence") {
  Random random(1234567);
  CHECK(random.bits() == 6457827717110365317u);
  CHECK(random.bits() == 3203168211198807973u);
  CHECK(random.bits() == 9817491932198370423u);
}

TEST_CASE("each task runs once, with nested jobs and several callers") {
  set_num_threads(4);
  std::vector<std::atomic<int>> counts(37 * 5);
  std::vector<std::thread> callers;
  for (int caller = 0; caller < 3; ++caller) {
    callers.emplace_back([&] {
      for (int round = 0; round < 500; ++round) {
        parallel_for(37, 1e6,
                     [&](Index i) { parallel_for(5, 1e6, [&](Index j) { ++counts[i * 5 + j]; }); });
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(std::ranges::all_of(counts, [](const auto& count) { return count == 1500; }));
  set_num_threads(0);
}

TEST_CASE("a task's error reaches the caller, and the pool goes on") {
  set_num_threads(3);
  for (Index bad = 0; bad < 40; ++bad) {
    const auto task = [&](Index i) {
      if (i == bad) fail({"bad task"});
    };
    CHECK_THROWS_WITH_AS(parallel_for(40, 1e6, task), "bad task", Error);
  }
  set_num_threads(0);
}

TEST_CASE("cancelling stops tasks that are under way") {
  set_num_threads(3);
  const ProgressScope scope([](const Progress&) { return false; });
  const auto endless = [](Index) {
    while (true) check_cancelled();
  };
  CHECK_THROWS_WITH_AS(parallel_for(6, 1e6, endless), "cancelled by the progress callback", Error);
  set_num_threads(0);
}
