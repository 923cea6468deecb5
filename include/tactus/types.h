/* The types that every other header uses, and the terms that their comments use.
 *
 * [real-time safe]      No allocation, lock, system call, page fault or recursion, and at most
 *                       32 KiB of stack, from the first call.
 * [not real-time safe]  Keep it out of the callback.
 *
 * There is no global state. An object may be used from any thread, by one at a time; functions
 * that take it as const may run at once. */
#ifndef TACTUS_TYPES_H
#define TACTUS_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TAC_VERSION_MAJOR 1
#define TAC_VERSION_MINOR 1
#define TAC_VERSION_PATCH 0

#if defined(_WIN32) && defined(TAC_BUILDING_DLL)
#define TAC_API __declspec(dllexport)
#elif defined(TAC_STATIC) || defined(_WIN32) || !defined(__GNUC__)
#define TAC_API
#else
#define TAC_API __attribute__((visibility("default")))
#endif

/* Marks what is real-time safe, for clang's -Wfunction-effects and RealtimeSanitizer. */
#if defined(__has_attribute)
#if __has_attribute(nonblocking)
#define TAC_RT __attribute__((nonblocking))
#endif
#endif
#ifndef TAC_RT
#define TAC_RT
#endif

#ifdef __cplusplus
#define TAC_BEGIN_C extern "C" {
#define TAC_END_C }
#else
#define TAC_BEGIN_C
#define TAC_END_C
#endif

TAC_BEGIN_C

typedef enum tac_status {
    TAC_OK = 0,
    TAC_ERR_ARGUMENT,    /* A null pointer, a wrong count or an option out of range. */
    TAC_ERR_TYPE,        /* An element type that does not fit. */
    TAC_ERR_SHAPE,       /* A rank or size that does not fit, or is past its bound. */
    TAC_ERR_OVERLAP,     /* An output overlaps another argument in a way that would corrupt it. */
    TAC_ERR_INDEX,       /* A gather or scatter index was out of range. */
    TAC_ERR_NOT_FINITE,  /* A step gave NaN or infinity. */
    TAC_ERR_MEMORY,      /* An allocation failed. */
    TAC_ERR_LIMIT,       /* Past one of the limits in docs/limits.md. */
    TAC_ERR_UNSUPPORTED, /* Valid, but not something that tactus can do. */
    TAC_ERR_FORMAT,      /* A damaged file, or not the kind expected. */
    TAC_ERR_SYSTEM       /* The system refused: a missing file, a full disk. */
} tac_status;

/* Every function that takes a `tac_error *` also takes NULL. */
typedef struct tac_error {
    tac_status status;
    char message[1020];
} tac_error;

/* TAC_BOOL is one byte: zero is false, anything else true. TAC_F16 is IEEE 754 binary16.
 * TAC_F64 is for the few steps that need its precision: its kernels are plain loops. */
typedef enum tac_dtype {
    TAC_F32 = 1,
    TAC_F16,
    TAC_BOOL,
    TAC_I8,
    TAC_U8,
    TAC_I16,
    TAC_U16,
    TAC_I32,
    TAC_U32,
    TAC_I64,
    TAC_U64,
    TAC_F64
} tac_dtype;

/* A size or position: a plain integer, or a handle to a flexible one (see graph.h).
 * Handles lie below -2^60, so only the tac_dim_ functions may do arithmetic on them. */
typedef int64_t tac_dim;

/* Any size, once tac_reserve has made room for it. */
#define TAC_ANY ((tac_dim) - 1)
/* Any size from 0 to n, changing freely from call to call. */
#define TAC_UPTO(n) (-((tac_dim)1 << 61) - (tac_dim)(n))

#define TAC_MAX_RANK 8

typedef struct tac_shape {
    int32_t rank;
    tac_dim dims[TAC_MAX_RANK];
} tac_shape;

/* A list of axes. A negative one counts from the back. */
typedef tac_shape tac_axes;

/* The caller's memory. It owns nothing, and `data` needs only its element's alignment. */
typedef struct tac_tensor {
    void *data;
    tac_dtype dtype;
    int32_t has_strides; /* If 0, the elements are packed in row-major order. */
    tac_shape shape;
    int64_t strides[TAC_MAX_RANK]; /* In elements; negative ones are allowed. */
} tac_tensor;

