// A library of the user's own, for LD_PRELOAD. It changes a call, and sees one that the agent redirects too.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int puts(const char* text) { return printf("preloaded %s\n", text); }

void _exit(int status) {
  ((void (*)(int))dlsym(RTLD_NEXT, "_exit"))(status + 1);
  __builtin_unreachable();
}
