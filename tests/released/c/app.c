// An app that already calls QNN, and adds qnnscope: it checks its model, hands its profile handle over after each
// inference, scores the output, and leaves a capture.
//
//   app libQnnHtp.so MODEL.bin CAPTURE.qsc BASELINE.log INPUT.raw REFERENCE.raw [INPUT.raw REFERENCE.raw]...
//
// The model has one graph with one input and one output. The .raw files hold float32. BASELINE.log is an earlier
// profile to print beside this one.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "qnn.h"
#include "qnnscope.h"

#define PRINTF_TEXT(text) (int)(text).length, (text).data

enum { FLOAT_32 = 0x232, OPERATOR_EVENT = 404 };

typedef struct {
  void *data;
  size_t size;
} Bytes;

typedef struct {
  char graph[256];
  Port input, output;
} Model;

static QnnscopeError error;

static void die(const char *what, const char *why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(1);
}

static void check(QnnscopeStatus status) {
  if (status != QNNSCOPE_STATUS_OK) die(qnnscope_status_text(status), error.message);
}

// qnnscope takes any memory. Here it comes from one static pool, and lasts as long as the program.
static void *allocate(size_t size) {
  static _Alignas(16) char pool[256 << 20];
  static size_t used;
  if (size > sizeof pool - used) die("the pool", "out of memory");
  void *memory = pool + used;
  used += (size + 15) / 16 * 16;
  return memory;
}

static Bytes read_file(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END)) die(path, "cannot be opened");
  Bytes bytes = {.size = (size_t)ftell(file)};
  bytes.data = allocate(bytes.size);
  rewind(file);
  if (fread(bytes.data, 1, bytes.size, file) != bytes.size || fclose(file)) die(path, "cannot be read");
  return bytes;
}

static size_t elements(const Port *port) {
  size_t count = 1;
  for (size_t axis = 0; axis < port->rank; axis++) count *= port->dims[axis];
  return count;
}

static const float *read_floats(const char *path, const Port *port) {
  Bytes bytes = read_file(path);
  if (bytes.size != elements(port) * sizeof(float)) die(path, "its size does not fit the model");
  return bytes.data;
}

// Inspecting: the model's ports come from its file, without libQnnSystem.

static void on_graph(void *model, const QnnscopeGraph *graph) {
  if (graph->input_count != 1 || graph->output_count != 1) die("the model", "it needs one input and one output");
  snprintf(((Model *)model)->graph, sizeof((Model *)model)->graph, "%.*s", PRINTF_TEXT(graph->name));
}

static void on_tensor(void *model, const QnnscopeTensor *tensor) {
  Port *port = tensor->is_output ? &((Model *)model)->output : &((Model *)model)->input;
  *port = (Port){.id = tensor->id, .data_type = tensor->data_type, .rank = (uint32_t)tensor->rank,
                 .scale = tensor->encoding.scale, .offset = tensor->encoding.offset};
  snprintf(port->name, sizeof port->name, "%.*s", PRINTF_TEXT(tensor->name));
  memcpy(port->dims, tensor->dims, tensor->rank * sizeof *tensor->dims);
  port->bytes = elements(port) * tensor->element_size;
  port->data = allocate(port->bytes);
}

static Model inspect(Bytes file) {
  QnnscopeBinary binary = {.size = sizeof binary};
  check(qnnscope_inspect(file.data, file.size, &binary, &error));
  printf("context %.*s: soc_model=%" PRIu32 " htp_arch=%" PRIu32 "\n", PRINTF_TEXT(binary.build_id), binary.soc_model,
         binary.htp_arch);
  if (binary.graph_count != 1) die("the model", "it needs one graph");
  Model model = {0};
  check(qnnscope_inspect_graphs(file.data, file.size, on_graph, on_tensor, &model, &error));
  return model;
}

// Profiling: statistics and a capture are both sinks of events.

static QnnscopeStatistics *start_statistics(void) {
  QnnscopeStatisticsConfig config = {
      .size = sizeof config, .series = 1024, .name_bytes = 64 * 1024, .bins_per_series = 64, .warmup_runs = 1};
  size_t size = qnnscope_statistics_size(&config);
  QnnscopeStatistics *statistics;
  check(qnnscope_statistics_init(allocate(size), size, &config, &statistics, &error));
  return statistics;
}

static void print_row(void *title, const QnnscopeRow *row) {
  if (row->phase != QNNSCOPE_PHASE_EXECUTE || row->kind != OPERATOR_EVENT) return;
  printf("%s %.*s: count=%" PRIu64 " mean=%.17g median=%.17g\n", (char *)title, PRINTF_TEXT(row->name), row->count,
         row->mean, row->median);
}

static bool write_to_file(void *file, const void *bytes, size_t size) { return fwrite(bytes, 1, size, file) == size; }

static QnnscopeCapture *start_capture(FILE *file) {
  size_t size = qnnscope_capture_size();
  QnnscopeCapture *capture;
  check(qnnscope_capture_init(allocate(size), size, write_to_file, file, &capture, &error));
#ifdef __x86_64__
  check(qnnscope_capture_note(capture, "source", "emulator", &error)); // Its cycles say nothing about a phone.
#else
  check(qnnscope_capture_note(capture, "source", "device", &error));
#endif
  return capture;
}

