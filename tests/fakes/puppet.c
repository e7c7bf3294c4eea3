// A program that does what its arguments say, in order, with real NVTX and the fake GPU.
// It loads client.c when that is first needed, unless it was linked to it.
#define _GNU_SOURCE
#include <assert.h>
#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fake.h"

// Waits for every child, and prints how each ended.
static void wait_for_children(void) {
  for (int status; wait(&status) > 0;)
    WIFSIGNALED(status) ? printf("signal %d\n", WTERMSIG(status)) : printf("status %d\n", WEXITSTATUS(status));
}

static void launch(const char* name, unsigned threads) {
  cuLaunchKernel((CUfunction)name, 1, 1, 1, threads, 1, 1, 0, NULL, NULL, NULL);
}

static void* launch_fifty(void* threads) {
  for (int left = 50; left > 0; left--) launch("crowded", (size_t)threads);
  return NULL;
}

// Four threads launch at once, with blocks of 1 to 4 threads.
static void crowd(void) {
  pthread_t threads[4];
  for (size_t at = 0; at < 4; at++) pthread_create(&threads[at], NULL, launch_fifty, (void*)(at + 1));
  for (size_t at = 0; at < 4; at++) pthread_join(threads[at], NULL);
}

static void* copy_for_ever(void*) {
  for (;;) fake_happen(SLOW_COPY);
  return NULL;
}

static void use_a_graph_once(int is_replayed) {
  fake_graph("capture", 0, 0), nvtxRangePushA("captured"), launch("node", 1), nvtxRangePop(), fake_graph("end", 0, 0);
  fake_graph("instantiate", 1, 0), fake_graph("destroy", 0, 0);
  if (is_replayed) fake_graph("replay", 1, 0);
  fake_graph("destroy", 1, 0);
}

static long peak_megabytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

int main(int, char** words) {
  const char* self = words[0];
  setvbuf(stdout, NULL, _IONBF, 0);
  for (const char* word; (word = *++words);) {
#define ON(name) if (strcmp(word, name) == 0)
#define NUMBER atol(*++words)
    ON("init") cuInit(0);
    ON("launch") for (long left = NUMBER; left > 0; left--) fake_happen(LAUNCH);
    ON("kernel") launch(words[1], atol(words[2])), words += 2;
    ON("crowd") crowd();
    // As `graph replay 1` or `graph instantiate 10`, where the second digit is the slot of the source.
    ON("graph") fake_graph(words[1], words[2][0] - '0', words[2][1] ? words[2][1] - '0' : 0), words += 2;
    ON("churn") for (long left = NUMBER; left > 0; left--) use_a_graph_once(left % 100 == 0);
    ON("endless") fake_happen(LAUNCH_ENDLESS);
    ON("queue") for (long left = NUMBER; left > 0; left--) fake_happen(LAUNCH_BEHIND_ENDLESS);
    ON("captured") fake_happen(LAUNCH_CAPTURED);
    ON("failing") fake_happen(LAUNCH_FAILING);
    ON("fault") fake_happen(FAULT);
    ON("fault-with-overlap") fake_happen(FAULT_WITH_OVERLAP);
    ON("fault-after-wait") fake_happen(FAULT_AFTER_WAIT);
    ON("fault-after-other-wait") fake_happen(FAULT_AFTER_OTHER_WAIT);
    ON("device-assert") fake_assert(*++words);
    ON("domain") puts(nvtxDomainCreateA(*++words) ? "domain" : "none");
    ON("client")((void (*)(const char*))dlsym(dlopen("libclient.so", RTLD_LAZY), "client"))(*++words);
    ON("bad-times") fake_happen(LAUNCH_WITH_BAD_TIMES);
    ON("peer-copy") fake_happen(PEER_COPY);
    ON("copier") pthread_create(&(pthread_t){0}, NULL, copy_for_ever, NULL);
    ON("get-version") fake_happen(GET_VERSION);
    ON("start") fake_happen(PROFILER_START);
    ON("stop") fake_happen(PROFILER_STOP);
    ON("push") nvtxRangePushA(*++words);
    ON("pop") nvtxRangePop();
    ON("ranges") for (long left = NUMBER; left > 0; left--) nvtxRangePushA("one of many"), nvtxRangePop();
    ON("name-stream") nvtxNameCudaStreamA((cudaStream_t)7, *++words);
    ON("say") puts(*++words);
    ON("peak") printf("%ld\n", peak_megabytes());
    ON("sleep") usleep(1000 * NUMBER);
    // For each line that comes, it launches a kernel of that name and answers.
    ON("serve")
    for (char line[64]; fgets(line, sizeof line, stdin); puts("served")) launch(strdup(strtok(line, "\n")), 1);
    ON("signal") raise(NUMBER);
    ON("kill-group") kill(0, SIGKILL);
    ON("abort") abort();
    ON("assert") assert(!self);
    ON("exit") exit(NUMBER);
    ON("_exit") _exit(NUMBER);
    ON("exec") words[0] = (char*)self, execv(self, words);
    ON("execl") execl(self, self, "init", "launch", words[1], "say", "arguments", "say", "intact", NULL);
    ON("failed-exec") execlp("no such program", "", NULL);
    ON("wait") wait_for_children();
    // The child goes on from here, and the parent after the word "parent".
    ON("fork") if (fork() != 0) while (strcmp(*++words, "parent") != 0) {}
    // Every low descriptor becomes the named file.
    ON("reuse-descriptors") {
      int file = open(*++words, O_WRONLY | O_CREAT, 0666);
      for (int number = 3; number < 32; number++) dup2(file, number);
    }
  }
}
