// What cupti.c and graphs.c need of each other.
#pragma once
#include <cupti.h>

// Makes a node if a capture is under way, and returns whether one is.
int capture_launch(const char* kernel);

// Each does nothing that the subscriber has not asked for.
void tell_of_graph(CUpti_CallbackId id, void* node, void* original);
void calling(CUpti_CallbackId id, void (*body)(uint32_t correlation));
// Returns whether that kind of record is enabled.
int emit_if_enabled(const void* record);
uint64_t fake_now(void);
