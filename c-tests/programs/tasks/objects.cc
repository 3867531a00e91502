// C++ objects in tasks: copy functions, destructors and exceptions.
#include "teams.h"

#include <stdexcept>
#include <vector>

namespace {

int alive, copies;

// Points into itself, so a copy that is moved byte by byte shows.
struct alignas(64) Tracked {
  const Tracked *self = this;
  int value;
  explicit Tracked(int start) : value(start) { ADD(alive, 1); }
  Tracked(const Tracked &other) : value(other.get()) {
    ADD(alive, 1);
    ADD(copies, 1);
  }
  Tracked &operator=(const Tracked &) = delete;
  ~Tracked() {
    CHECK(self == this);
    self = nullptr;
    ADD(alive, -1);
  }
  __attribute__((noipa)) int get() const {
    CHECK(self == this && reinterpret_cast<uintptr_t>(this) % 64 == 0);
    return value;
  }
};

}  // namespace

TEAM_CASE(in_single, each_task_copies_once_and_destroys_its_copy) {
  for (int i = 0; i < 5000; i++) {
    Tracked object(i);
#pragma omp task firstprivate(object) if (i % 3) final(i % 5 == 0)
    CHECK_EQ(object.get(), i);
  }
#pragma omp taskwait
  CHECK_EQ(copies, 5000);
  CHECK_EQ(alive, 0);
}

// Splitting such a loop lazily would copy from an object that is gone.
TEAM_CASE(in_single, taskloop_copies_every_piece_before_it_returns) {
  static int sum;
  for (int pieces : {3, 50, 1000}) {
    copies = sum = 0;
    {
      Tracked object(7);
#pragma omp taskloop firstprivate(object) num_tasks(pieces) nogroup
      for (int i = 0; i < 1000; i++) ADD(sum, object.get());
      CHECK_EQ(LOAD(copies), pieces);
      object.value = -1;
    }
#pragma omp taskwait
    CHECK_EQ(sum, 7000);
    CHECK_EQ(alive, 0);
  }
}

TEAM_CASE(in_single, cancelled_tasks_destroy_their_copies) {
  CHECK(omp_get_cancellation());
#pragma omp taskgroup
  for (int i = 0; i < 2000; i++) {
    Tracked object(i);
#pragma omp task firstprivate(object)
    {
#pragma omp cancel taskgroup if (object.get() > 20)
    }
  }
  CHECK_EQ(alive, 0);
}

// A copy constructor is the program's code: it may use OpenMP itself.
struct CopiedInParallel {
  std::vector<int> items = std::vector<int>(16, 1);
  CopiedInParallel() = default;
  CopiedInParallel(const CopiedInParallel &other) : items(16, 0) {
    int *to = items.data();
    const int *from = other.items.data();
#pragma omp taskloop grainsize(4)
    for (int i = 0; i < 16; i++) to[i] = from[i];
  }
};

TEAM_CASE(in_single, a_copy_constructor_makes_tasks) {
  CopiedInParallel object;
  static int sum;
  for (int i = 0; i < 200; i++) {
#pragma omp task firstprivate(object)
    for (int item : object.items) ADD(sum, item);
  }
#pragma omp taskwait
  CHECK_EQ(sum, 3200);
}

TEAM_CASE(in_single, exceptions_are_caught_inside_tasks) {
  static int caught;
  for (int i = 0; i < 300; i++) {
#pragma omp task
    try {
      Tracked object(i);
      throw std::runtime_error("expected");
    } catch (const std::runtime_error &) {
#pragma omp task
      ADD(caught, 1);
#pragma omp taskwait
    }
  }
#pragma omp taskwait
  CHECK_EQ(caught, 300);
  CHECK_EQ(alive, 0);
}
