/* Scores the best local alignment, with affine gaps, of every pair of protein sequences. One
 * producer makes a long task for each pair. */
#include "bench.h"

enum { RESIDUES = 20, SHORTEST = 100, LONGEST = 700, GAP_OPEN = 11, GAP_EXTEND = 1 };

struct sequence {
  int length;
  unsigned char residue[LONGEST];
};

static int similarity[RESIDUES][RESIDUES];
static struct sequence *sequences;
static int *scores;

static int max(int a, int b) { return a > b ? a : b; }

/* Gotoh's recurrence, a row at a time. */
static int align(const struct sequence *a, const struct sequence *b) {
  int above[LONGEST] = {0}, gap_down[LONGEST] = {0}, best = 0;
  for (int i = 0; i < a->length; i++) {
    const int *against = similarity[a->residue[i]];
    int diagonal = 0, left = 0, gap_right = 0;
    for (int j = 0; j < b->length; j++) {
      gap_down[j] = max(gap_down[j] - GAP_EXTEND, above[j] - GAP_OPEN);
      gap_right = max(gap_right - GAP_EXTEND, left - GAP_OPEN);
      left = max(max(0, diagonal + against[b->residue[j]]), max(gap_down[j], gap_right));
      diagonal = above[j];
      above[j] = left;
      best = max(best, left);
    }
  }
  return best;
}

static void prepare(void) {
  for (int a = 0; a < RESIDUES; a++)
    for (int b = 0; b <= a; b++)
      similarity[a][b] = similarity[b][a] = (a == b ? 5 : -4) + (int)(mix(a * RESIDUES + b) % 6);
  sequences = input_array(options.size, sizeof *sequences);
  scores = input_array(options.size * options.size, sizeof *scores);
  for (long s = 0; s < options.size; s++) {
    sequences[s].length = SHORTEST + mix(s) % (LONGEST - SHORTEST);
    /* Each is a mutant of one ancestor, so that there is something to find. */
    for (int i = 0; i < sequences[s].length; i++) {
      uint64_t mutation = mix(mix(s) + i);
      sequences[s].residue[i] = (mutation % 3 ? mix(i + s % 7) : mutation >> 8) % RESIDUES;
    }
  }
}

static void score_pair(long a, long b) {
  scores[a * options.size + b] = align(&sequences[a], &sequences[b]);
}

static uint64_t serial(void) {
  for (long a = 0; a < options.size; a++)
    for (long b = 0; b < a; b++) score_pair(a, b);
  return 0;
}

static uint64_t parallel(void) {
#pragma omp parallel
#pragma omp single
  for (long a = 0; a < options.size; a++) {
    for (long b = 0; b < a; b++) {
#pragma omp task
      score_pair(a, b);
    }
  }
  return 0;
}

static uint64_t digest(void) {
  const struct sequence *first = sequences;
  int perfect = 0;
  for (int i = 0; i < first->length; i++)
    perfect += similarity[first->residue[i]][first->residue[i]];
  require(align(first, first) == perfect, "a sequence matches itself in full");
  for (long a = 1; a < options.size; a += 8)
    require(scores[a * options.size] == align(first, &sequences[a]), "scores are symmetric");
  return digest_bytes(scores, options.size * options.size * sizeof *scores);
}

const struct benchmark benchmarks[] = {
    {.size_means = "sequences", .default_size = 24, .max_size = 5000, .prepare = prepare,
     .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
