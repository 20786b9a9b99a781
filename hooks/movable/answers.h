// What a driver said about an object, kept so that a move changes no answer.
#pragma once

#include <initializer_list>
#include <map>
#include <string>

#include "dispatch.h"

namespace pacue::cl::movable {

class Answers {
 public:
  struct Kept {
    cl_int error = CL_SUCCESS;
    std::string bytes;
  };

  // One that is kept already stays as it is.
  template <typename Query, typename Handle>
  void keep(Query query, Handle real, std::initializer_list<cl_uint> names) {
    for (const cl_uint name : names) {
      if (find(name) != nullptr) continue;
      Kept& kept = kept_[name];
      size_t size = 0;
      kept.error = query(real, name, 0, nullptr, &size);
      kept.bytes.resize(kept.error == CL_SUCCESS ? size : 0);
      if (!kept.bytes.empty()) kept.error = query(real, name, size, kept.bytes.data(), nullptr);
    }
  }

  template <typename T>
  void set(cl_uint name, const T& value) {
    kept_[name] = {CL_SUCCESS, {reinterpret_cast<const char*>(&value), sizeof value}};
  }

  const Kept* find(cl_uint name) const {
    const auto found = kept_.find(name);
    return found == kept_.end() ? nullptr : &found->second;
  }

 private:
  std::map<cl_uint, Kept> kept_;
};

}  // namespace pacue::cl::movable
