// The C API's promises, from C. It needs no C library, so it runs both on the host and on bare metal.
#include "qnnscope.h"

#define EXPECT(condition) \
  if (!(condition)) return __LINE__
#define OK(call) EXPECT((call) == QNNSCOPE_STATUS_OK)
#define FAILS(status, call) EXPECT((call) == QNNSCOPE_STATUS_##status)

enum { FLOAT_32 = 0x232, UFIXED_8 = 0x408, OPERATOR = 404, GUARD = 0x5a };

static const QnnscopeFormat FLOATS = {.size = sizeof FLOATS, .data_type = FLOAT_32};
static unsigned char memory[8192], more_memory[2048];
static QnnscopeError error;

static bool says(const char *text) {
  const char *message = error.message;
  while (*text && *text == *message) text++, message++;
  return *text == *message;
}

static QnnscopeFormat fixed(const QnnscopeEncoding *encodings, size_t count, uint64_t run) {
  return (QnnscopeFormat){sizeof(QnnscopeFormat), UFIXED_8, encodings, count, run};
}

static int errors_have_text(void) {
  QnnscopeBinary binary = {.size = sizeof binary};
  FAILS(TRUNCATED, qnnscope_inspect("\0\0\0\2\0", 5, &binary, &error));
  EXPECT(says("cut off: the header at byte 4 runs past the end"));
  FAILS(TRUNCATED, qnnscope_inspect_graphs(NULL, 0, NULL, NULL, NULL, NULL));
  FAILS(INVALID, qnnscope_inspect(NULL, 5, &binary, &error));
  EXPECT(says("a pointer is NULL"));
  EXPECT(*qnnscope_status_text(QNNSCOPE_STATUS_IO) == 'w' && *qnnscope_status_text(-7) == 'u');
  return 0;
}

static int channels_are_quantized_in_chunks(void) {
  const QnnscopeEncoding rows[] = {{1.0f, 0}, {0.5f, -10}}, zero = {0.0f, 0};
  const float values[] = {1.0f, 2.5f, 300.0f, 1.0f, -2.0f, -99.0f};
  unsigned char codes[6];
  float back[2];
  QnnscopeFormat format = fixed(rows, 2, 3);
  OK(qnnscope_quantize(&format, QNNSCOPE_ROUNDING_ONNX, 0, values, codes, 2, NULL));
  OK(qnnscope_quantize(&format, QNNSCOPE_ROUNDING_ONNX, 2, values + 2, codes + 2, 4, NULL));
  EXPECT(codes[0] == 1 && codes[1] == 2 && codes[2] == 255 && codes[3] == 12 && codes[4] == 6 && codes[5] == 0);
  OK(qnnscope_dequantize(&format, 2, codes + 2, back, 2, NULL));
  EXPECT(back[0] == 255.0f && back[1] == 1.0f);

  OK(qnnscope_dequantize(&format, 0, NULL, NULL, 0, NULL));
  FAILS(INVALID, qnnscope_dequantize(&format, 0, codes, back, SIZE_MAX / 2, NULL));
  FAILS(UNSUPPORTED, qnnscope_quantize(&format, 3, 0, values, codes, 1, NULL));
  format = fixed(&zero, 1, 0);
  FAILS(INVALID, qnnscope_dequantize(&format, 0, codes, back, 1, NULL));
  format = fixed(NULL, 0, 0);
  FAILS(INVALID, qnnscope_dequantize(&format, 0, codes, back, 1, &error));
  EXPECT(says("a fixed-point type needs an encoding"));
  return 0;
}

static int structs_of_other_releases_are_understood(void) {
  const float value = 1.5f;
  float back = 0;
  const uint32_t older[] = {8, FLOAT_32};
  OK(qnnscope_dequantize((const QnnscopeFormat *)(const void *)older, 0, &value, &back, 1, NULL));
  EXPECT(back == value);
  const struct { QnnscopeFormat known; uint64_t later; } newer = {{.size = sizeof newer, .data_type = FLOAT_32}, 0};
  OK(qnnscope_dequantize(&newer.known, 0, &value, &back, 1, NULL));
  FAILS(INVALID, qnnscope_dequantize(&(QnnscopeFormat){.data_type = FLOAT_32}, 0, &value, &back, 1, &error));
  EXPECT(says("a struct's `size` is not set to its sizeof"));
  return 0;
}

