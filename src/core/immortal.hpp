#pragma once

namespace cudaxx::detail {

/// The one `T` of the process. It is never destroyed, because users' globals may need it at exit.
template <class T>
T& immortal() {
  static T* const instance = new T;
  return *instance;
}

}  // namespace cudaxx::detail
