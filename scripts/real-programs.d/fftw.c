/* Transforms a cube with FFTW's OpenMP library, and prints a weighted sum of each plane. */
#include <fftw3.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 96, PLANE = N * N };

int main(void) {
    fftw_complex *cube = fftw_alloc_complex(N * PLANE);
    if (!cube || !fftw_init_threads())
        return 1;
    fftw_plan_with_nthreads(omp_get_max_threads());
    /* A measured plan, and so the rounding, would differ from run to run. */
    fftw_plan plan = fftw_plan_dft_3d(N, N, N, cube, cube, FFTW_FORWARD, FFTW_ESTIMATE);
    for (int i = 0; i < N * PLANE; i++) {
        cube[i][0] = drand48();
        cube[i][1] = drand48();
    }
    fftw_execute(plan);
    for (int plane = 0; plane < N; plane++) {
        double sum = 0;
        for (int i = plane * PLANE; i < (plane + 1) * PLANE; i++)
            sum += cube[i][0] * drand48() + cube[i][1] * drand48();
        printf("%a\n", sum);
    }
    fftw_destroy_plan(plan);
    fftw_free(cube);
    return 0;
}
