// qnnscope's C API. Generated from core/ffi/src: edit that, then run
// `UPDATE_HEADER=1 cargo test -p qnnscope-ffi`.
//
// - A call that can fail returns a status. Its last argument, if not NULL, is then filled with the reason.
// - State lives in the caller's memory. Ask its size at run time, and give that much, at any alignment, to its
//   `_init`. The memory must stay in place while the state is in use, and there is nothing to free.
// - A struct that starts with `size` may gain fields in a later release. Zero it, and set `size` to its `sizeof`.
// - A pointer may be NULL where its length is 0. Strings that go in end with NUL and are UTF-8.
// - There is no global state. One thread at a time may use each piece of state.
// - Nothing unwinds out of a call. A callback must return, and must not use the state that is calling it.

#ifndef QNNSCOPE_H
#define QNNSCOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a call ended. A later release may add codes.
enum QnnscopeStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  QNNSCOPE_STATUS_OK = 0,
  // An argument makes no sense, such as a NULL pointer or a scale of zero.
  QNNSCOPE_STATUS_INVALID = 1,
  // The input is cut off.
  QNNSCOPE_STATUS_TRUNCATED = 2,
  // The input breaks its format's rules.
  QNNSCOPE_STATUS_MALFORMED = 3,
  // A version or code that this release does not know.
  QNNSCOPE_STATUS_UNSUPPORTED = 4,
  // The input passes one of the stated limits.
  QNNSCOPE_STATUS_TOO_LARGE = 5,
  // The caller's memory is too small.
  QNNSCOPE_STATUS_NO_ROOM = 6,
  // The caller's write function failed.
  QNNSCOPE_STATUS_IO = 7,
  // A call into QNN failed.
  QNNSCOPE_STATUS_QNN = 8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum QnnscopeStatus QnnscopeStatus;
#else
typedef int32_t QnnscopeStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The stage of a model's life that a batch describes.
enum QnnscopePhase
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  QNNSCOPE_PHASE_EXECUTE = 0,
  QNNSCOPE_PHASE_LOAD = 1,
  QNNSCOPE_PHASE_FINALIZE = 2,
  QNNSCOPE_PHASE_COMPOSE = 3,
  QNNSCOPE_PHASE_INIT = 4,
  QNNSCOPE_PHASE_DEINIT = 5,
  QNNSCOPE_PHASE_OTHER = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum QnnscopePhase QnnscopePhase;
#else
typedef uint32_t QnnscopePhase;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The unit of an event's value. Up to `COUNT`, these are the codes of `QnnProfile_EventUnit_t`.
enum QnnscopeUnit
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  QNNSCOPE_UNIT_OTHER = 0,
  QNNSCOPE_UNIT_MICROSECONDS = 1,
  QNNSCOPE_UNIT_BYTES = 2,
  QNNSCOPE_UNIT_CYCLES = 3,
  QNNSCOPE_UNIT_COUNT = 4,
  QNNSCOPE_UNIT_NANOSECONDS = 65536,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum QnnscopeUnit QnnscopeUnit;
#else
typedef uint32_t QnnscopeUnit;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The order of operations from a value to its code. All round half to even.
enum QnnscopeRounding
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // As ONNX's `QuantizeLinear`.
  QNNSCOPE_ROUNDING_ONNX = 0,
  // As PyTorch's `quantize_per_tensor`.
  QNNSCOPE_ROUNDING_TORCH = 1,
  // As ExecuTorch's QNN backend stores constants.
  QNNSCOPE_ROUNDING_EXECUTORCH = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum QnnscopeRounding QnnscopeRounding;
#else
typedef uint32_t QnnscopeRounding;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The kinds of stored profile.
enum QnnscopeProfileFormat
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The binary log of `qnn-net-run` and ONNX Runtime.
  QNNSCOPE_PROFILE_FORMAT_LOG = 0,
  // The CSV of `qnn-profile-viewer` and ONNX Runtime, in UTF-8.
  QNNSCOPE_PROFILE_FORMAT_CSV = 1,
  // ExecuTorch's ETDump.
  QNNSCOPE_PROFILE_FORMAT_ETDUMP = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum QnnscopeProfileFormat QnnscopeProfileFormat;
