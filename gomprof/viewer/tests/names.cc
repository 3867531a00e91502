// Sites and functions with long names.
#include <ctime>
#include <map>
#include <string>
#include <vector>

struct img {};

namespace finite_elements_on_unstructured_meshes {
template <class Matrix, class Tag>
__attribute__((noipa)) void
multiply_the_assembled_stiffness_matrix_by_the_vector_of_nodal_displacements_and_add_the_loads(
    Matrix &, Tag) {
#pragma omp parallel for schedule(dynamic) num_threads(2)
  for (int row = 0; row < 8; row++) {
#pragma omp task
    for (std::clock_t end = std::clock() + CLOCKS_PER_SEC / 50; std::clock() < end;)
      for (volatile int step = 0; step < 100000; step = step + 1) {}
  }
}
}

template <class Tag> __attribute__((noipa)) void solve(Tag tag) {
  std::map<std::string, std::vector<double>> matrix;
  finite_elements_on_unstructured_meshes::
      multiply_the_assembled_stiffness_matrix_by_the_vector_of_nodal_displacements_and_add_the_loads(
          matrix, tag);
}

int main() {
  solve(img());
  solve(img());
}
