// Instantiates much of the standard library: templates, exceptions and many small functions.

#include <algorithm>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_set>
#include <vector>

std::string commonest_words(const std::string &text, const std::unordered_set<std::string> &ignored) {
  std::regex word("[[:alpha:]]+");
  std::map<std::string, int> counts;
  for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match)
    if (!ignored.contains(match->str()))
      counts[match->str()]++;
  std::vector<std::pair<std::string, int>> rows(counts.begin(), counts.end());
  std::stable_sort(rows.begin(), rows.end(), [](auto &a, auto &b) { return a.second > b.second; });
  std::ostringstream out;
  for (auto &[name, count] : rows)
    out << name << ' ' << count << '\n';
  return out.str();
}
