/* A merge sort whose merges are split into tasks too, with quicksort at the leaves. */
#include "bench.h"

enum { LEAF = 2048, INSERTION = 20 };

typedef uint32_t key;

/* A sorted stretch. */
struct run {
  const key *keys;
  long count;
};

static key *keys, *spare;

static key input_key(long index) { return (key)mix(index); }

static void insertion_sort(key *a, long n) {
  for (long i = 1; i < n; i++) {
    key moving = a[i];
    long j = i;
    for (; j > 0 && a[j - 1] > moving; j--) a[j] = a[j - 1];
    a[j] = moving;
  }
}

static void quicksort(key *a, long n) {
  while (n > INSERTION) {
    key pivot = a[(n - 1) / 2];
    long low = -1, high = n;
    for (;;) {
      while (a[++low] < pivot) {}
      while (a[--high] > pivot) {}
      if (low >= high) break;
      key swapped = a[low];
      a[low] = a[high];
      a[high] = swapped;
    }
    quicksort(a, high + 1);
    a += high + 1;
    n -= high + 1;
  }
  insertion_sort(a, n);
}

static void merge_serial(struct run a, struct run b, key *out) {
  long i = 0, j = 0;
  while (i < a.count && j < b.count) *out++ = b.keys[j] < a.keys[i] ? b.keys[j++] : a.keys[i++];
  memcpy(out, a.keys + i, (a.count - i) * sizeof *out);
  memcpy(out + a.count - i, b.keys + j, (b.count - j) * sizeof *out);
}

static long count_below(struct run run, key limit) {
  long low = 0, high = run.count;
  while (low < high) {
    long middle = (low + high) / 2;
    if (run.keys[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

static void merge(struct run a, struct run b, key *out, long levels) {
  if (a.count + b.count <= LEAF || levels == 0) {
    merge_serial(a, b, out);
    return;
  }
  struct run longer = a.count > b.count ? a : b, shorter = a.count > b.count ? b : a;
  long i = longer.count / 2, j = count_below(shorter, longer.keys[i]);
#pragma omp task
  merge((struct run){longer.keys, i}, (struct run){shorter.keys, j}, out, levels - 1);
#pragma omp task
  merge((struct run){longer.keys + i, longer.count - i},
        (struct run){shorter.keys + j, shorter.count - j}, out + i + j, levels - 1);
#pragma omp taskwait
}

/* Sorts the n keys from `at` on, leaving them in `to`. `other` is the other of the two arrays.
 * Tasks are made for `levels` more levels. */
static void sort(key *to, key *other, long at, long n, long levels) {
  if (n <= LEAF) {
    quicksort(keys + at, n);
    if (to != keys) memcpy(to + at, keys + at, n * sizeof *to);
    return;
  }
  long half = n / 2;
  if (levels == 0) {
    sort(other, to, at, half, 0);
    sort(other, to, at + half, n - half, 0);
  } else {
#pragma omp task
    sort(other, to, at, half, levels - 1);
#pragma omp task
    sort(other, to, at + half, n - half, levels - 1);
#pragma omp taskwait
  }
  merge((struct run){other + at, half}, (struct run){other + at + half, n - half}, to + at, levels);
}

static void prepare(void) {
  keys = input_array(options.size, sizeof *keys);
  spare = input_array(options.size, sizeof *spare);
  for (long i = 0; i < options.size; i++) keys[i] = input_key(i);
}

static uint64_t serial(void) {
  sort(keys, spare, 0, options.size, 0);
  return 0;
}

static uint64_t parallel(void) {
  ON_ONE_THREAD_OF_A_TEAM(sort(keys, spare, 0, options.size, options.cutoff));
  return 0;
}

static uint64_t digest(void) {
  uint64_t before = 0, after = 0;
  bool ascending = true;
  for (long i = 0; i < options.size; i++) {
    before += mix(input_key(i));
    after += mix(keys[i]);
    ascending &= i == 0 || keys[i - 1] <= keys[i];
  }
  require(ascending, "the keys ascend");
  require(before == after, "the keys are the same ones");
  return after;
}

const struct benchmark benchmarks[] = {
    {.size_means = "keys", .default_size = 1500000, .max_size = 1L << 31, .recursive = true,
     .prepare = prepare, .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
