// What cupti.c tells pc_sampling.c, where that is linked.
#pragma once

#include <cupti.h>

__attribute__((weak)) void load_modules(void (*tell)(CUpti_CallbackId, void* descriptor));
__attribute__((weak)) int is_sampling(void);
__attribute__((weak)) void sample_kernel(const char* name);
