/* What the workers of pools.py call. */
int open_regions(int count) {
  int threads = 0;
  for (int i = 0; i < count; i++) {
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads++;
  }
  return threads;
}
