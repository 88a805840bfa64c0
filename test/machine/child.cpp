#include "machine/child.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <map>

#include "support/common.hpp"

namespace {

/// In a child, which call of `in_child_process` it is to serve.
const char* chosen_call() { return std::getenv("CUDAXX_TEST_CHILD"); }

/// Collects what a process writes to one of its outputs.
class Transcript {
 public:
  Transcript(posix_spawn_file_actions_t& actions, int output) {
    REQUIRE(posix_spawn_file_actions_adddup2(&actions, file_, output) == 0);
  }
  Transcript(const Transcript&) = delete;
  Transcript& operator=(const Transcript&) = delete;
  ~Transcript() { close(file_); }

  [[nodiscard]] std::string text() const {
    std::string all(static_cast<std::size_t>(lseek(file_, 0, SEEK_END)), '\0');
    REQUIRE(pread(file_, all.data(), all.size(), 0) == std::ssize(all));
    return all;
  }

 private:
  int file_ = memfd_create("transcript", MFD_CLOEXEC);
};

std::string as_test_filter(const std::string& name) {
  std::string filter;
  for (const char letter : name) {
    if (letter == ',' || letter == '[' || letter == '"') filter += '\\';
    filter += letter;
  }
  return filter;
}

void run_to_success(std::vector<std::string> command, const std::string& expected_errors) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const Transcript output(actions, STDOUT_FILENO);
  const Transcript errors(actions, STDERR_FILENO);
  pid_t child = 0;
  const int spawned = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE(spawned == 0);
  int wait_status = 0;
  REQUIRE(waitpid(child, &wait_status, 0) == child);
  CAPTURE(command);
  INFO(output.text());
  CHECK(wait_status == 0);
  CHECK(errors.text() == expected_errors);
}

}  // namespace

bool in_child_process(const std::vector<std::string>& environment, const std::string& expected_errors) {
  static std::map<std::string, int> calls_by_test;
  const std::string test = Catch::getResultCapture().getCurrentTestName();
  const std::string call = std::to_string(++calls_by_test[test]);
  if (chosen_call() != nullptr) return call == chosen_call();

  std::vector<std::string> command{"timeout", "120", "env", "CUDAXX_TEST_CHILD=" + call};
  command.insert(command.end(), environment.begin(), environment.end());
  command.insert(command.end(),
                 {std::filesystem::read_symlink("/proc/self/exe"), as_test_filter(test), "--warn", "NoAssertions"});
  run_to_success(std::move(command), expected_errors);
  return false;
}

bool in_child_with_gpu(const std::vector<std::string>& environment) {
  if (chosen_call() == nullptr) skip_without_gpu();
  return in_child_process(environment);
}
