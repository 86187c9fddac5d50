// A real app includes the SDK's headers. So that this builds without them, it declares the little that it uses.
#include "qnn.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef void (*Function)(void);

typedef struct {
  uint32_t backend_id;
  const char *name;
  uint32_t versions[6];
  Function functions[];
} Interface;

enum Slot {
  BACKEND_CREATE = 1,
  BACKEND_FREE = 8,
  CONTEXT_FROM_BINARY = 13,
  CONTEXT_FREE = 14,
  GRAPH_RETRIEVE = 20,
  GRAPH_EXECUTE = 21,
  PROFILE_CREATE = 28,
  PROFILE_FREE = 34,
};

enum { DETAILED_PROFILE = 2, INPUT = 0, OUTPUT = 1, DEFINED = 1, UNDEFINED = 0x7fffffff };

typedef struct {
  uint32_t version, padding, id;
  const char *name;
  uint32_t type, layout, data_type, padding_2, definition, encoding;
  float scale;
  int32_t offset;
  uint64_t other_encodings[3];
  uint32_t rank, *dims, memory_type;
  void *data;
  uint32_t bytes;
  uint64_t dynamic_and_sparse[3];
} Tensor;

_Static_assert(sizeof(Tensor) == 144, "a version 2 tensor of a 64-bit target");

// The function in a slot, given the types of its parameters.
#define FUNCTION(qnn, slot, ...) ((uint64_t(*)(__VA_ARGS__))((const Interface *)(qnn)->interface)->functions[slot])

static void check(uint64_t status, const char *call) {
  if (status & 0xffff) {
    fprintf(stderr, "%s failed with error %u\n", call, (unsigned)(status & 0xffff));
    exit(1);
  }
}

static const Interface *first_provider(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  union {
    void *address;
    uint64_t (*call)(const Interface ***, uint32_t *);
  } get_providers = {library ? dlsym(library, "QnnInterface_getProviders") : NULL};
  if (!get_providers.address) {
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
  }
  const Interface **providers;
  uint32_t count;
  check(get_providers.call(&providers, &count), "getProviders");
  return providers[0];
}

Qnn qnn_load(const char *backend_library, const void *binary, size_t binary_size, const char *graph) {
  Qnn qnn = {.interface = first_provider(backend_library)};
  check(FUNCTION(&qnn, BACKEND_CREATE, void *, void *, void **)(NULL, NULL, &qnn.backend), "backendCreate");
  check(FUNCTION(&qnn, PROFILE_CREATE, void *, uint32_t, void **)(qnn.backend, DETAILED_PROFILE, &qnn.profile),
        "profileCreate");
  check(FUNCTION(&qnn, CONTEXT_FROM_BINARY, void *, void *, void *, const void *, uint64_t, void **, void *)(
            qnn.backend, NULL, NULL, binary, binary_size, &qnn.context, NULL),
        "contextCreateFromBinary");
  check(FUNCTION(&qnn, GRAPH_RETRIEVE, void *, const char *, void **)(qnn.context, graph, &qnn.graph), "graphRetrieve");
  return qnn;
}

static Tensor bind(Port *port, uint32_t type) {
  return (Tensor){.version = 2, .id = port->id, .name = port->name, .type = type, .data_type = port->data_type,
                  .definition = port->scale ? DEFINED : UNDEFINED, .encoding = port->scale ? 0 : UNDEFINED,
                  .scale = port->scale, .offset = port->offset, .rank = port->rank, .dims = port->dims,
                  .data = port->data, .bytes = (uint32_t)port->bytes};
}

void qnn_execute(const Qnn *qnn, Port *input, Port *output) {
  Tensor in = bind(input, INPUT), out = bind(output, OUTPUT);
  check(FUNCTION(qnn, GRAPH_EXECUTE, void *, Tensor *, uint32_t, Tensor *, uint32_t, void *, void *)(
            qnn->graph, &in, 1, &out, 1, qnn->profile, NULL),
        "graphExecute");
}

void qnn_free(const Qnn *qnn) {
  check(FUNCTION(qnn, CONTEXT_FREE, void *, void *)(qnn->context, NULL), "contextFree");
  check(FUNCTION(qnn, PROFILE_FREE, void *)(qnn->profile), "profileFree");
  check(FUNCTION(qnn, BACKEND_FREE, void *)(qnn->backend), "backendFree");
}