#else
typedef uint32_t QnnscopeProfileFormat;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A capture that is being written.
typedef struct QnnscopeCapture QnnscopeCapture;

// The running comparison of one tensor with its reference.
typedef struct QnnscopeComparison QnnscopeComparison;

// Where events go: statistics or a capture. A batch is one inference or one load, and counts once it is ended.
typedef struct QnnscopeSink QnnscopeSink;

// The figures of each root event and operator, over any number of runs.
typedef struct QnnscopeStatistics QnnscopeStatistics;

// Takes all `size` bytes, and returns true, or fails and returns false.
typedef bool (*QnnscopeWrite)(void *user, const void *bytes, size_t size);

// Why a call failed. A call that succeeds leaves it untouched.
typedef struct QnnscopeError {
  // What went wrong and where. It ends with NUL.
  char message[192];
} QnnscopeError;

// `real = (stored + offset) * scale`, laid out as `Qnn_ScaleOffset_t`. The offset is **minus** the zero point of
// ONNX and PyTorch.
typedef struct QnnscopeEncoding {
  float scale;
  int32_t offset;
} QnnscopeEncoding;

// How a tensor's elements are stored.
typedef struct QnnscopeFormat {
  uint32_t size;
  // A `Qnn_DataType_t`, such as 0x408 for `UFIXED_POINT_8`. Types of under 8 bits take a byte an element.
  uint32_t data_type;
  // None for floats and plain integers, one for the whole tensor, or one for each channel or block.
  const struct QnnscopeEncoding *encodings;
  size_t encoding_count;
  // With several encodings, each covers this many elements in a row, and after the last comes the first again.
  // For channels, that is the product of the dimensions after their axis.
  uint64_t run;
} QnnscopeFormat;

// UTF-8 that need **not** end with NUL. Print it with `printf("%.*s", (int)text.length, text.data)`.
typedef struct QnnscopeText {
  const char *data;
  size_t length;
} QnnscopeText;

// What a context binary was compiled for.
typedef struct QnnscopeBinary {
  uint32_t size;
  // 6 is the HTP.
  uint32_t backend_id;
  // QNN's id of the target chip, or 0 where the file names none.
  uint32_t soc_model;
  // The Hexagon architecture (75 is v75), or 0 before SDK 2.28.
  uint32_t htp_arch;
  // The SDK build that compiled it. It points into the file.
  struct QnnscopeText build_id;
  size_t graph_count;
  // Bytes after the compiled graph. The runtime refuses a file that has any.
  size_t trailing_bytes;
} QnnscopeBinary;

// One graph of a context binary. A later release may add fields at the end.
typedef struct QnnscopeGraph {
  // It points into the file.
  struct QnnscopeText name;
  size_t input_count;
  size_t output_count;
  // The VTCM that the chip must grant, or 0 before SDK 2.28.
  uint64_t vtcm_bytes;
  // DRAM for activations that do not fit in VTCM.
  uint64_t spill_fill_bytes;
} QnnscopeGraph;

// An input or an output of a graph. A later release may add fields at the end.
typedef struct QnnscopeTensor {
  // It points into the file.
  struct QnnscopeText name;
  // The id by which the runtime knows it.
  uint32_t id;
  // A `Qnn_DataType_t`.
  uint32_t data_type;
  // Bytes in one element, or 0 for a type that this release does not know.
  size_t element_size;
  // Outermost first, and at most 16. They last only as long as the callback.
  const uint32_t *dims;
  size_t rank;
  // Its scale is 0 unless the tensor is fixed-point with one scale.
  struct QnnscopeEncoding encoding;
  bool is_output;
} QnnscopeTensor;

// One measurement, as `QnnProfile_getEventData` gives it.
typedef struct QnnscopeEvent {
  uint32_t size;
  // A `QnnProfile_EventType_t`: 404 for an operator, or 0 for a measurement of your own.
  uint32_t kind;
  // Such as `conv1:OpId_23 (cycles)`.
  const char *label;
  uint64_t value;
  // A `QnnscopeUnit`.
  uint32_t unit;
  // 0 at the root. An event belongs to the nearest shallower one before it.
  uint8_t depth;
  // Not 0 where this is your own timing of the whole call.
  uint8_t is_callers;
} QnnscopeEvent;

