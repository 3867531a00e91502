// A comment on each construct gives its kind and function.
#include <unistd.h>

namespace forest {
template <typename Weight> struct Tree {
  __attribute__((noipa)) void grow(Weight weight) {
#pragma omp task /* task forest::Tree<int>::grow(int) */
    usleep(weight);
#pragma omp taskwait /* taskwait forest::Tree<int>::grow(int) */
  }
};
}  // namespace forest

int main() {
#pragma omp parallel num_threads(2) /* region main */
  forest::Tree<int>().grow(100);
}
