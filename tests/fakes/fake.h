// What puppet.c can make happen on the fake GPU.
#pragma once

enum FakeEvent {
  DRIVER_READY,
  GET_VERSION,
  PROFILER_START,
  PROFILER_STOP,
  LAUNCH,
  LAUNCH_ENDLESS,
  LAUNCH_WITH_BAD_TIMES,
  PEER_COPY,
};

extern void (*fake_listener)(enum FakeEvent);
void fake_happen(enum FakeEvent event);
