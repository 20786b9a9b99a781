#include "link.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <new>

#include "futex.h"
#include "thread.h"

namespace pacue {
namespace {

constexpr Ns kRetryEvery = 500 * kMs;
constexpr long kCloseRange = 436;  // the same on every architecture; old headers lack it
constexpr unsigned kCloseRangeUnshare = 2;

// Memory that could shrink under a mapping would crash the application.
bool sealed(int descriptor, size_t size) {
  struct stat status {};
  const int seals = fcntl(descriptor, F_GET_SEALS);
  return seals > 0 && (seals & F_SEAL_SHRINK) != 0 && fstat(descriptor, &status) == 0 &&
         static_cast<size_t>(status.st_size) >= size;
}

// Maps `descriptor`, or private zeroes if it is -1, in place of whatever is at `address`.
template <typename T>
T* map_at(T* address, int protection, int descriptor) {
  const int flags = (descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) |
                    (address != nullptr ? MAP_FIXED : 0);
  void* mapped = mmap(const_cast<void*>(static_cast<const void*>(address)), sizeof(T), protection,
                      flags, descriptor, 0);
  return mapped == MAP_FAILED ? nullptr : static_cast<T*>(mapped);
}

}  // namespace

Link::Link(const Identity& device, Listener& listener) : device_(device), listener_(listener) {
  board_.orders = map_at(board_.orders, PROT_READ, -1);
  board_.activity = map_at(board_.activity, PROT_READ | PROT_WRITE, -1);
  board_.others = map_at(board_.others, PROT_READ, -1);
  if (board_.orders == nullptr || board_.activity == nullptr || board_.others == nullptr) {
    throw std::bad_alloc();
  }
}

bool Link::map(const Descriptors& descriptors, uint32_t seat) {
  board_.seat = seat;
  return map_at(board_.orders, PROT_READ, descriptors[0]) != nullptr &&
         map_at(board_.activity, PROT_READ | PROT_WRITE, descriptors[1]) != nullptr &&
         map_at(board_.others, PROT_READ, descriptors[2]) != nullptr;
}

void Link::forget() {
  map(kNoBoard, 0);
  attempted_ = 0;
}

void Link::start() {
  if (start_thread<&Link::run>(*this)) sleep_on(attempted_, 0, now() + kAnswerTime);
}

void Link::first_attempt_over() {
  if (load(attempted_) == 0) ring(attempted_);
}

void Link::run() {
  pthread_setname_np(pthread_self(), "pacue-link");
  // With a descriptor table of its own, the link survives an application that closes every
  // descriptor, and no child inherits it.
#ifndef __SANITIZE_THREAD__  // which takes all threads to share one
  syscall(kCloseRange, 0U, ~0U, kCloseRangeUnshare);
#endif
  for (;;) {
    {
      const Descriptor socket(new_socket());
      if (greet(socket.get(), Purpose::kSit, device_)) serve(socket.get());
    }
    first_attempt_over();
    nap(kRetryEvery);
  }
}

bool Link::receive(int socket, Welcome& welcome, Descriptors& descriptors) {
  iovec data{&welcome, sizeof welcome};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptors)> control{};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
  descriptors = kNoBoard;
  if (const cmsghdr* header = size > 0 ? CMSG_FIRSTHDR(&message) : nullptr) {
    memcpy(descriptors.data(), CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
  }
  return size == sizeof welcome && welcome.version == kVersion && welcome.seat < kSeats;
}

void Link::serve(int socket) {
  {
    Welcome welcome{};
    Descriptors received{};
    const bool welcomed = receive(socket, welcome, received);
    const Descriptor orders(received[0]);
    const Descriptor activity(received[1]);
    const Descriptor others(received[2]);
    if (!welcomed || !sealed(orders.get(), sizeof(Orders)) ||
        !sealed(activity.get(), sizeof(Activity)) || !sealed(others.get(), sizeof(Activity))) {
      return;
    }
    listener_.lock_board();
    if (!map(received, welcome.seat)) map(kNoBoard, 0);
    listener_.unlock_board();
  }
  first_attempt_over();

  Welcome news{};  // a nudge is one byte
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(recv(socket, &news, sizeof news, 0))) > 0;) {
    if (size == sizeof news && news.version == kVersion) pass_on_move(news.device);
    listener_.lock_board();
    listener_.unlock_board();
  }
  listener_.lock_board();
  map(kNoBoard, 0);
  listener_.unlock_board();
}

}  // namespace pacue
