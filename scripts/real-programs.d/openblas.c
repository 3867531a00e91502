/* Multiplies two matrices and solves a linear system with OpenBLAS, and prints the results. */
#include <cblas.h>
#include <f77blas.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 600 };
static double a[N * N], b[N * N], product[N * N], solution[N];
static blasint pivots[N];

int main(void) {
    if (openblas_get_parallel() != OPENBLAS_OPENMP) {
        fputs("this OpenBLAS was not built with OpenMP\n", stderr);
        return 1;
    }
    for (int i = 0; i < N * N; i++) {
        a[i] = drand48() - 0.5;
        b[i] = drand48() - 0.5;
    }
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, b, N, 0, product, N);
    for (int i = 0; i < N; i++)
        solution[i] = cblas_dasum(N, &product[i * N], 1);

    blasint size = N, columns = 1, failed = 0;
    BLASFUNC(dgesv)(&size, &columns, product, &size, pivots, solution, &size, &failed);
    for (int i = 0; i < N; i++)
        printf("%a\n", solution[i]);
    return failed != 0;
}
