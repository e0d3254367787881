// libclnn's C interface. docs/library.md is its manual.
//
// Every call returns a status. An object that a call gives has one reference, which the caller
// releases. Objects keep alive what they need, so they may be released in any order. All may be
// shared between threads, except that a topology or a network is used by one thread at a time.
//
// Text and lists come as (buffer, size, needed): `*needed`, if `needed` is not null, gets the size
// of the whole; a null buffer only asks for that; and too small a one gives CLNN_TOO_SMALL. Text
// counts its NUL. A list of names is each name with its NUL, and then one more NUL.
//
// Structures grow at their end, and zero is always the default of a new field. So that a program
// works with later libraries, the calls that take one are inline functions at the end of this file.
// They pass its size to NAME_sized, which is what other languages bind.

#ifndef CLNN_H
#define CLNN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

// Grows by one with each release that adds to this interface.
#define CLNN_API_VERSION 2
// That of the library that is loaded.
int clnn_api_version(void);

typedef enum {
  CLNN_OK = 0,
  CLNN_FAILED = 1,
  CLNN_INVALID_ARGUMENT = 2,  // A null pointer, or a value outside its enumeration.
  CLNN_TOO_SMALL = 3,
  CLNN_OUT_OF_MEMORY = 4,
} clnn_status;

// The cause of this thread's last failure. This call itself never changes it.
clnn_status clnn_last_error(char* text, size_t size, size_t* needed);

// OpenCL's handles point to these, so this header needs none of OpenCL's.
struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;
struct _cl_event;

typedef struct clnn_engine clnn_engine;
typedef struct clnn_binary clnn_binary;
typedef struct clnn_memory clnn_memory;
typedef struct clnn_event clnn_event;
typedef struct clnn_topology clnn_topology;
typedef struct clnn_program clnn_program;
typedef struct clnn_network clnn_network;
typedef struct clnn_model clnn_model;
typedef struct clnn_result clnn_result;

// For any of the objects above. Releasing null does nothing.
clnn_status clnn_retain(void* object);
clnn_status clnn_release(void* object);

typedef enum {
  CLNN_ANY_TYPE = 0,  // Only for a kernel's arguments.
  CLNN_F32 = 1,
  CLNN_F16 = 2,
  CLNN_F64 = 3,
  CLNN_I8 = 4,
  CLNN_U8 = 5,
  CLNN_I16 = 6,
  CLNN_U16 = 7,
  CLNN_I32 = 8,
  CLNN_U32 = 9,
  CLNN_I64 = 10,
  CLNN_U64 = 11,
  CLNN_BOOL = 12,
} clnn_type;

#define CLNN_MAX_RANK 8

typedef struct {
  size_t rank;
  int64_t extents[CLNN_MAX_RANK];
} clnn_shape;

// Engines

typedef struct {
  struct _cl_context* context;
  int device_index;
  int tile;                         // -1 for the whole device.
  struct _cl_command_queue* queue;  // In-order, or null.
  void* va_display;                 // Reported, never given.
} clnn_context_parameters;

typedef enum {
  CLNN_TARGET_UNKNOWN = 0,
  CLNN_TARGET_CPU = 1,
  CLNN_TARGET_MALI = 2,
  CLNN_TARGET_ADRENO = 3,
  CLNN_TARGET_INTEL = 4,
  CLNN_TARGET_AMD = 5,
  CLNN_TARGET_NVIDIA = 6,
} clnn_target;

typedef struct {
  clnn_target target;
  int version_major;  // Of OpenCL.
  int version_minor;
  int compute_units;
  size_t max_group_size;
  size_t default_local_size[3];
  bool fp16;
  bool int64_atomics;
  bool work_group_batch_modifier;  // Arm's.
  int driver_kit_version;          // Arm's DDK release, or -1.
} clnn_device_facts;

// The names, in the order of the indices.
clnn_status clnn_list_devices(char* names, size_t size, size_t* needed);
// `device` is as for the elements; null means "auto".
clnn_status clnn_engine_open(const char* device, clnn_engine** engine);
// The VADisplay must outlive the engine.
clnn_status clnn_engine_open_for_display(void* va_display, const char* device,
                                         clnn_engine** engine);
static inline clnn_status clnn_engine_borrow(const clnn_context_parameters* parameters,
                                             clnn_engine** engine);
static inline clnn_status clnn_engine_get_parameters(clnn_engine* engine,
                                                     clnn_context_parameters* parameters);