static void keep_row(void *kept, const QnnscopeRow *row) { *(QnnscopeRow *)kept = *row; }

static QnnscopeStatus feed(QnnscopeSink *sink, const char *label, uint64_t cycles) {
  QnnscopeEvent event = {sizeof event, OPERATOR, label, cycles, QNNSCOPE_UNIT_CYCLES, 1, 0};
  return qnnscope_sink_event(sink, &event, NULL);
}

static int statistics_stay_in_their_memory_at_any_alignment(void) {
  const QnnscopeStatisticsConfig config = {sizeof config, .series = 2, .name_bytes = 9, .bins_per_series = 4, 1};
  const uint64_t cycles[] = {9000, 410, 400, 450};
  size_t size = qnnscope_statistics_size(&config);
  for (unsigned char *start = memory + 1; start <= memory + 16; start++) {
    QnnscopeStatistics *statistics;
    QnnscopeRow row = {0};
    start[-1] = start[size] = GUARD;
    FAILS(NO_ROOM, qnnscope_statistics_init(start, size - 1, &config, &statistics, NULL));
    OK(qnnscope_statistics_init(start, size, &config, &statistics, NULL));
    QnnscopeSink *sink = qnnscope_statistics_sink(statistics);
    for (size_t run = 0; run < 4; run++) {
      OK(feed(sink, "conv1:OpId_23 (cycles)", cycles[run]));
      FAILS(NO_ROOM, feed(sink, "one too many", 1));
      OK(feed(sink, "conv1:OpId_23 (cycles)", cycles[run]));
      OK(qnnscope_sink_end(sink, QNNSCOPE_PHASE_EXECUTE, "main", NULL));
    }
    OK(qnnscope_statistics_rows(statistics, keep_row, &row, NULL));
    EXPECT(row.name.length == 5 && row.graph_name.data[0] == 'm' && row.unit == QNNSCOPE_UNIT_CYCLES);
    EXPECT(row.count == 3 && row.mean == 420 && row.median == 410 && row.max == 450);
    EXPECT(start[-1] == GUARD && start[size] == GUARD);
  }
  return 0;
}

static int a_cut_file_keeps_its_complete_batches(void) {
  static const char csv[] = "Msg Timestamp,Message,Time,Unit of Measurement,Timing Source,Event Level,Event Identifier\n"
                            "0,EXECUTE,70,US,BACKEND,ROOT,QNN (execute) time\n"
                            "0,BACKEND,900,CYCLES,BACKEND,ROOT,Accelerator (execute) time (cycles)\n";
  const QnnscopeStatisticsConfig config = {sizeof config, .series = 8, .name_bytes = 128, .bins_per_series = 2};
  QnnscopeStatistics *statistics;
  QnnscopeRow row = {0};
  OK(qnnscope_statistics_init(memory, sizeof memory, &config, &statistics, NULL));
  QnnscopeSink *sink = qnnscope_statistics_sink(statistics);
  FAILS(TRUNCATED, qnnscope_sink_file(sink, QNNSCOPE_PROFILE_FORMAT_CSV, csv, sizeof csv - 1, NULL));
  OK(qnnscope_sink_end(sink, QNNSCOPE_PHASE_EXECUTE, NULL, NULL));
  OK(qnnscope_statistics_rows(statistics, keep_row, &row, NULL));
  EXPECT(row.count == 1 && row.sum == 70 && row.unit == QNNSCOPE_UNIT_MICROSECONDS);
  FAILS(UNSUPPORTED, qnnscope_sink_file(sink, 3, csv, sizeof csv - 1, NULL));
  FAILS(UNSUPPORTED, qnnscope_sink_end(sink, 99, NULL, NULL));
  FAILS(INVALID, feed(sink, "\xff", 1));
  FAILS(INVALID, feed(NULL, "conv1", 1));
  return 0;
}

