#include "tubula/navigate/register/bronchus_names.hpp"

#include <fmt/format.h>

namespace tubula {

std::vector<std::string> bronchus_names(const Graph& graph, const Measures& measures) {
  const std::vector<int> degrees = graph.degrees();
  std::vector<std::string> names;
  for (Index id = 0; id < std::ssize(graph.branches); ++id) {
    Index above = id;
    int forks = 0;
    while (graph.branches[above].name.empty() && measures.branches[above].parent) {
      forks += degrees[measures.branches[above].upstream_node] > 2 ? 1 : 0;
      above = *measures.branches[above].parent;
    }
    const std::string& name = graph.branches[above].name;
    names.push_back(name.empty() || forks == 0 ? name : fmt::format("{}+{}", name, forks));
  }
  return names;
}

}  // namespace tubula
