/* A library with which Python sees how many threads a region really gets. */
int team_size(void) {
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    return threads;
}