// What statistics have room for.
typedef struct QnnscopeStatisticsConfig {
  uint32_t size;
  // One for each operator of each graph, and about 16 more for each graph and stage.
  uint32_t series;
  // The text of all their names.
  uint32_t name_bytes;
  // At least 2. Percentiles are exact up to this many runs, and after that come with a bound on their error.
  uint32_t bins_per_series;
  // The first inferences of each graph to leave out of the figures.
  uint32_t warmup_runs;
} QnnscopeStatisticsConfig;

// The figures of one root event or operator. A later release may add fields at the end.
typedef struct QnnscopeRow {
  // An operator's name, or a root event's label. It points into the statistics' memory.
  struct QnnscopeText name;
  struct QnnscopeText graph_name;
  // Tells graphs apart, as their names may not.
  uint32_t graph;
  QnnscopePhase phase;
  // A `QnnProfile_EventType_t`: 404 for an operator.
  uint32_t kind;
  QnnscopeUnit unit;
  // The runs after the warm-up, which the figures cover.
  uint64_t count;
  double sum;
  double min;
  double max;
  double mean;
  // The sample standard deviation.
  double stddev;
  double median;
  double p90;
  double p99;
  // The most by which a percentile can be off; 0 where they are exact.
  double percentile_error;
} QnnscopeRow;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as `0.1.0`.
const char *qnnscope_version(void);

// The memory that a capture needs.
size_t qnnscope_capture_size(void);

// Starts a capture. Nothing is buffered: `write` gets a few bytes at a time, so give it a buffered stream.
QnnscopeStatus qnnscope_capture_init(void *memory,
                                     size_t memory_size,
                                     QnnscopeWrite write,
                                     void *user,
                                     struct QnnscopeCapture **capture,
                                     struct QnnscopeError *error);

// The sink that writes to this capture. When it fails, the capture stops, and keeps its complete batches.
struct QnnscopeSink *qnnscope_capture_sink(struct QnnscopeCapture *capture);

// Records a fact. Readers act on the keys `source` (`device` or `emulator`), `device`, `soc`, `runtime` and `warmup`.
QnnscopeStatus qnnscope_capture_note(struct QnnscopeCapture *capture,
                                     const char *key,
                                     const char *value,
                                     struct QnnscopeError *error);

// Records how a tensor compares with its reference. `dims` is the shape of one sample.
QnnscopeStatus qnnscope_capture_score(struct QnnscopeCapture *capture,
                                      const char *name,
                                      const uint32_t *dims,
                                      size_t rank,
                                      const struct QnnscopeComparison *comparison,
                                      struct QnnscopeError *error);

// Marks the capture as complete. Without this, readers report it as partial.
QnnscopeStatus qnnscope_capture_finish(struct QnnscopeCapture *capture, struct QnnscopeError *error);

// The memory that a comparison needs.
size_t qnnscope_comparison_size(void);

// Starts a comparison. The formats are copied. Each has at most one encoding: dequantize other tensors first.
QnnscopeStatus qnnscope_comparison_init(void *memory,
                                        size_t memory_size,
                                        const struct QnnscopeFormat *reference,
                                        const struct QnnscopeFormat *device,
                                        struct QnnscopeComparison **comparison,
                                        struct QnnscopeError *error);

// Takes in `count` elements of each side, which must have one layout. Chunks may have any size and alignment.
QnnscopeStatus qnnscope_comparison_add(struct QnnscopeComparison *comparison,
                                       const void *reference,
                                       const void *device,
                                       size_t count,
                                       struct QnnscopeError *error);

// Takes in another comparison of the same tensor, such as another thread's.
QnnscopeStatus qnnscope_comparison_merge(struct QnnscopeComparison *comparison,
                                         const struct QnnscopeComparison *other,
                                         struct QnnscopeError *error);

// Scores all that has been added. `name` is `sqnr_db`, `cosine`, `mse`, `mae`, `max_abs`, `non_finite`, `psnr_db`,
// `psnr_range_db`, `psnr_signed_db`, `relative_mse`, `l1`, `l2` or `relative_l2`.
QnnscopeStatus qnnscope_comparison_metric(const struct QnnscopeComparison *comparison,
                                          const char *name,
                                          double *value,
                                          struct QnnscopeError *error);