clnn_status clnn_engine_get_name(clnn_engine* engine, char* text, size_t size, size_t* needed);
static inline clnn_status clnn_engine_get_facts(clnn_engine* engine, clnn_device_facts* facts);

// The compile context. A binary is known by its name and its options, which are a set: a
// null-terminated array, or null for none.

clnn_status clnn_engine_compile(clnn_engine* engine, const char* name, const char* source,
                                const char* const* options, clnn_binary** binary);
clnn_status clnn_engine_load(clnn_engine* engine, const char* name, const void* bytes, size_t size,
                             const char* const* options, clnn_binary** binary);
clnn_status clnn_engine_add_binary(clnn_engine* engine, const char* name,
                                   const char* const* options, clnn_binary* binary);
// Gives null if there is none.
clnn_status clnn_engine_find_binary(clnn_engine* engine, const char* name,
                                    const char* const* options, clnn_binary** binary);
// Each entry is a name and its options, with spaces between.
clnn_status clnn_engine_list_binaries(clnn_engine* engine, char* names, size_t size,
                                      size_t* needed);
clnn_status clnn_engine_clear_binaries(clnn_engine* engine);
// Writes newly compiled kernels to the disk cache. Call it after a first run.
clnn_status clnn_engine_save_binaries(clnn_engine* engine);

typedef struct {
  clnn_memory* memory;  // If it is null, the argument is one of the numbers.
  bool is_real;
  int32_t integer;
  float real;
} clnn_kernel_value;

clnn_status clnn_binary_serialize(clnn_binary* binary, void* bytes, size_t size, size_t* needed);
clnn_status clnn_binary_get_max_group_size(clnn_binary* binary, const char* kernel, size_t* size);
// Blocks until the kernel has run, in `groups` groups of `group_size`.
clnn_status clnn_binary_run(clnn_binary* binary, const char* kernel,
                            const clnn_kernel_value* arguments, size_t count, size_t groups,
                            size_t group_size);

// Memory

typedef enum {
  CLNN_SHARE_CL_BUFFER = 0,  // `handle` is the cl_mem,
  CLNN_SHARE_CL_IMAGE = 1,   // as it is here.
  CLNN_SHARE_USM = 2,        // `handle` and `bytes`.
  CLNN_SHARE_VA_PLANE = 3,   // `surface` and `plane`.
  CLNN_SHARE_DMA_BUF = 4,    // `descriptor`, and `bytes` or 0.
  CLNN_SHARE_OPAQUE_FD = 5,  // `descriptor` and `bytes`.
  CLNN_SHARE_DIRECT3D = 6,   // Refused.
} clnn_share_kind;

typedef struct {
  clnn_share_kind kind;
  void* handle;
  size_t bytes;
  int descriptor;
  unsigned surface;
  unsigned plane;
  bool writable;
  // If given, it is called once, on any thread: when the engine has finished with the memory, or
  // has refused it.
  void (*release_owner)(void* owner);
  void* owner;
} clnn_shared_handle;

clnn_status clnn_memory_allocate(clnn_engine* engine, size_t bytes, clnn_memory** memory);
clnn_status clnn_memory_allocate_usm(clnn_engine* engine, bool on_device, size_t bytes,
                                     void** pointer, clnn_memory** memory);
static inline clnn_status clnn_memory_share(clnn_engine* engine, const clnn_shared_handle* handle,
                                            clnn_memory** memory);
clnn_status clnn_memory_get_size(clnn_memory* memory, size_t* bytes);
// Null for USM. It is not retained.
clnn_status clnn_memory_get_cl_mem(clnn_memory* memory, struct _cl_mem** object);
// Both block, and do not wait for a network's run.
clnn_status clnn_memory_write(clnn_memory* memory, size_t offset, const void* from, size_t bytes);
clnn_status clnn_memory_read(clnn_memory* memory, size_t offset, void* to, size_t bytes);

// Events

// Must be brief, and must not wait for another event. `error` is null after a success.
typedef void (*clnn_event_handler)(void* data, const char* error);

