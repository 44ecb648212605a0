// The scheduler behind the emulated cuda_runtime.h.
#include <ucontext.h>

#include <memory>
#include <vector>

#include "check.h"
#include "cuda_runtime.h"

namespace emulation {
namespace {

constexpr size_t kStackBytes = 64 << 10;

struct Barrier {
  unsigned waiting = 0, round = 0;
};

struct Warp {
  Barrier barrier;
  uint64_t offers[2][32];  // a lane can be one exchange ahead of another
};

struct Fiber {
  ucontext_t context;
  std::unique_ptr<char[]> stack{new char[kStackBytes]};
  bool finished;
  const Barrier* barrier;  // the last one that it reached, and in which round
  unsigned round;

  bool can_run() const { return !finished && (!barrier || barrier->round != round); }
};

ucontext_t scheduler;
std::vector<Fiber> fibers;
Warp warps[32];
Barrier block_barrier;
const std::function<void()>* body;

void wait_at(Barrier& barrier, unsigned members) {
  Fiber& fiber = fibers[threadIdx.x];
  fiber.barrier = &barrier;
  fiber.round = barrier.round;
  if (++barrier.waiting == members) barrier = {0, barrier.round + 1};
  swapcontext(&fiber.context, &scheduler);
}

void run_body() {
  (*body)();
  fibers[threadIdx.x].finished = true;
}

void start(Fiber& fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack.ss_sp = fiber.stack.get();
  fiber.context.uc_stack.ss_size = kStackBytes;
  fiber.context.uc_link = &scheduler;
  makecontext(&fiber.context, run_body, 0);
  fiber.finished = false;
  fiber.barrier = nullptr;
}

unsigned in_order(unsigned index, unsigned count) { return backwards ? count - 1 - index : index; }

// Returns whether any lane could run.
bool step_warp(unsigned warp) {
  bool ran = false;
  for (unsigned lane = 0; lane < 32; ++lane) {
    threadIdx.x = 32 * warp + in_order(lane, 32);
    if (!fibers[threadIdx.x].can_run()) continue;
    swapcontext(&scheduler, &fibers[threadIdx.x].context);
    ran = true;
  }
  return ran;
}

void run_block(unsigned threads) {
  for (unsigned thread = 0; thread < threads; ++thread) start(fibers[thread]);
  for (bool ran = true; std::exchange(ran, false);) {
    for (unsigned warp = 0; warp < threads / 32; ++warp) {
      while (step_warp(in_order(warp, threads / 32))) ran = true;
    }
  }
  // Otherwise some threads wait at a barrier that others skipped.
  for (unsigned thread = 0; thread < threads; ++thread) CHECK(fibers[thread].finished);
}

}  // namespace

void run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel) {
  CHECK(threads % 32 == 0);
  if (fibers.size() < threads) fibers.resize(threads);
  body = &kernel;
  blockDim.x = threads;
  for (unsigned block = 0; block < blocks; ++block) {
    blockIdx.x = in_order(block, blocks);
    run_block(threads);
  }
}

void wait_for_block() { wait_at(block_barrier, blockDim.x); }

const uint64_t* exchange(uint64_t offer) {
  Warp& warp = warps[threadIdx.x / 32];
  uint64_t* offers = warp.offers[warp.barrier.round % 2];
  offers[threadIdx.x % 32] = offer;
  wait_at(warp.barrier, 32);
  return offers;
}

}  // namespace emulation
