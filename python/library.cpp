// tactus._library: a model file compiled into a context, and calls of it on arrays.
#include <tactus/io.h>
#include <tactus/tactus.h>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>

namespace nb = nanobind;
using namespace nb::literals;

namespace
{

using Array = nb::ndarray<nb::ro, nb::device::cpu>;
using Code = nb::dlpack::dtype_code;

struct Type {
    tac_dtype dtype;
    Code code;
    const char *numpy_name;

    nb::dlpack::dtype dlpack() const
    {
        return {uint8_t(code), uint8_t(8 * tac_dtype_size(dtype)), 1};
    }
};

constexpr Type types[] = {
    {TAC_F16, Code::Float, "float16"}, {TAC_F32, Code::Float, "float32"},
    {TAC_F64, Code::Float, "float64"}, {TAC_BOOL, Code::Bool, "bool"},
    {TAC_I8, Code::Int, "int8"},       {TAC_U8, Code::UInt, "uint8"},
    {TAC_I16, Code::Int, "int16"},     {TAC_U16, Code::UInt, "uint16"},
    {TAC_I32, Code::Int, "int32"},     {TAC_U32, Code::UInt, "uint32"},
    {TAC_I64, Code::Int, "int64"},     {TAC_U64, Code::UInt, "uint64"},
};

template <typename Test> const Type &find_type(Test test)
{
    const Type *type = std::find_if(std::begin(types), std::end(types), test);
    if (type == std::end(types))
        throw tac_error{TAC_ERR_TYPE, "tactus has no such type of element"};
    return *type;
}

const Type &type_of(tac_dtype dtype)
{
    return find_type([&](const Type &type) { return type.dtype == dtype; });
}

tac_tensor tensor_of(const Array &array)
{
    if (array.ndim() > TAC_MAX_RANK)
        throw tac_error{TAC_ERR_LIMIT, "an array has more axes than a tensor can"};
    tac_shape shape{int32_t(array.ndim()), {}}, strides = shape;
    std::copy_n(array.shape_ptr(), array.ndim(), shape.dims);
    std::copy_n(array.stride_ptr(), array.ndim(), strides.dims);
    const Type &type = find_type([&](const Type &t) { return t.dlpack() == array.dtype(); });
    return tac_tensor_wrap_strided(array.data(), type.dtype, shape, strides);
}

// Names and messages may hold any bytes that a file does.
nb::object text(const char *bytes)
{
    return nb::steal(PyUnicode_DecodeUTF8(bytes, Py_ssize_t(std::strlen(bytes)), "replace"));
}

// (name, dtype, shape) of each, with a name or None for a flexible size.
nb::list ports_of(const tac_graph *g, tac_port_kind kind)
{
    nb::list ports;
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(g, kind, i, &port); i++) {
        nb::list shape;
        for (int axis = 0; axis < port.shape.rank; axis++) {
            tac_dim_info dim = TAC_INIT(tac_dim_info);
            if (!tac_graph_dim(g, port.shape.dims[axis], &dim))
                shape.append(port.shape.dims[axis]);
            else
                shape.append(dim.name ? text(dim.name) : nb::none());
        }
        ports.append(
            nb::make_tuple(text(port.name), type_of(port.dtype).numpy_name, nb::tuple(shape)));
    }
    return ports;
}

struct File {
    std::unique_ptr<tac_model, decltype(&tac_model_free)> model{nullptr, tac_model_free};
    const tac_graph *graph = nullptr;
    tac_playback playback = TAC_INIT(tac_playback);

    File(const nb::bytes &path, const std::map<std::string, int64_t> &dims,
         const std::map<std::string, Array> &constants, const std::optional<std::string> &function,
         float slimming, int64_t size_limit)
    {
        std::vector<tac_dim_binding> sizes;
        for (const auto &[name, size] : dims)
            sizes.push_back({name.c_str(), size});
        std::vector<tac_input_binding> inputs;
        for (const auto &[name, array] : constants)
            inputs.push_back(
                {name.c_str(), array.ndim() ? TAC_BIND_CONSTANT : TAC_BIND_FILL, tensor_of(array)});

        tac_load_options options = TAC_INIT(tac_load_options);
        options.inputs = inputs.data();
        options.input_count = inputs.size();
        options.dims = sizes.data();
        options.dim_count = sizes.size();
        options.function = function ? function->c_str() : nullptr;
        options.slimming = slimming;
        options.size_limit = size_limit;

        const char *name = path.c_str();
        nb::gil_scoped_release unlocked;
        tac_error error;
        model.reset(tac_load(name, &options, &error));
        if (!model)
            throw error;
        graph = tac_model_graph(model.get());
        tac_graph_playback(graph, &playback);
    }

    nb::dict knobs() const
    {
        nb::dict knobs;
        for (size_t i = 0; i < playback.knob_count; i++) {
            const tac_knob &knob = playback.knobs[i];
            knobs[text(knob.name)] = nb::make_tuple(knob.least, knob.greatest, knob.initial);
        }
        return knobs;
    }
};

class Context
{
    std::unique_ptr<tac_context, decltype(&tac_context_free)> ctx{nullptr, tac_context_free};
    std::mutex in_use; // Taken only with the interpreter's lock released.

    void require(tac_status status) const
    {
        tac_error error;
        if (status != TAC_OK && tac_context_error(ctx.get(), &error) != TAC_OK)
            throw error;
    }

