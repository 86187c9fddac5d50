// Stands for the QNN code that an app already has. It has nothing to do with qnnscope, and exits on any failure.
#ifndef EXAMPLE_QNN_H
#define EXAMPLE_QNN_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  const void *interface; // const QnnInterface_t *
  void *backend, *context, *graph;
  void *profile; // Qnn_ProfileHandle_t
} Qnn;

// A graph's input or output, with the memory that holds it.
typedef struct {
  char name[256];
  uint32_t id, data_type, rank, dims[16];
  float scale;
  int32_t offset;
  void *data;
  size_t bytes;
} Port;

Qnn qnn_load(const char *backend_library, const void *binary, size_t binary_size, const char *graph);
void qnn_execute(const Qnn *qnn, Port *input, Port *output);
void qnn_free(const Qnn *qnn);

#endif
