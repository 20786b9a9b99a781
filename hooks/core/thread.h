// The hooks' own threads.
#pragma once

#include <pthread.h>

#include <csignal>

namespace pacue {

constexpr const char* kThreadName = "pacue-";  // every hook's threads have names that begin so

// The process must be able to end after the calling thread has, as through pthread_exit.
void note_starter();

// Runs (object.*body)() on a detached thread, which gets none of the application's signals.
template <auto body, typename Object>
bool start_thread(Object& object) {
  note_starter();
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const auto run = [](void* self) -> void* {
    pthread_setname_np(pthread_self(), "pacue-hook");
    (static_cast<Object*>(self)->*body)();
    return nullptr;
  };
  const int error = pthread_create(&thread, nullptr, run, &object);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error == 0 && pthread_detach(thread) == 0;
}

}  // namespace pacue
