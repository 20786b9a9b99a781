#include "source.h"

#include <string_view>
#include <vector>

#include "text.h"

namespace pacue::cl {
namespace {

// Each kind of use has a macro that is defined until one of its words is first expanded.
struct Tripwire {
  std::string_view kind;
  std::string_view words;
  std::string_view prefixes;
};

constexpr std::array<Tripwire, 9> kTripwires{{
    {"offset", "get_global_offset", ""},
    {"ids", "get_group_id", ""},
    {"sizes", "get_global_size get_global_linear_id", ""},
    {"counts", "get_num_groups", ""},
    {"groups",
     "get_local_id get_local_size get_enqueued_local_size get_local_linear_id local __local "
     "barrier get_max_sub_group_size get_num_sub_groups get_enqueued_num_sub_groups",
     "get_sub_group sub_group_ intel_sub_group work_group_ async_work_group"},
    // With loops, these let one work-group wait for another that is in a later slice.
    {"atomics",
     "volatile atomic_add atomic_sub atomic_inc atomic_dec atomic_xchg atomic_cmpxchg atomic_min "
     "atomic_max atomic_and atomic_or atomic_xor",
     "atomic_ atom_ __atomic __sync_ __c11_atomic __opencl_atomic"},
    {"loops", "for while goto", ""},
    {"foreign", "asm __asm __asm__ enqueue_kernel pipe",
     "__builtin_amdgcn __builtin_r600 __builtin_IB __builtin_spirv __builtin_ptx __nvvm __ockl "
     "__spirv _Z1 _cl_ _group_id _num_groups _global_offset"},
    {"canary", "pacue_canary", ""},
}};

struct Word {
  std::string text;
  bool after_hash;  // so it may be a directive
};

// Words in comments and strings count too, which errs on the safe side.
std::vector<Word> words_of(std::string_view source) {
  const std::string text = without_splices(source);
  std::vector<Word> words;
  std::array<char, 2> before{};
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    while (at < text.size() && in_word(text[at])) ++at;
    if (at > start) {
      const std::string_view mark(before.data(), before.size());
      words.push_back(
          {text.substr(start, at - start), mark[1] == '#' || mark == "%:" || mark == "*/"});
      before = {};
    } else if (!is_space(text[at++])) {
      before = {before[1], text[start]};
    }
  }
  return words;
}

std::set<std::string> watched_words(const Tripwire& tripwire, const std::vector<Word>& used) {
  std::set<std::string> watched;
  for (const Word& word : words_of(tripwire.words)) watched.insert(word.text);
  for (const Word& prefix : words_of(tripwire.prefixes)) {
    for (const Word& word : used) {
      if (word.text.rfind(prefix.text, 0) == 0) watched.insert(word.text);
    }
  }
  return watched;
}

// A program that defines or tests these names would build differently under the probe.
bool meddles(const std::vector<Word>& words, const std::set<std::string>& watched) {
  static constexpr std::array<std::string_view, 6> kDirectives{"define", "undef",   "ifdef",
                                                               "ifndef", "elifdef", "D"};
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i].text;
    if (word[0] == 'D' && watched.count(word.substr(1)) != 0) return true;
    const bool directive = (words[i].after_hash || word == "D") &&
                           std::count(kDirectives.begin(), kDirectives.end(), word) != 0;
    // "defined for" is likelier to be prose in a comment than a test of a keyword.
    if (i + 1 < words.size() && watched.count(words[i + 1].text) != 0 &&
        (directive || (word == "defined" && contains(words[i + 1].text, "_")))) {
      return true;
    }
  }
  return false;
}

std::string substitute(std::string text, char placeholder, std::string_view value) {
  for (size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos; at += value.size()) {
    text.replace(at, 1, value);
  }
  return text;
}

std::string per_axis(const Extent& extent) {
  const auto number = [&](size_t axis) { return "(size_t)" + std::to_string(extent[axis]) + "UL"; };
  return "(d == 0 ? " + number(0) + " : d == 1 ? " + number(1) + " : d == 2 ? " + number(2) +
         " : (size_t)0)";
}

}  // namespace