/* `allocate` returns memory aligned as malloc's, or NULL. All zero means malloc and free. */
typedef struct tac_allocator {
    void *(*allocate)(void *user, size_t bytes);
    void (*release)(void *user, void *memory);
    void *user;
} tac_allocator;

typedef enum tac_log_level { TAC_LOG_INFO, TAC_LOG_WARNING, TAC_LOG_ERROR } tac_log_level;

/* Never called from a real-time-safe function. `message` lasts for the call. */
typedef struct tac_logger {
    void (*log)(void *user, tac_log_level level, const char *message);
    void *user;
} tac_logger;

/* The version of the library linked, such as "1.1.0". [real-time safe] */
TAC_API const char *tac_version(void) TAC_RT;

/* A few words for a status, and a type's name, such as "f32". [real-time safe] */
TAC_API const char *tac_status_text(tac_status status) TAC_RT;
TAC_API const char *tac_dtype_name(tac_dtype dtype) TAC_RT;

/* Bytes in one element, or 0 if `dtype` is no type. [real-time safe] */
TAC_API size_t tac_dtype_size(tac_dtype dtype) TAC_RT;

/* To and from the bits of an f16, rounding to nearest even. [real-time safe] */
TAC_API uint16_t tac_f16_from_f32(float value) TAC_RT;
TAC_API float tac_f32_from_f16(uint16_t bits) TAC_RT;

/* Describes packed, row-major memory. Only an output is ever written. [real-time safe] */
static inline tac_tensor tac_tensor_wrap(const void *data, tac_dtype dtype, tac_shape shape) TAC_RT
{
    union {
        const void *given;
        void *kept;
    } pointer = {data};
    tac_tensor tensor = {pointer.kept, dtype, 0, shape, {0}};
    return tensor;
}

/* The same with a stride, in elements, for each axis: TAC_SHAPE(row_stride, 3, 1).
 * [real-time safe] */
static inline tac_tensor tac_tensor_wrap_strided(const void *data, tac_dtype dtype, tac_shape shape,
                                                 tac_shape strides) TAC_RT
{
    tac_tensor tensor = tac_tensor_wrap(data, dtype, shape);
    tensor.has_strides = 1;
    for (int axis = 0; axis < TAC_MAX_RANK; axis++)
        tensor.strides[axis] = strides.dims[axis];
    return tensor;
}

TAC_END_C

/* TAC_SHAPE(2, 3) is a shape and TAC_SCALAR the shape of rank 0.
 *
 * An options struct begins with its own size, so that later releases can add fields. Zero is every
 * field's default, and NULL stands for all the defaults. Make one with
 *     tac_conv_options options = TAC_INIT(tac_conv_options);
 * or, in C, pass TAC_OPTIONS(tac_conv_options, .groups = 2). */
#ifdef __cplusplus
extern "C++" {
template <typename... Dims> constexpr tac_shape tac_make_shape_(Dims... dims)
{
    return tac_shape{static_cast<int32_t>(sizeof...(dims)), {static_cast<tac_dim>(dims)...}};
}
template <typename Options> inline Options tac_make_options_()
{
    Options options{};
    options.size = sizeof options;
    return options;
}
}
#define TAC_SHAPE(...) tac_make_shape_(__VA_ARGS__)
#define TAC_SCALAR (tac_shape{0, {0}})
#define TAC_ALL_AXES (tac_axes{-1, {0}})
#define TAC_INIT(type) tac_make_options_<type>()
#else
#define TAC_SHAPE(...)                                                                             \
    ((tac_shape){(int32_t)(sizeof((tac_dim[]){__VA_ARGS__}) / sizeof(tac_dim)), {__VA_ARGS__}})
#define TAC_SCALAR ((tac_shape){0, {0}})
#define TAC_ALL_AXES ((tac_axes){-1, {0}})
#define TAC_INIT(type) {.size = sizeof(type)}
#define TAC_OPTIONS(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})
#endif
#define TAC_AXES(...) TAC_SHAPE(__VA_ARGS__)

#endif