    // Fills in the outputs at the front of `args`, with their true shapes, and gives their memory.
    std::vector<std::unique_ptr<char[]>> execute(std::vector<tac_tensor> &args, size_t outputs)
    {
        nb::gil_scoped_release unlocked;
        std::lock_guard<std::mutex> lock(in_use);
        std::vector<tac_shape> shapes;
        for (const tac_tensor &arg : args)
            shapes.push_back(arg.shape);
        tac_error error;
        size_t inputs = args.size() - outputs;
        if (tac_reserve(ctx.get(), shapes.data() + outputs, inputs, &error) != TAC_OK)
            throw error;
        require(
            tac_output_shapes(ctx.get(), shapes.data() + outputs, inputs, shapes.data(), outputs));

        std::vector<std::unique_ptr<char[]>> memory;
        for (size_t i = 0; i < outputs; i++) {
            tac_dtype dtype = tac_argument_dtype(ctx.get(), i);
            size_t bytes = tac_dtype_size(dtype);
            for (int axis = 0; axis < shapes[i].rank; axis++)
                bytes *= size_t(shapes[i].dims[axis]);
            memory.emplace_back(new char[bytes]);
            args[i] = tac_tensor_wrap(memory[i].get(), dtype, shapes[i]);
        }
        require(tac_execute(ctx.get(), args.data(), args.size()));
        for (size_t i = 0; i < outputs; i++)
            args[i].shape = tac_result_shape(ctx.get(), i);
        return memory;
    }

  public:
    // It streams if `time_axis` is given.
    Context(const File &file, bool precise, std::optional<int> time_axis, int64_t prewarm)
    {
        tac_compile_options options = TAC_INIT(tac_compile_options);
        options.precise_math = precise;
        options.report_bad_indices = true;
        options.streaming = time_axis.has_value();
        options.time_axis = time_axis.value_or(0);
        options.time_input = time_axis ? file.playback.time_input : nullptr;
        options.prewarm = prewarm;

        nb::gil_scoped_release unlocked;
        tac_error error;
        ctx.reset(tac_compile(file.graph, &options, &error));
        if (!ctx)
            throw error;
    }

    nb::list call(const std::vector<Array> &inputs)
    {
        size_t outputs = tac_output_count(ctx.get());
        std::vector<tac_tensor> args(outputs);
        for (const Array &input : inputs)
            args.push_back(tensor_of(input));
        auto memory = execute(args, outputs);

        nb::list results;
        for (size_t i = 0; i < outputs; i++) {
            nb::capsule owner(memory[i].get(),
                              [](void *bytes) noexcept { delete[] static_cast<char *>(bytes); });
            const tac_shape &shape = args[i].shape;
            std::vector<size_t> sizes(shape.dims, shape.dims + shape.rank);
            results.append(nb::ndarray<nb::numpy>(memory[i].release(), sizes.size(), sizes.data(),
                                                  owner, nullptr, type_of(args[i].dtype).dlpack()));
        }
        return results;
    }

    template <void (*action)(tac_context *)> void locked()
    {
        nb::gil_scoped_release unlocked;
        std::lock_guard<std::mutex> lock(in_use);
        action(ctx.get());
    }

    int64_t latency(size_t position) const
    {
        tac_stream_info info = TAC_INIT(tac_stream_info);
        tac_stream_query(ctx.get(), position, &info);
        return info.latency;
    }
};

} // namespace

NB_MODULE(_library, module)
{
    module.attr("version") = tac_version();
    module.attr("Error") = nb::steal(PyErr_NewExceptionWithDoc(
        "tactus.Error", "What the library refused, in its own words.", nullptr, nullptr));
    nb::register_exception_translator(
        [](const std::exception_ptr &thrown, void *type) {
            try {
                std::rethrow_exception(thrown);
            } catch (const tac_error &error) {
                PyErr_SetObject(static_cast<PyObject *>(type), text(error.message).ptr());
            }
        },
        module.attr("Error").ptr());

    nb::class_<File>(module, "File")
        .def(nb::init<const nb::bytes &, const std::map<std::string, int64_t> &,
                      const std::map<std::string, Array> &, const std::optional<std::string> &,
                      float, int64_t>(),
             "path"_a, "dims"_a, "constants"_a, "function"_a.none(), "slimming"_a, "size_limit"_a)
        .def_prop_ro("inputs", [](const File &f) { return ports_of(f.graph, TAC_PORT_INPUT); })
        .def_prop_ro("outputs", [](const File &f) { return ports_of(f.graph, TAC_PORT_OUTPUT); })
        .def_prop_ro("knobs", &File::knobs)
        .def_prop_ro("sample_rate", [](const File &f) { return f.playback.sample_rate; })
        .def_prop_ro("time_axis", [](const File &f) { return f.playback.time_axis; })
        .def_prop_ro("time_input",
                     [](const File &f) {
                         return f.playback.time_input ? text(f.playback.time_input) : nb::none();
                     })
        .def_prop_ro("prewarm", [](const File &f) { return f.playback.prewarm; });

    nb::class_<Context>(module, "Context")
        .def(nb::init<const File &, bool, std::optional<int>, int64_t>(), "file"_a, "precise"_a,
             "time_axis"_a = nb::none(), "prewarm"_a = 0)
        .def("__call__", &Context::call)
        .def("reset", &Context::locked<tac_reset>)
        .def("end", &Context::locked<tac_stream_end>)
        .def("latency", &Context::latency);
}