std::string_view body(const Source& source) {
  const std::string_view text = source.text;
  return text.substr(text.rfind("\xEF\xBB\xBF", 0) == 0 ? 3 : 0);
}

bool includes_files(const Source& source) {
  const auto words = words_of(source.text);
  return contains(source.options, "-include") || contains(source.options, "-imacros") ||
         std::any_of(words.begin(), words.end(), [](const Word& word) {
           return word.after_hash && (word.text == "include" || word.text == "include_next" ||
                                      word.text == "import" || word.text == "embed");
         });
}

std::optional<Source> probe_for(const Source& source, const std::set<std::string>& removed) {
  const std::string all = source.text + "\n" + source.options;
  if (contains(all, "?\?=") || contains(all, "?\?/") || contains(all, "pacue_") ||
      contains(all, "_macro")) {
    return std::nullopt;  // trigraphs, our own names, push_macro and pop_macro
  }
  const auto words = words_of(all);
  std::string head;
  // As macros, so that a call to one still compiles.
  for (const std::string& name : removed) head += "#define " + name + "\n";
  std::string tail = "\n\nvoid pacue_probe(void) { int pacue_canary; }\n";
  for (const Tripwire& tripwire : kTripwires) {
    auto watched = watched_words(tripwire, words);
    if (tripwire.kind == "foreign") watched.insert(removed.begin(), removed.end());
    if (meddles(words, watched)) return std::nullopt;
    std::string wires =
        "#pragma push_macro(\"pacue_no_$\")\n#define pacue_no_$\n"
        "#define pacue_trip_$ _Pragma(\"pop_macro(\\\"pacue_no_$\\\")\")\n";
    for (const std::string& word : watched) {
      // Where the driver has made the word a macro, all that matters is that the probe compiles.
      wires += substitute(
          "#ifdef @\n#undef @\n#define @(...) pacue_trip_$ 0\n#else\n#define @ pacue_trip_$ "
          "@\n#endif\n",
          '@', word);
    }
    head += substitute(wires, '$', tripwire.kind);
    tail += substitute("#ifdef pacue_no_$\n__kernel void pacue_without_$(void) {}\n#endif\n", '$',
                       tripwire.kind);
  }
  return Source{head + "#line 1\n" + std::string(body(source)) + tail, source.options + " -w"};
}

Uses read_probe(const std::string& kernel_names) {
  const auto uses = [&](const std::string& kind) {
    return !contains(kernel_names, "pacue_without_" + kind);
  };
  // The canary is always used: if it seems not to be, this compiler ignores the tripwires.
  return {uses("offset") || uses("ids"), uses("sizes") || uses("counts"),
          uses("groups") || uses("ids") || uses("counts"),
          uses("foreign") || (uses("atomics") && uses("loops")) || !uses("canary")};
}

std::string disguise_for(const Range& whole, const Uses& uses) {
  // min() and max() always give the constant, but keep the compiler from folding it into
  // floating-point expressions, which could round differently.
  std::string text = R"(
size_t pacue_offset(uint d) { return min()" +
                     per_axis(whole.offset) + R"(, get_global_offset(d)); }
size_t pacue_group_id(uint d) {
  return get_group_id(d) + (get_global_offset(d) - pacue_offset(d)) / get_local_size(d);
}
)";
  if (uses.sizes) {
    text += R"(
size_t pacue_size(uint d) { return max()" +
            per_axis(whole.global) + R"(, get_global_size(d)); }
size_t pacue_num_groups(uint d) { return pacue_size(d) / get_local_size(d); }
size_t pacue_index(uint d) { return get_global_id(d) - pacue_offset(d); }
size_t pacue_linear_id(void) {
  return (pacue_index(2) * pacue_size(1) + pacue_index(1)) * pacue_size(0) + pacue_index(0);
}
#define get_global_size pacue_size
#define get_num_groups pacue_num_groups
#define get_global_linear_id pacue_linear_id
)";
  }
  return text +
         "#define get_global_offset pacue_offset\n#define get_group_id pacue_group_id\n#line 1\n";
}

Source disguised(const Source& source, const std::string& disguise) {
  return {disguise + std::string(body(source)), source.options + " -w"};
}

}  // namespace pacue::cl
