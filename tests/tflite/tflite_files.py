"""Writes small TFLite files with LiteRT's own schema, and runs them in LiteRT."""

import io
import subprocess

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)
RESOURCE = "resource"
rng = np.random.default_rng(17)


def floats(*shape, low=-1.0, high=1.0):
    return rng.uniform(low, high, shape).astype(np.float32)


def codes(*shape, dtype=np.int8):
    info = np.iinfo(dtype)
    return rng.integers(info.min + 1, info.max, shape).astype(dtype)


def ints(*values):
    return np.array(values, np.int32)


def type_code(dtype):
    name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    return getattr(schema.TensorType, name.upper())


def made(kind, /, **fields):
    """An object of the schema, such as made("Tensor", name="x")."""
    result = getattr(schema, kind + "T")()
    for name, value in fields.items():
        assert hasattr(result, name), f"{kind} has no {name}"
        setattr(result, name, value)
    return result


def scaled(scale, zero=0, axis=0):
    scale = np.atleast_1d(np.float32(scale))
    zero = np.broadcast_to(np.int64(zero), scale.shape)
    return made("QuantizationParameters", scale=scale, zeroPoint=zero, quantizedDimension=axis)


class Tensor(int):
    """A tensor's index, as opposed to a constant that is an integer."""


class Graph:
    """A subgraph. One with no parent is a model's first."""

    def __init__(self, parent=None):
        self.model = parent.model if parent else self.new_model()
        self.index = len(self.model.subgraphs)
        self.subgraph = made("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.subgraph)
        self.arrays = []

    @staticmethod
    def new_model():
        # So that a test's numbers do not depend on the tests before it.
        rng.bit_generator.state = np.random.PCG64(17).state
        lists = {"operatorCodes": [], "subgraphs": [], "signatureDefs": []}
        return made("Model", version=3, buffers=[made("Buffer")], **lists)

    def tensor(self, dtype=np.float32, shape=(), q=None, **fields):
        index = len(self.subgraph.tensors)
        fields = {"name": f"t{index}", "shape": list(shape), "quantization": q} | fields
        self.subgraph.tensors.append(made("Tensor", type=type_code(dtype), **fields))
        return Tensor(index)

    def input(self, array, q=None, **fields):
        """An input like `array`, which is also what the model is run on."""
        array = np.asarray(array)
        self.arrays.append(array)
        self.subgraph.inputs.append(self.tensor(array.dtype, array.shape, q, **fields))
        return self.subgraph.inputs[-1]

    def constant(self, array, q=None, dtype=None, shape=None, **fields):
        if not isinstance(array, np.ndarray | np.generic):
            array = np.asarray(array)
            array = array.astype({"i": np.int32, "f": np.float32, "b": bool}[array.dtype.kind])
        self.model.buffers.append(made("Buffer", data=np.frombuffer(array.tobytes(), np.uint8)))
        shape = array.shape if shape is None else shape
        buffer = len(self.model.buffers) - 1
        return self.tensor(dtype or array.dtype, shape, q, buffer=buffer, **fields)

    def variable(self, *shape, dtype=np.float32, q=None):
        return self.tensor(dtype, shape, q, isVariable=True)

    def index_of(self, operand):
        if operand is None:
            return -1
        return operand if isinstance(operand, Tensor) else self.constant(operand)

    def op(self, name, /, *inputs, out=np.float32, custom=None, version=1, kind=None, **options):
        """Adds an operator, whose options are of the schema's table `kind`.

        `out` is a type, a tensor or a list of those. With `custom` options, the name is custom.
        """
        number = getattr(schema.BuiltinOperator, name if custom is None else "CUSTOM")
        code = made("OperatorCode", builtinCode=number, deprecatedBuiltinCode=min(number, 127))
        code.version, code.customCode = version, None if custom is None else name
        self.model.operatorCodes.append(code)
        listed = out if isinstance(out, list) else [out]
        outputs = [t if isinstance(t, Tensor) else self.tensor(t) for t in listed]
        operator = made("Operator", inputs=list(map(self.index_of, inputs)), outputs=outputs)
        operator.opcodeIndex = len(self.model.operatorCodes) - 1
        if custom is not None:
            operator.customOptions = np.frombuffer(custom, np.uint8)
        if kind and hasattr(schema.BuiltinOptions, kind + "Options"):
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind + "Options")
            operator.builtinOptions = made(kind + "Options", **options)
        elif kind:
            operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind + "Options")
            operator.builtinOptions2 = made(kind + "Options", **options)
        self.subgraph.operators.append(operator)
        return outputs if isinstance(out, list) else outputs[0]

    def output(self, *tensors):
        self.subgraph.outputs.extend(tensors)

    def give(self, *arguments, **keywords):
        """Adds an operator whose results are outputs."""
        result = self.op(*arguments, **keywords)
        self.output(*(result if isinstance(result, list) else [result]))
        return result

    def sign(self, key, inputs, outputs):
        def aliases(names, tensors):
            return [made("TensorMap", name=n, tensorIndex=t) for n, t in zip(names, tensors)]

        signature = made("SignatureDef", signatureKey=key, subgraphIndex=self.index)
        signature.inputs = aliases(inputs, self.subgraph.inputs)
        signature.outputs = aliases(outputs, self.subgraph.outputs)
        self.model.signatureDefs.append(signature)

    def to_bytes(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def save(self, folder):
        path = folder / "model.tflite"
        path.write_bytes(self.to_bytes())
        return path


def litert(graph, calls, xnnpack=False):
    """The outputs of each call in turn. XNNPACK has three of MediaPipe's operators."""
    kernels = OpResolverType.AUTO if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    model = Interpreter(model_content=graph.to_bytes(), experimental_op_resolver_type=kernels)
    for port, array in zip(model.get_input_details(), calls[0]):
        if tuple(port["shape"]) != array.shape:
            model.resize_tensor_input(port["index"], array.shape)
    model.allocate_tensors()
    results = []
    for arrays in calls:
        for port, array in zip(model.get_input_details(), arrays):
            model.set_tensor(port["index"], array)
        model.invoke()
        results.append([model.get_tensor(port["index"]) for port in model.get_output_details()])
    return results


def assert_same(got, want, atol=1e-5, steps=0):
    """Floats agree to `atol`, and integers to so many `steps`."""
    assert len(got) == len(want)
    for k, (ours, theirs) in enumerate(zip(got, want)):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), f"output {k}"
        limits = (1e-5, atol) if theirs.dtype.kind == "f" else (0, steps)
        np.testing.assert_allclose(
            ours.astype(float), theirs.astype(float), *limits, err_msg=f"output {k}"
        )


def run_calls(programs, model, calls, folder):
    """The outputs of each call of one context, whose model was loaded with no options."""
    arrays = [array for call in calls for array in call]
    paths = [folder / f"call{k}.npy" for k in range(len(arrays))]
    for path, array in zip(paths, arrays):
        np.save(path, array)
    words = [programs / "tflite_run_calls", model, *paths]
    written = subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout
    stream, outputs = io.BytesIO(written), []
    while stream.tell() < len(written):
        outputs.append(np.load(stream))
    each = len(outputs) // len(calls)
    return [outputs[k : k + each] for k in range(0, len(outputs), each)]
