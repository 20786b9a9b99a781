// A process ends with its last thread, and a hook's threads never end. So when a thread that
// started one of them ends, another waits until the application has none left, and then exits.
#include "thread.h"

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "clock.h"

namespace pacue {
namespace {

constexpr const char* kLastName = "pacue-last";

long own_id() { return syscall(SYS_gettid); }

// Whether a thread is the application's, or another hook's that will do the exiting.
bool keeps_alive(long thread) {
  std::array<char, 64> text{};
  (void)snprintf(text.data(), text.size(), "/proc/self/task/%ld/stat", thread);
  FILE* file = fopen(text.data(), "re");
  if (file == nullptr) return false;
  text = {};
  const size_t size = fread(text.data(), 1, text.size() - 1, file);
  (void)fclose(file);
  const char* name = strchr(text.data(), '(');
  const char* state = strrchr(text.data(), ')');
  if (size == 0 || name == nullptr || state == nullptr || state[2] == 'Z') return false;
  if (strncmp(name + 1, kLastName, strlen(kLastName)) == 0) return thread < own_id();
  return thread == getpid() || strncmp(name + 1, kThreadName, strlen(kThreadName)) != 0;
}

bool application_lives() {
  DIR* threads = opendir("/proc/self/task");
  if (threads == nullptr) return true;
  bool lives = false;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nobody else has this stream
  while (const dirent* entry = lives ? nullptr : readdir(threads)) {
    lives = entry->d_name[0] != '.' && keeps_alive(strtol(entry->d_name, nullptr, 10));
  }
  closedir(threads);
  return lives;
}

struct Last {
  void run() {  // NOLINT(readability-convert-member-functions-to-static)
    pthread_setname_np(pthread_self(), kLastName);
    while (keeps_alive(getpid())) nap(kSecond);
    // A list of threads can miss one while another ends, so it must be empty twice.
    for (int empty = 0; empty < 2; empty = application_lives() ? 0 : empty + 1) nap(100 * kMs);
    exit(0);  // NOLINT(concurrency-mt-unsafe): no other thread of the application is left
  }
};

void start_last(void* /*unused*/) {
  static Last last;
  static std::atomic<pid_t> started_in{0};
  const pid_t process = getpid();
  if (started_in.exchange(process) != process) start_thread<&Last::run>(last);
}

}  // namespace

void note_starter() {
  static const pthread_key_t key = [] {
    pthread_key_t made = PTHREAD_KEYS_MAX;  // no key at all, if making one fails
    pthread_key_create(&made, start_last);
    return made;
  }();
  pthread_setspecific(key, &key);
}

}  // namespace pacue
