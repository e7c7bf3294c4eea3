// Every form of NVTX call, with no GPU: pitfall B15. It prints the levels that push and pop return.
#include <nvtx3/nvToolsExtCudaRt.h>
#include <pthread.h>

#include <cstdio>
#include <nvtx3/nvtx3.hpp>
#include <thread>

struct Library {
  static constexpr const char* name = "library";
};

// It is closed by a static destructor, after the handlers of whoever came later.
static nvtx3::scoped_range whole_program{"static"};

int main() {
  {
    nvtx3::scoped_range range{"C++ default domain"};
  }
  {
    nvtx3::scoped_range_in<Library> range{nvtx3::registered_string_in<Library>{"registered"}};
  }
  {
    nvtx3::scoped_range_in<Library> range{nvtx3::registered_string_in<Library>{L"registered wïde"}};
  }
  nvtxRangePushW(L"wide 測試 \U0001F600");
  nvtxRangePop();
  nvtxRangePushA("not UTF-8 \xff");
  nvtxRangePop();
  nvtxMarkA("mark");
  nvtx3::mark_in<Library>(L"wide mark");
  nvtxMarkA(nullptr);

  // Each domain has its own stack, and two handles of one name are one domain.
  nvtx3::event_attributes crossing{"crossing"};
  printf("%d ", nvtxRangePushA("crossed"));
  printf("%d ", nvtxDomainRangePushEx(nvtxDomainCreateW(L"wide domain"), crossing.get()));
  printf("%d ", nvtxRangePop());
  printf("%d ", nvtxDomainRangePop(nvtxDomainCreateA("wide domain")));

  nvtxRangeId_t task = nvtxRangeStartA("moves between threads");
  std::thread([task] {
    nvtxNameOsThreadA(pthread_self(), "helper");
    nvtxRangeEnd(task);
    printf("%d\n", nvtxRangePop());
    nvtxRangePushA("never popped");
  }).join();

  nvtxNameCudaDeviceW(1, L"second GPU");
  nvtxResourceAttributes_t resource = {NVTX_VERSION, NVTX_RESOURCE_ATTRIB_STRUCT_SIZE,
                                       NVTX_RESOURCE_TYPE_CUDART_DEVICE};
  resource.identifier.ullValue = 2, resource.messageType = NVTX_MESSAGE_TYPE_ASCII,
  resource.message.ascii = "third GPU";
  nvtxDomainResourceDestroy(nvtxDomainResourceCreate(nullptr, &resource));
}
