/* Hardware counters of a program's own kernels, for C and C++. Link with -lgpu_prof_counters.
 *
 * A function that fails returns NULL or -1, and gpu_prof_counters_error then says why. None exits or prints.
 * A handle is for one thread at a time, and only one can be started at a time in a process. */
#ifndef GPU_PROF_COUNTERS_H
#define GPU_PROF_COUNTERS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpu_prof_counters gpu_prof_counters;

typedef struct gpu_prof_counter {
  const char* name;
  const char* unit;
  const char* description;
  const char* kind; /* In a device's list: "event", "metric", "short" or "native". Otherwise empty. */
  int available;    /* 0 if the chip has nothing that stands for it. */
} gpu_prof_counter;

typedef struct gpu_prof_counter_list {
  size_t count;
  const gpu_prof_counter* counters;
} gpu_prof_counter_list;

/* The launches of one function with one grid and block. A value that was not measured is NaN. */
typedef struct gpu_prof_kernel {
  const char* name; /* Demangled. */
  const char* symbol;
  uint32_t grid[3];
  uint32_t block[3];
  size_t launch_count;
  const double* values; /* values[launch * counter_count + counter] */
  const double* means;  /* means[counter] */
} gpu_prof_kernel;

typedef struct gpu_prof_results {
  size_t counter_count;
  const gpu_prof_counter* counters; /* In the order they were asked for, with each set's members in its place. */
  size_t kernel_count;
  const gpu_prof_kernel* kernels; /* In the order of their first launch. */
  size_t warning_count;
  const char* const* warnings; /* What was not measured, and why. */
  const char* table;           /* The means and the warnings, ready to print. */
} gpu_prof_results;

/* The cause and remedy of this thread's last failure. It lasts until the next. */
const char* gpu_prof_counters_error(void);

/* What a device can measure. The list lasts as long as the process. */
const gpu_prof_counter_list* gpu_prof_counters_available(unsigned device);

/* Each name is an event, a metric, a native counter, a set, or "NAME=FORMULA". They are copied. */
gpu_prof_counters* gpu_prof_counters_create(const char* const* names, size_t count, unsigned device);

/* It stops them, if they are started. NULL is passed over. */
void gpu_prof_counters_destroy(gpu_prof_counters* counters);

/* How many times each measured kernel runs. It is replayed, so one launch gives every value. */
size_t gpu_prof_counters_passes(const gpu_prof_counters* counters);

/* From the next start, measures only kernels whose name has a match for the regular expression, and only that many
 * launches of each. NULL and 0 are all of them, as it is at first. */
int gpu_prof_counters_limit(gpu_prof_counters* counters, const char* kernels, uint64_t launches);

/* Measures what any thread launches on the device from now on, in whichever context. */
int gpu_prof_counters_start(gpu_prof_counters* counters);

/* After a failure, the results still have what was measured before it. */
int gpu_prof_counters_stop(gpu_prof_counters* counters);

/* Those of the last time from start to stop. They last until the next stop, or destroy. */
const gpu_prof_results* gpu_prof_counters_results(const gpu_prof_counters* counters);

#ifdef __cplusplus
}

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace gpu_prof {

// The same functions, for C++11 and later. A failure is thrown as a std::runtime_error.
class Counters {
 public:
  explicit Counters(const std::vector<std::string>& names, unsigned device = 0) {
    std::vector<const char*> pointers;
    for (const std::string& name : names) pointers.push_back(name.c_str());
    handle_.reset(gpu_prof_counters_create(pointers.data(), pointers.size(), device));
    check(handle_ != nullptr);
  }

  static std::vector<gpu_prof_counter> available(unsigned device = 0) {
    const gpu_prof_counter_list* list = gpu_prof_counters_available(device);
    check(list != nullptr);
    return std::vector<gpu_prof_counter>(list->counters, list->counters + list->count);
  }

  size_t passes() const { return gpu_prof_counters_passes(handle_.get()); }

  void limit(const char* kernels, uint64_t launches) {
    check(gpu_prof_counters_limit(handle_.get(), kernels, launches) == 0);
  }

  void start() { check(gpu_prof_counters_start(handle_.get()) == 0); }

  const gpu_prof_results& stop() {
    check(gpu_prof_counters_stop(handle_.get()) == 0);
    return results();
  }

  const gpu_prof_results& results() const { return *gpu_prof_counters_results(handle_.get()); }

 private:
  static void check(bool succeeded) {
    if (!succeeded) throw std::runtime_error(gpu_prof_counters_error());
  }

  struct Destroy {
    void operator()(gpu_prof_counters* counters) const { gpu_prof_counters_destroy(counters); }
  };

  std::unique_ptr<gpu_prof_counters, Destroy> handle_;
};

}  // namespace gpu_prof
#endif

#endif
