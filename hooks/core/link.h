// The connection to the manager.
#pragma once

#include <array>

#include "board.h"
#include "greeting.h"

namespace pacue {

// Keeps a seat on the board of one device's processor, with whichever manager is running.
// A link is never destroyed, since its thread lives as long as the process.
class Link {
 public:
  class Listener {
   public:
    // Both are called on the link's thread.
    virtual void lock_board() = 0;
    // The board or its orders may have changed.
    virtual void unlock_board() = 0;

   protected:
    ~Listener() = default;
  };

  Link(const Identity& device, Listener& listener);

  // Always mapped, at one address. With no manager it is private, and no orders are in force.
  const Board& board() const { return board_; }
  const Identity& device() const { return device_; }
  // Starts the thread, and gives a running manager a moment to answer.
  void start();
  // In the child of a fork, which has no thread and no right to its parent's seat.
  void forget();

 private:
  void run();
  void serve(int socket);
  using Descriptors = std::array<int, 3>;  // the orders, its own activity and the others'
  static constexpr Descriptors kNoBoard{-1, -1, -1};
  static bool receive(int socket, Welcome& welcome, Descriptors& descriptors);
  bool map(const Descriptors& descriptors, uint32_t seat);
  void first_attempt_over();

  Identity device_;
  Listener& listener_;
  Board board_{};
  uint32_t attempted_ = 0;
};

}  // namespace pacue