static bool write_while_room(void *room, const void *bytes, size_t size) {
  if (!bytes || size > *(size_t *)room) return false;
  *(size_t *)room -= size;
  return true;
}

static int comparisons_merge_and_are_recorded(void) {
  const QnnscopeEncoding encoding = {0.25f, -16};
  const QnnscopeFormat device = fixed(&encoding, 1, 0);
  const float reference[] = {-4.0f, -1.0f, 0.0f, 2.0f};
  const unsigned char codes[] = {2, 12, 17, 23}; // -3.5, -1, 0.25, 1.75
  size_t size = qnnscope_comparison_size(), room = 4096;
  QnnscopeComparison *first, *second;
  double value;
  OK(qnnscope_comparison_init(memory, size, &FLOATS, &device, &first, NULL));
  OK(qnnscope_comparison_init(memory + size, size, &FLOATS, &device, &second, NULL));
  OK(qnnscope_comparison_add(first, reference, codes, 1, NULL));
  OK(qnnscope_comparison_add(second, reference + 1, codes + 1, 3, NULL));
  OK(qnnscope_comparison_merge(first, second, NULL));
  OK(qnnscope_comparison_metric(first, "mse", &value, NULL));
  EXPECT(value == (0.25 + 0.0625 + 0.0625) / 4);
  FAILS(INVALID, qnnscope_comparison_metric(first, "top1", &value, NULL));
  FAILS(INVALID, qnnscope_comparison_merge(first, first, NULL));

  QnnscopeCapture *capture;
  OK(qnnscope_capture_init(more_memory, sizeof more_memory, write_while_room, &room, &capture, NULL));
  FAILS(INVALID, qnnscope_capture_score(capture, "out", (uint32_t[]){3}, 1, first, NULL));
  OK(qnnscope_capture_score(capture, "out", (uint32_t[]){2}, 1, first, NULL));
  OK(qnnscope_capture_finish(capture, NULL));
  FAILS(INVALID, qnnscope_capture_finish(capture, NULL));
  return 0;
}

static int nothing_follows_half_a_record(void) {
  size_t room = 12;
  QnnscopeCapture *capture;
  OK(qnnscope_capture_init(memory, qnnscope_capture_size(), write_while_room, &room, &capture, NULL));
  FAILS(IO, qnnscope_capture_note(capture, "soc", "SM8650", NULL));
  room = 100;
  FAILS(INVALID, feed(qnnscope_capture_sink(capture), "conv1", 1));
  FAILS(INVALID, qnnscope_capture_finish(capture, &error));
  EXPECT(says("the capture has finished or failed") && room == 100);
  return 0;
}

int first_failing_line(void) {
  int (*const tests[])(void) = {
      errors_have_text,
      channels_are_quantized_in_chunks,
      structs_of_other_releases_are_understood,
      statistics_stay_in_their_memory_at_any_alignment,
      a_cut_file_keeps_its_complete_batches,
      comparisons_merge_and_are_recorded,
      nothing_follows_half_a_record,
  };
  int line = 0;
  for (size_t test = 0; !line && test < sizeof tests / sizeof *tests; test++) line = tests[test]();
  return line;
}

#if __STDC_HOSTED__
#include <stdio.h>

int main(void) {
  int line = first_failing_line();
  if (line) fprintf(stderr, "%s:%d: expectation failed\n", __FILE__, line);
  return line != 0;
}
#else
// The least that starts a Cortex-M4 under QEMU. Semihosting ends it, with the failing line as the exit status.
static void leave(uint32_t status) {
  const uint32_t application_exit[] = {0x20026, status};
  __asm__ volatile("movs r0, #0x20\n mov r1, %0\n bkpt 0xab" : : "r"(application_exit) : "r0", "r1", "memory");
}

static void fault(void) { leave(1); }

void reset(void) {
  *(volatile uint32_t *)0xe000ed88 |= 0xf << 20; // Turns the FPU on.
  leave((uint32_t)first_failing_line());
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))0x20010000, reset, fault, fault};
#endif