// Releasing it unset fails it.
clnn_status clnn_event_create_user(clnn_event** event);
clnn_status clnn_event_follow(clnn_engine* engine, struct _cl_event* followed, clnn_event** event);
clnn_status clnn_event_is_user(clnn_event* event, bool* is_user);
// Once, on a user event. An `error` that is not null fails it.
clnn_status clnn_event_set(clnn_event* event, const char* error);
clnn_status clnn_event_is_done(clnn_event* event, bool* is_done);
// Fails if the work failed.
clnn_status clnn_event_wait(clnn_event* event);
// The handler runs exactly once: when the event ends, or right here if it has ended.
clnn_status clnn_event_on_done(clnn_event* event, clnn_event_handler handler, void* data);

typedef struct {
  int64_t start_ns;  // From the start of the first.
  int64_t duration_ns;
} clnn_interval;

// One of each for every launch, once a run with profiling has ended.
clnn_status clnn_event_get_intervals(clnn_event* event, clnn_interval* intervals, size_t count,
                                     size_t* needed);
clnn_status clnn_event_get_interval_names(clnn_event* event, char* names, size_t size,
                                          size_t* needed);

// Topologies. Built in code, a primitive is any supported ONNX operator, and its first result has
// the primitive's name; the others are NAME:1, NAME:2 and so on.

typedef enum {
  CLNN_ATTRIBUTE_INTEGER = 0,
  CLNN_ATTRIBUTE_REAL = 1,
  CLNN_ATTRIBUTE_TEXT = 2,
  CLNN_ATTRIBUTE_INTEGERS = 3,
  CLNN_ATTRIBUTE_REALS = 4,
} clnn_attribute_kind;

typedef struct {
  const char* name;
  clnn_attribute_kind kind;
  int64_t integer;
  float real;
  const char* text;
  const int64_t* integers;
  const float* reals;
  size_t count;  // Of either list.
} clnn_attribute;

typedef struct {
  const char* name;
  const char* type;           // As "Conv", or "domain.Operator".
  const char* const* inputs;  // Null-terminated; "" leaves an optional input out.
  const clnn_attribute* attributes;
  size_t attribute_count;
  size_t extra_results;  // Beyond the first.
} clnn_primitive;

// Sets the output's shape and type, which come as the first input's. Returns false to refuse.
typedef bool (*clnn_shape_rule)(void* data, const clnn_shape* inputs, size_t count,
                                clnn_shape* output, bool* is_integer);

clnn_status clnn_topology_create(int opset, clnn_topology** topology);
clnn_status clnn_topology_read_onnx(const char* path, clnn_topology** topology);
// Each also replaces an input of that name: so a file's dynamic input gets its shape, or a value.
clnn_status clnn_topology_add_input(clnn_topology* topology, const char* name, clnn_type type,
                                    const clnn_shape* shape);
clnn_status clnn_topology_add_constant(clnn_topology* topology, const char* name, clnn_type type,
                                       const clnn_shape* shape, const void* values);
// Its inputs and attributes are checked when the topology is built.
static inline clnn_status clnn_topology_add_primitive(clnn_topology* topology,
                                                      const clnn_primitive* primitive);
clnn_status clnn_topology_add_output(clnn_topology* topology, const char* name, clnn_type type);
// Leaves an operator to a kernel of the application's. `rule` may be null.
clnn_status clnn_topology_declare_operator(clnn_topology* topology, const char* type,
                                           clnn_shape_rule rule, void* data);
clnn_status clnn_topology_get_shape(clnn_topology* topology, const char* name, clnn_shape* shape);

// Programs. Zero is the default of every field in these structures.

typedef enum {
  CLNN_PER_ELEMENT = 0,
  CLNN_PER_PIXEL = 1,
  CLNN_PER_ROW = 2,
  CLNN_PER_SAMPLE = 3
} clnn_scheme;

typedef struct {
  const char* name;
  clnn_type type;
} clnn_tensor_argument;

typedef struct {
  const char* name;
  bool is_integer;
  bool has_default;
  double default_value;
} clnn_attribute_argument;

// As clnn::ApplicationKernel.
typedef struct {
  const char* name;
  const char* source;
  const clnn_tensor_argument* inputs;
  size_t input_count;
  clnn_tensor_argument output;
  const clnn_attribute_argument* attributes;
  size_t attribute_count;
  const char* operation;
  const char* fused;
  int64_t filter_size[2];  // y and x; zeros for any.
  int64_t stride[2];
  int64_t dilation[2];
  clnn_scheme scheme;
  int group_size;
  int priority;  // Above 0 to outrank the engine's kernels.
} clnn_kernel;