static uint64_t microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

// All that an app adds after graphExecute.
static void hand_over(QnnscopeSink *sink, const Qnn *qnn, const char *graph, uint64_t latency) {
  QnnscopeEvent call = {.size = sizeof call, .label = "Inference time", .value = latency,
                        .unit = QNNSCOPE_UNIT_MICROSECONDS, .is_callers = true};
  check(qnnscope_sink_event(sink, &call, &error));
  check(qnnscope_sink_qnn_profile(sink, qnn->interface, qnn->profile, &error));
  check(qnnscope_sink_end(sink, QNNSCOPE_PHASE_EXECUTE, graph, &error));
}

// Quantizing and comparing.

static QnnscopeFormat format_of(const Port *port, QnnscopeEncoding *encoding) {
  *encoding = (QnnscopeEncoding){port->scale, port->offset};
  return (QnnscopeFormat){.size = sizeof(QnnscopeFormat), .data_type = port->data_type, .encodings = encoding,
                          .encoding_count = port->scale != 0};
}

static void fill_input(Port *input, const float *values) {
  QnnscopeEncoding encoding;
  QnnscopeFormat format = format_of(input, &encoding);
  check(qnnscope_quantize(&format, QNNSCOPE_ROUNDING_ONNX, 0, values, input->data, elements(input), &error));
}

static void print_first_value(const Port *output) {
  QnnscopeEncoding encoding;
  QnnscopeFormat format = format_of(output, &encoding);
  float value;
  check(qnnscope_dequantize(&format, 0, output->data, &value, 1, &error));
  printf("output %s: first=%.9g\n", output->name, value);
}

static QnnscopeComparison *start_comparison(const Port *output) {
  QnnscopeEncoding encoding;
  QnnscopeFormat reference = {.size = sizeof reference, .data_type = FLOAT_32}, device = format_of(output, &encoding);
  size_t size = qnnscope_comparison_size();
  QnnscopeComparison *comparison;
  check(qnnscope_comparison_init(allocate(size), size, &reference, &device, &comparison, &error));
  return comparison;
}

static void print_score(const char *title, const char *name, const QnnscopeComparison *comparison) {
  double sqnr_db, max_abs;
  check(qnnscope_comparison_metric(comparison, "sqnr_db", &sqnr_db, &error));
  check(qnnscope_comparison_metric(comparison, "max_abs", &max_abs, &error));
  printf("%s %s: sqnr_db=%.17g max_abs=%.17g\n", title, name, sqnr_db, max_abs);
}

static void score_sample(const Port *output, const float *reference, QnnscopeComparison *total) {
  QnnscopeComparison *sample = start_comparison(output);
  check(qnnscope_comparison_add(sample, reference, output->data, elements(output), &error));
  print_score("sample", output->name, sample);
  check(qnnscope_comparison_merge(total, sample, &error));
}

int main(int count, char **arguments) {
  if (count < 7 || count % 2 == 0) die("usage", "app BACKEND MODEL CAPTURE BASELINE (INPUT REFERENCE)...");
  printf("qnnscope %s\n", qnnscope_version());
  Bytes binary = read_file(arguments[2]), stored = read_file(arguments[4]);
  Model model = inspect(binary);
  FILE *file = fopen(arguments[3], "wb");
  if (!file) die(arguments[3], "cannot be created");
  QnnscopeCapture *capture = start_capture(file);
  QnnscopeStatistics *statistics = start_statistics(), *baseline = start_statistics();
  QnnscopeComparison *total = start_comparison(&model.output);

  Qnn qnn = qnn_load(arguments[1], binary.data, binary.size, model.graph);
  for (int at = 5; at < count; at += 2) {
    fill_input(&model.input, read_floats(arguments[at], &model.input));
    uint64_t start = microseconds();
    qnn_execute(&qnn, &model.input, &model.output);
    uint64_t latency = microseconds() - start;
    hand_over(qnnscope_statistics_sink(statistics), &qnn, model.graph, latency);
    hand_over(qnnscope_capture_sink(capture), &qnn, model.graph, latency);
    print_first_value(&model.output);
    score_sample(&model.output, read_floats(arguments[at + 1], &model.output), total);
  }
  qnn_free(&qnn);

  check(qnnscope_sink_file(qnnscope_statistics_sink(baseline), QNNSCOPE_PROFILE_FORMAT_LOG, stored.data, stored.size,
                           &error));
  check(qnnscope_statistics_rows(baseline, print_row, "baseline", &error));
  check(qnnscope_statistics_rows(statistics, print_row, "operator", &error));
  print_score("score", model.output.name, total);

  check(qnnscope_capture_score(capture, model.output.name, model.output.dims, model.output.rank, total, &error));
  check(qnnscope_capture_finish(capture, &error));
  if (fclose(file)) die(arguments[3], "cannot be written");
  return 0;
}