// A few words for a status. The text is static.
const char *qnnscope_status_text(int32_t status);

// Reads a context binary's metadata. The compiled graph is never touched, so `file` may be a map of a huge file.
QnnscopeStatus qnnscope_inspect(const void *file,
                                size_t file_size,
                                struct QnnscopeBinary *binary,
                                struct QnnscopeError *error);

// Visits each graph of a context binary, then that graph's inputs and outputs in the order that the runtime binds
// them. Either callback may be NULL. None is called for a damaged file.
QnnscopeStatus qnnscope_inspect_graphs(const void *file,
                                       size_t file_size,
                                       void (*on_graph)(void *user, const struct QnnscopeGraph *graph),
                                       void (*on_tensor)(void *user, const struct QnnscopeTensor *tensor),
                                       void *user,
                                       struct QnnscopeError *error);

// Stores `count` values as elements of `format`. Integers saturate, and NaN becomes the lowest code.
//
// `rounding` is a `QnnscopeRounding`. `first` is the chunk's place in its tensor, which matters only with several
// encodings. The two arrays must not overlap.
QnnscopeStatus qnnscope_quantize(const struct QnnscopeFormat *format,
                                 uint32_t rounding,
                                 uint64_t first,
                                 const float *values,
                                 void *elements,
                                 size_t count,
                                 struct QnnscopeError *error);

// Writes the real values of `count` elements of `format`. `first` is as for `qnnscope_quantize`, and the two arrays
// must not overlap.
QnnscopeStatus qnnscope_dequantize(const struct QnnscopeFormat *format,
                                   uint64_t first,
                                   const void *elements,
                                   float *values,
                                   size_t count,
                                   struct QnnscopeError *error);

// Adds one event to the open batch.
QnnscopeStatus qnnscope_sink_event(struct QnnscopeSink *sink,
                                   const struct QnnscopeEvent *event,
                                   struct QnnscopeError *error);

#if defined(QNNSCOPE_WITH_QNN)
// Adds the events of your last profiled QNN call to the open batch.
//
// `qnn_interface` is the `const QnnInterface_t *` that `QnnInterface_getProviders` listed, of SDK 2.28 or later.
// `profile` is your `Qnn_ProfileHandle_t`, which stays yours. No other thread may use it during this call.
QnnscopeStatus qnnscope_sink_qnn_profile(struct QnnscopeSink *sink,
                                         const void *qnn_interface,
                                         void *profile,
                                         struct QnnscopeError *error);
#endif

// Ends the open batch. `phase` is a `QnnscopePhase`, and `graph` is the graph's name or NULL.
QnnscopeStatus qnnscope_sink_end(struct QnnscopeSink *sink,
                                 uint32_t phase,
                                 const char *graph,
                                 struct QnnscopeError *error);

// Adds every batch of a stored profile. `format` is a `QnnscopeProfileFormat`.
//
// A file that is cut off gives `QNNSCOPE_STATUS_TRUNCATED`, after its complete batches have been added.
QnnscopeStatus qnnscope_sink_file(struct QnnscopeSink *sink,
                                  uint32_t format,
                                  const void *file,
                                  size_t file_size,
                                  struct QnnscopeError *error);

// The memory that such statistics need, or 0 for a config that cannot be read.
size_t qnnscope_statistics_size(const struct QnnscopeStatisticsConfig *config);

// Starts statistics. Doing so again in the same memory starts them afresh.
QnnscopeStatus qnnscope_statistics_init(void *memory,
                                        size_t memory_size,
                                        const struct QnnscopeStatisticsConfig *config,
                                        struct QnnscopeStatistics **statistics,
                                        struct QnnscopeError *error);

// The sink that feeds these statistics. When it fails, as for lack of room, the open batch is dropped.
struct QnnscopeSink *qnnscope_statistics_sink(struct QnnscopeStatistics *statistics);

// Visits every row, graph by graph, in the order of their events. More events may follow afterwards.
QnnscopeStatus qnnscope_statistics_rows(struct QnnscopeStatistics *statistics,
                                        void (*on_row)(void *user, const struct QnnscopeRow *row),
                                        void *user,
                                        struct QnnscopeError *error);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* QNNSCOPE_H */