typedef enum {
  CLNN_PRECISION_AUTO = 0,
  CLNN_PRECISION_FP32 = 1,
  CLNN_PRECISION_FP16 = 2
} clnn_precision;
typedef enum { CLNN_TUNING_CACHE = 0, CLNN_TUNING_OFF = 1, CLNN_TUNING_TUNE = 2 } clnn_tuning;

typedef struct {
  int batch;  // 0 means 1.
  clnn_precision precision;
  bool no_fusing;
  bool reorder_inputs;
  bool debug;                  // Makes every primitive an output.
  const char* const* outputs;  // Null-terminated; instead of the topology's.
  const char* graph_dump_folder;
  clnn_tuning tuning;
  const char* tuning_cache;
  const clnn_kernel* kernels;
  size_t kernel_count;
} clnn_build_options;

typedef enum {
  CLNN_NAMES_INPUTS = 0,
  CLNN_NAMES_OUTPUTS = 1,
  CLNN_NAMES_EXECUTED = 2,  // The primitives that launch kernels.
  CLNN_NAMES_ALL = 3,       // Those, the inputs, and the primitives that became views.
  CLNN_NAMES_ORIGINAL = 4,  // Before optimisation.
} clnn_names;

typedef enum {
  CLNN_DETAIL_OPERATIONS = 0,  // One for each launch,
  CLNN_DETAIL_KERNELS = 1,     // as are these.
  CLNN_DETAIL_FUSED = 2,       // The primitives whose work it took over.
  CLNN_DETAIL_REJECTIONS = 3,  // Each is a kernel's name, a space, and why it was not chosen.
} clnn_detail;

typedef struct {
  clnn_type type;       // As the topology declares it.
  clnn_shape shape;     // Of one sample.
  clnn_type stored_as;  // The rest describes the port's memory, in elements.
  int64_t strides[CLNN_MAX_RANK];
  int64_t offset;
  int64_t sample_stride;
  size_t shared_bytes;  // What memory of the application's needs for a whole batch.
} clnn_port;

// Blocks while the kernels compile. `options` may be null.
static inline clnn_status clnn_program_build(clnn_engine* engine, clnn_topology* topology,
                                             const clnn_build_options* options,
                                             clnn_program** program);
clnn_status clnn_program_get_engine(clnn_program* program, clnn_engine** engine);
clnn_status clnn_program_get_names(clnn_program* program, clnn_names which, char* names,
                                   size_t size, size_t* needed);
static inline clnn_status clnn_program_get_input(clnn_program* program, const char* name,
                                                 clnn_port* port);
static inline clnn_status clnn_program_get_output(clnn_program* program, const char* name,
                                                  clnn_port* port);
clnn_status clnn_program_describe(clnn_program* program, const char* primitive, clnn_detail detail,
                                  char* names, size_t size, size_t* needed);

// Networks

clnn_status clnn_network_create(clnn_program* program, bool profiling, clnn_network** network);
static inline clnn_status clnn_network_build(clnn_engine* engine, clnn_topology* topology,
                                             const clnn_build_options* options, bool profiling,
                                             clnn_network** network);
clnn_status clnn_network_get_program(clnn_network* network, clnn_program** program);
clnn_status clnn_network_get_engine(clnn_network* network, clnn_engine** engine);
// Copies whole samples, row-major and of the input's declared type.
clnn_status clnn_network_set_input(clnn_network* network, const char* name, const void* values,
                                   size_t bytes);
// Runs use the memory in place. A null output is the network's own again.
clnn_status clnn_network_set_input_memory(clnn_network* network, const char* name,
                                          clnn_memory* memory, int samples);
clnn_status clnn_network_set_output_memory(clnn_network* network, const char* name,
                                           clnn_memory* memory);
// Returns at once. The run starts when its dependencies have ended. `done` may be null.
clnn_status clnn_network_execute(clnn_network* network, clnn_event* const* dependencies,
                                 size_t count, clnn_event** done);
// The event is the latest run's or, before any, the first's. Either pointer may be null.
clnn_status clnn_network_get_output(clnn_network* network, const char* name, clnn_memory** memory,
                                    clnn_event** event);
// Waits for the latest run, and copies its values in the output's declared type.
clnn_status clnn_network_read_output(clnn_network* network, const char* name, void* values,
                                     size_t bytes, size_t* needed);

// Models: a picture in, results out. Any number of threads may use one.

