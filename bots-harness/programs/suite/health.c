/* Simulates a year of a health system: a tree of villages, whose hospitals refer patients towards
 * the capital. Each day has a task for each village, which walks linked lists of people. */
#include "bench.h"

enum { DAYS = 365, NEIGHBOURS = 4, RESIDENTS = 24, BEDS = 4, FILING_NANOSECONDS = 500 };
static const double FALLS_ILL = 0.01, IS_REFERRED = 0.15;

struct person {
  struct person *next;
  uint64_t fate;
  int days_left, visits;
};

struct village {
  struct person *healthy, *waiting, *in_bed;
  /* Written by the village's task, and collected by its parent's after the taskwait. */
  struct person *referred;
  int free_beds, level;
} __attribute__((aligned(64)));

static long village_count;
/* The capital is first, and the children of village v start at NEIGHBOURS * v + 1. */
static struct village *villages;
static uint64_t registry;

static struct village *child_of(const struct village *village, int index) {
  return &villages[NEIGHBOURS * (village - villages) + 1 + index];
}

static bool happens(struct person *person, double chance) {
  return uniform(person->fate++) < chance;
}

/* Moves the person at `link` to the front of `list`. */
static void move(struct person **link, struct person **list) {
  struct person *person = *link;
  *link = person->next;
  person->next = *list;
  *list = person;
}

/* Under --lock, every admission is filed in the one national registry. */
static void file_admission(const struct person *person) {
#pragma omp critical(registry)
  registry += work(person->fate, FILING_NANOSECONDS);
}

static void admit_patients(struct village *village) {
  while (village->waiting && village->free_beds > 0) {
    struct person *person = village->waiting;
    person->visits++;
    if (options.flag) file_admission(person);
    if (village != villages && happens(person, IS_REFERRED)) {
      move(&village->waiting, &village->referred);
    } else {
      person->days_left = 1 + mix(person->fate++) % 8;
      village->free_beds--;
      move(&village->waiting, &village->in_bed);
    }
  }
}

static void pass_day(struct village *village) {
  for (struct person **link = &village->in_bed; *link;) {
    if (--(*link)->days_left > 0) {
      link = &(*link)->next;
    } else {
      village->free_beds++;
      move(link, &village->healthy);
    }
  }
  for (struct person **link = &village->healthy; *link;) {
    if (happens(*link, FALLS_ILL)) move(link, &village->waiting);
    else link = &(*link)->next;
  }
  admit_patients(village);
}

static bool has_children(const struct village *village) {
  return village->level + 1 < options.size;
}

static void collect_referrals(struct village *village) {
  for (int i = 0; has_children(village) && i < NEIGHBOURS; i++)
    for (struct village *child = child_of(village, i); child->referred;)
      move(&child->referred, &village->waiting);
}

static void simulate_serial(struct village *village) {
  for (int i = 0; has_children(village) && i < NEIGHBOURS; i++)
    simulate_serial(child_of(village, i));
  pass_day(village);
  collect_referrals(village);
}

static void simulate(struct village *village) {
  if (!has_children(village) || village->level >= options.cutoff) {
    simulate_serial(village);
    return;
  }
  for (int i = 0; i < NEIGHBOURS; i++) {
#pragma omp task
    simulate(child_of(village, i));
  }
  pass_day(village);
#pragma omp taskwait
  collect_referrals(village);
}

static void prepare(void) {
  village_count = 0;
  for (long level = 0; level < options.size; level++)
    village_count = NEIGHBOURS * village_count + 1;
  villages = input_array(village_count, sizeof *villages);
  struct person *people = input_array(village_count * RESIDENTS, sizeof *people);
  for (long v = 0; v < village_count; v++) {
    villages[v].level = v ? villages[(v - 1) / NEIGHBOURS].level + 1 : 0;
    villages[v].free_beds = BEDS * (options.size - villages[v].level);
    for (long p = v * RESIDENTS; p < (v + 1) * RESIDENTS; p++) {
      people[p] = (struct person){.next = villages[v].healthy, .fate = mix(p)};
      villages[v].healthy = &people[p];
    }
  }
  registry = 0;
}

static uint64_t serial(void) {
  for (int day = 0; day < DAYS; day++) simulate_serial(villages);
  return 0;
}

static uint64_t parallel(void) {
  ON_ONE_THREAD_OF_A_TEAM(for (int day = 0; day < DAYS; day++) simulate(villages));
  return 0;
}

static uint64_t digest(void) {
  uint64_t sum = registry;
  long people = 0;
  for (long v = 0; v < village_count; v++) {
    const struct person *lists[] = {villages[v].healthy, villages[v].waiting, villages[v].in_bed};
    for (int list = 0; list < 3; list++)
      for (const struct person *person = lists[list]; person; person = person->next, people++)
        sum += mix(person->fate + mix(3 * v + list) + person->visits);
  }
  require(people == village_count * RESIDENTS, "nobody is lost");
  return sum;
}

const struct benchmark benchmarks[] = {
    {.size_means = "levels of villages", .default_size = 6, .max_size = 11, .recursive = true,
     .flag = "--lock", .flag_means = "file every admission inside one critical section",
     .prepare = prepare, .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
