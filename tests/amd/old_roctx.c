/* Stands in for libroctx64, which tells one registered function of each call. */
#include <stdint.h>

static int (*listener)(unsigned domain, unsigned operation, void* data);

static uint64_t tell(unsigned operation, const char* text, uint64_t id) {
  enum { ROCTX_DOMAIN = 6 };
  if (listener) listener(ROCTX_DOMAIN, operation, (uint64_t[]){(uintptr_t)text, id});
  return id;
}

void roctxRegisterTracerCallback(int (*function)(unsigned, unsigned, void*)) { listener = function; }
void roctxMarkA(const char* text) { tell(0, text, 0); }
int roctxRangePushA(const char* text) { return tell(1, text, 0); }
int roctxRangePop(void) { return tell(2, 0, 0); }
void roctxRangeStop(uint64_t id) { tell(4, 0, id); }

uint64_t roctxRangeStartA(const char* text) {
  static uint64_t last_id;
  return tell(3, text, ++last_id);
}