// Each is as the elements' property of the same name. Zero or null is the default.
typedef struct {
  const char* device;
  clnn_precision precision;
  const char* preset;
  const char* const* labels;  // Null-terminated.
  const char* labels_file;
  const char* classes;
  float threshold;
  float iou_threshold;
  int top_k;
  int batch_size;
} clnn_model_options;

typedef enum {
  CLNN_RGB = 0,
  CLNN_BGR = 1,
  CLNN_RGBA = 2,
  CLNN_BGRA = 3,
  CLNN_GREY = 4,
  CLNN_NV12 = 5
} clnn_pixel_format;

// As clnn::Picture: bytes in host memory, with strides of either sign that are 0 for packed pixels.
typedef struct {
  const void* pixels;
  int width;
  int height;
  clnn_pixel_format format;
  ptrdiff_t row_stride;
  ptrdiff_t pixel_stride;
  ptrdiff_t channel_stride;
  const void* chroma;  // NV12's second plane, unless it follows the first.
  int region[4];       // The x, y, width and height of the part to run on; zeros for all.
} clnn_picture;

typedef struct {
  float left, top, right, bottom;
} clnn_box;

typedef struct {
  float center_x, center_y, width, height;
  float angle;  // In radians, clockwise.
} clnn_rotated_box;

typedef struct {
  float x, y, confidence;
} clnn_keypoint;

// Cells that are stretched over `area`, row by row. Both pointers are null if there is no grid.
typedef struct {
  clnn_box area;
  int width;
  int height;
  const uint8_t* classes;  // Of a semantic mask; or 1 on an object.
  const float* values;     // Of a depth map or a matte.
} clnn_grid;

// The pointers in this and the next stay valid while their result lives.
typedef struct {
  clnn_box box;
  const char* label;
  int label_id;  // Or -1.
  float confidence;
  const clnn_keypoint* keypoints;
  size_t keypoint_count;
  clnn_grid mask;
  bool is_rotated;
  clnn_rotated_box rotated_box;
} clnn_object;

// A class, a text, a value or an embedding of the whole picture.
typedef struct {
  const char* name;
  const char* label;
  int label_id;  // Or -1.
  float confidence;
  float value;
  const float* embedding;
  size_t embedding_length;
} clnn_result_attribute;

// Takes an ONNX file or a Hugging Face folder, and blocks while it is built. `options` may be null.
static inline clnn_status clnn_model_open(const char* path, const clnn_model_options* options,
                                          clnn_model** model);
clnn_status clnn_model_get_labels(clnn_model* model, char* names, size_t size, size_t* needed);
// Blocks, and gives one result for each picture.
static inline clnn_status clnn_model_run(clnn_model* model, const clnn_picture* pictures,
                                         size_t count, clnn_result** results);
// Returns at once. Keep the pixels until the result's event has ended, or the result is released.
// Reading or releasing the result waits for that, so a handler of the event must do neither.
static inline clnn_status clnn_model_submit(clnn_model* model, const clnn_picture* picture,
                                            clnn_result** result);
clnn_status clnn_result_get_event(clnn_result* result, clnn_event** event);
// Either pointer may be null.
clnn_status clnn_result_get_counts(clnn_result* result, size_t* objects, size_t* attributes);
static inline clnn_status clnn_result_get_object(clnn_result* result, size_t index,
                                                 clnn_object* object);
static inline clnn_status clnn_result_get_attribute(clnn_result* result, size_t index,
                                                    clnn_result_attribute* attribute);
clnn_status clnn_result_get_grid(clnn_result* result, clnn_grid* grid);

// The calls that take structures.

clnn_status clnn_engine_borrow_sized(const clnn_context_parameters* parameters,
                                     size_t parameters_size, clnn_engine** engine);
static inline clnn_status clnn_engine_borrow(const clnn_context_parameters* parameters,
                                             clnn_engine** engine) {
  return clnn_engine_borrow_sized(parameters, sizeof *parameters, engine);
}

clnn_status clnn_engine_get_parameters_sized(clnn_engine* engine,
                                             clnn_context_parameters* parameters,
                                             size_t parameters_size);
static inline clnn_status clnn_engine_get_parameters(clnn_engine* engine,
                                                     clnn_context_parameters* parameters) {
  return clnn_engine_get_parameters_sized(engine, parameters, sizeof *parameters);
}

clnn_status clnn_engine_get_facts_sized(clnn_engine* engine, clnn_device_facts* facts,
                                        size_t facts_size);
