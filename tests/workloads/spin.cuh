// A kernel of known duration. It goes by the GPU's wall clock, so it always ends.
#pragma once

constexpr long long MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND, SECOND = 1000 * MILLISECOND;

__device__ inline void spin_for(long long nanoseconds) {
  long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < nanoseconds);
}

__global__ void spin(long long nanoseconds) { spin_for(nanoseconds); }
__global__ void quick() {}