static inline clnn_status clnn_engine_get_facts(clnn_engine* engine, clnn_device_facts* facts) {
  return clnn_engine_get_facts_sized(engine, facts, sizeof *facts);
}

clnn_status clnn_memory_share_sized(clnn_engine* engine, const clnn_shared_handle* handle,
                                    size_t handle_size, clnn_memory** memory);
static inline clnn_status clnn_memory_share(clnn_engine* engine, const clnn_shared_handle* handle,
                                            clnn_memory** memory) {
  return clnn_memory_share_sized(engine, handle, sizeof *handle, memory);
}

clnn_status clnn_topology_add_primitive_sized(clnn_topology* topology,
                                              const clnn_primitive* primitive,
                                              size_t primitive_size);
static inline clnn_status clnn_topology_add_primitive(clnn_topology* topology,
                                                      const clnn_primitive* primitive) {
  return clnn_topology_add_primitive_sized(topology, primitive, sizeof *primitive);
}

clnn_status clnn_program_build_sized(clnn_engine* engine, clnn_topology* topology,
                                     const clnn_build_options* options, size_t options_size,
                                     size_t kernel_size, clnn_program** program);
static inline clnn_status clnn_program_build(clnn_engine* engine, clnn_topology* topology,
                                             const clnn_build_options* options,
                                             clnn_program** program) {
  return clnn_program_build_sized(engine, topology, options, sizeof *options, sizeof(clnn_kernel),
                                  program);
}

clnn_status clnn_program_get_input_sized(clnn_program* program, const char* name, clnn_port* port,
                                         size_t port_size);
static inline clnn_status clnn_program_get_input(clnn_program* program, const char* name,
                                                 clnn_port* port) {
  return clnn_program_get_input_sized(program, name, port, sizeof *port);
}

clnn_status clnn_program_get_output_sized(clnn_program* program, const char* name, clnn_port* port,
                                          size_t port_size);
static inline clnn_status clnn_program_get_output(clnn_program* program, const char* name,
                                                  clnn_port* port) {
  return clnn_program_get_output_sized(program, name, port, sizeof *port);
}

clnn_status clnn_network_build_sized(clnn_engine* engine, clnn_topology* topology,
                                     const clnn_build_options* options, size_t options_size,
                                     size_t kernel_size, bool profiling, clnn_network** network);
static inline clnn_status clnn_network_build(clnn_engine* engine, clnn_topology* topology,
                                             const clnn_build_options* options, bool profiling,
                                             clnn_network** network) {
  return clnn_network_build_sized(engine, topology, options, sizeof *options, sizeof(clnn_kernel),
                                  profiling, network);
}

clnn_status clnn_model_open_sized(const char* path, const clnn_model_options* options,
                                  size_t options_size, clnn_model** model);
static inline clnn_status clnn_model_open(const char* path, const clnn_model_options* options,
                                          clnn_model** model) {
  return clnn_model_open_sized(path, options, sizeof *options, model);
}

clnn_status clnn_model_run_sized(clnn_model* model, const clnn_picture* pictures,
                                 size_t picture_size, size_t count, clnn_result** results);
static inline clnn_status clnn_model_run(clnn_model* model, const clnn_picture* pictures,
                                         size_t count, clnn_result** results) {
  return clnn_model_run_sized(model, pictures, sizeof *pictures, count, results);
}

clnn_status clnn_model_submit_sized(clnn_model* model, const clnn_picture* picture,
                                    size_t picture_size, clnn_result** result);
static inline clnn_status clnn_model_submit(clnn_model* model, const clnn_picture* picture,
                                            clnn_result** result) {
  return clnn_model_submit_sized(model, picture, sizeof *picture, result);
}

clnn_status clnn_result_get_object_sized(clnn_result* result, size_t index, clnn_object* object,
                                         size_t object_size);
static inline clnn_status clnn_result_get_object(clnn_result* result, size_t index,
                                                 clnn_object* object) {
  return clnn_result_get_object_sized(result, index, object, sizeof *object);
}

clnn_status clnn_result_get_attribute_sized(clnn_result* result, size_t index,
                                            clnn_result_attribute* attribute,
                                            size_t attribute_size);
static inline clnn_status clnn_result_get_attribute(clnn_result* result, size_t index,
                                                    clnn_result_attribute* attribute) {
  return clnn_result_get_attribute_sized(result, index, attribute, sizeof *attribute);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
