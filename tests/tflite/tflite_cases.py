"""Small models that between them use every operator that LiteRT can run for comparison.

Run as a script, it rewrites the fuzzer's seeds.
"""

import itertools
import struct
from pathlib import Path

import numpy as np
from flatbuffers import flexbuffers
from tflite_files import (
    NONE,
    RELU,
    RELU6,
    RELU_N1_TO_1,
    RESOURCE,
    SAME,
    TANH,
    VALID,
    Graph,
    codes,
    floats,
    ints,
    made,
    rng,
    scaled,
    schema,
)

CASES, STATEFUL = {}, {}
I32, I64, I8, U8 = np.int32, np.int64, np.int8, np.uint8


def case(table=CASES, xnnpack=False, **limits):
    """Registers a function that fills a Graph, with the limits for assert_same."""

    def register(fill):
        table[fill.__name__] = (fill, xnnpack, limits)
        return fill

    return register


def built(fill):
    g = Graph()
    fill(g)
    return g


@case()
def unary(g):
    x, positive = g.input(floats(2, 9, low=-7, high=7)), g.input(floats(5, low=0.1, high=3))
    for name in ("ABS", "CEIL", "COS", "ELU", "EXP", "FLOOR", "HARD_SWISH", "LOGISTIC", "NEG"):
        g.give(name, x)
    for name in ("RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "SIGN", "SIN", "SQUARE", "TANH"):
        g.give(name, x)
    for name in ("LOG", "RSQRT", "SQRT", "ZEROS_LIKE"):
        g.give(name, positive)
    g.give("ROUND", g.input(np.float32([-2.5, -0.5, 0.5, 1.5, 2.6])))
    g.give("LEAKY_RELU", x, kind="LeakyRelu", alpha=0.3)
    g.give("GELU", x, kind="Gelu")
    g.give("GELU", x, kind="Gelu", approximate=True)
    g.give("FAKE_QUANT", x, kind="FakeQuant", min=-2.3, max=5.1, numBits=6)
    g.give("BUCKETIZE", x, out=I32, kind="Bucketize", boundaries=[-3.0, 0.0, 4.0])


@case()
def binary(g):
    a, b = g.input(floats(2, 3, 4, low=-7, high=7)), g.input(floats(3, 1, low=0.5, high=2))
    for name, fused in zip(("Add", "Sub", "Mul", "Div"), (RELU, RELU6, RELU_N1_TO_1, NONE)):
        g.give(name.upper(), a, b, kind=name, fusedActivationFunction=fused)
    for name in ("FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "PRELU", "SQUARED_DIFFERENCE"):
        g.give(name, a, b)
    g.give("POW", b, a)
    g.give("ADD_N", a, a, a)
    y, x = np.float32(list(itertools.product([-2, -0.0, 0, 1, 3], repeat=2))).T
    g.give("ATAN2", g.input(y.copy()), g.input(x.copy()))


@case()
def integers(g):
    a, b = g.input(ints(7, -7, 7, -7, 6, 300, -70000)), g.input(ints(2, 2, -2, -2, 6, 7, 9))
    for name in ("FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR", "MAXIMUM"):
        g.give(name, a, b, out=I32)
    g.give("DIV", a, b, out=I32, kind="Div")
    g.give("RIGHT_SHIFT", a, ints(1, 1, 0, 2, 1, 3, 4), out=I32)
    for dtype in (U8, I8, np.int16, np.uint16, np.uint32, I64, np.float32, bool):
        g.give("CAST", a, out=dtype)
    g.give("CAST", g.input(np.float32([-1.7, 2.9, 0])), out=I32)
    g.give("BITCAST", a, out=np.uint32)
    names = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
    truths = [g.give(name, a, b, out=bool) for name in names]
    g.give("LOGICAL_AND", truths[1], truths[3], out=bool)
    g.give("LOGICAL_OR", truths[0], truths[2], out=bool)
    g.give("LOGICAL_NOT", truths[2], out=bool)
    g.give("SELECT_V2", truths[2], a, 5, out=I32)
    g.give("SELECT", truths[2], floats(7, 7), floats(7, 7))
    for name in ("REDUCE_ALL", "REDUCE_ANY"):
        g.give(name, truths[0], [0], out=bool, kind="Reducer")


@case()
def shapes(g):
    x = g.input(floats(2, 4, 6, 8))
    shape = g.give("SHAPE", x, out=I32, kind="Shape", outType=schema.TensorType.INT32)
    g.give("RANK", x, out=I32)
    g.give("RESHAPE", x, [-1, 12])
    g.give("RESHAPE", x, kind="Reshape", newShape=[8, -1])
    wide = g.give("EXPAND_DIMS", g.op("EXPAND_DIMS", x, -1), 0)
    g.give("SQUEEZE", wide, kind="Squeeze")
    g.give("SQUEEZE", wide, kind="Squeeze", squeezeDims=[-1])
    g.give("TRANSPOSE", x, [3, 0, 2, 1])
    g.give("REVERSE_V2", x, [2])
    g.give("TILE", x, [1, 2, 1, 2])
    both = g.give("BROADCAST_ARGS", shape, [3, 1, 1, 1, 1], out=I32)
    g.give("BROADCAST_TO", x, both, version=2)
    g.give("FILL", shape, 2.5)
    g.give("RANGE", 9, 1, -3, out=I32)
    g.give("RANGE", 0.5, 2.1, 0.25)
    g.give("CONCATENATION", x, x, kind="Concatenation", axis=-2)
    g.give("PACK", x, x, kind="Pack", valuesCount=2, axis=-1)
    counts = [[0, 1], [2, 0], [1, 3], [0, 0]]
    g.give("PAD", x, counts)
    g.give("PADV2", x, counts, 4.0)
    for mode in (0, 1):
        g.give("MIRROR_PAD", x, counts, kind="MirrorPad", mode=mode)
    g.give("SPACE_TO_DEPTH", x, kind="SpaceToDepth", blockSize=2)
    g.give("DEPTH_TO_SPACE", x, kind="DepthToSpace", blockSize=2)
    batch = g.give("SPACE_TO_BATCH_ND", x, [2, 3], [[1, 1], [1, 2]])
    g.give("BATCH_TO_SPACE_ND", batch, [2, 3], [[0, 1], [2, 0]])
    batch = g.give("SPACE_TO_BATCH_ND", g.op("RESHAPE", x, [2, 24, 8]), [5], [[1, 0]])
    g.give("BATCH_TO_SPACE_ND", batch, [5], [[2, 1]])


@case()
def slices(g):
    x, at = g.input(floats(3, 5, 7)), g.input(ints(1, 2, 3))
    g.give("SLICE", x, [1, 0, 2], [1, -1, 3])
    g.give("SLICE", x, at, [2, 2, 3])
    for begin, end, step, masks in [
        ([0, -4, 6], [9, -1, 1], [2, 1, -2], {}),
        ([1, 3, 2], [2, 1, 4], [1, -1, 1], {"beginMask": 6, "endMask": 3}),
        ([-1, 1], [0, 4], [1, 1], {"shrinkAxisMask": 1}),
        ([0, 0, 2], [0, 0, 3], [1, 1, 1], {"ellipsisMask": 1, "newAxisMask": 2}),
        ([1, 0, 2], [3, 0, 3], [1, 1, 1], {"ellipsisMask": 2, "shrinkAxisMask": 4}),
        ([1, -3, 2], [1, 2, 3], [1, 1, 1], {"offset": True}),
        (at, [0, 0, 0], [1, 1, 1], {"beginMask": 5, "endMask": 5, "shrinkAxisMask": 2}),
    ]:
        g.give("STRIDED_SLICE", x, begin, end, step, kind="StridedSlice", **masks)
    three = [np.float32] * 3
    g.give("SPLIT", 0, x, out=three, kind="Split", numSplits=3)
    g.give("SPLIT_V", x, [2, -1, 1], -1, out=three, kind="SplitV", numSplits=3)
    g.give("UNPACK", x, out=three, kind="Unpack", num=3, axis=-3)
    g.give("DYNAMIC_UPDATE_SLICE", x, floats(3, 2, 5), at)
    g.give("DYNAMIC_UPDATE_SLICE", x, floats(1, 2, 7), [1, 9, 0])


@case()
def indexing(g):
    x, picks = g.input(floats(3, 4, 5)), g.input(ints([0, 3], [2, 2], [1, 0]))
    g.give("GATHER", x, picks, kind="Gather", axis=-1)
    g.give("GATHER", x, picks, kind="Gather", axis=2, batchDims=1)
    g.give("GATHER_ND", x, picks)
    g.give("SCATTER_ND", picks, floats(3, 5), [3, 4, 5])
    g.give("SPARSE_TO_DENSE", picks, [3, 4], floats(3), 9.0, kind="SparseToDense")
    g.give("ONE_HOT", picks, 3, 2.0, -1.0, kind="OneHot", axis=1)
    g.give("REVERSE_SEQUENCE", x, [2, 5, 1], kind="ReverseSequence", seqDim=2, batchDim=0)
    g.give("MATRIX_DIAG", x)
    g.give("MATRIX_SET_DIAG", x, floats(3, 4))
    g.give("SEGMENT_SUM", x, [0, 0, 1])
    segments = g.input(ints(2, -1, 2))
    for name in ("SUM", "PROD", "MIN", "MAX"):
        g.give("UNSORTED_SEGMENT_" + name, x, segments, [4])
    rows = g.input(ints(3, 0))
    g.give("EMBEDDING_LOOKUP", rows, floats(4, 6))
    g.give("EMBEDDING_LOOKUP", rows, g.constant(codes(4, 6), scaled([0.1, 0.2, 0.3, 0.4])))


@case()
def reductions(g):
    x = g.input(floats(2, 3, 4, 5))
    for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
        g.give(name, x, [1, -3, 3], kind="Reducer", keepDims=name < "S")
    g.give("ARG_MAX", x, 1, out=I64, kind="ArgMax", outputType=schema.TensorType.INT64)
    g.give("ARG_MIN", x, -1, out=I32, kind="ArgMin", outputType=schema.TensorType.INT32)
    g.give("TOPK_V2", x, 2, out=[np.float32, I32])
    g.give("CUMSUM", x, 2, kind="Cumsum", exclusive=True)
    g.give("CUMSUM", x, -1, kind="Cumsum", reverse=True)
    g.give("SOFTMAX", x, kind="Softmax", beta=0.7)
    g.give("LOG_SOFTMAX", x)
    g.give("L2_NORMALIZATION", x, kind="L2Norm")
    options = {"radius": 1, "bias": 0.5, "alpha": 0.3, "beta": 0.8}
    g.give("LOCAL_RESPONSE_NORMALIZATION", x, kind="LocalResponseNormalization", **options)


@case()
def layers(g):
    x = g.input(floats(2, 7, 8, 4))
    for padding in (SAME, VALID):
        o = {"padding": padding, "strideH": 2, "strideW": 1, "fusedActivationFunction": RELU6}
        g.give("CONV_2D", x, floats(6, 2, 3, 4), floats(6), kind="Conv2D", dilationWFactor=2, **o)
        g.give("CONV_2D", x, floats(6, 3, 2, 2), floats(6), kind="Conv2D", **o)
        weights = floats(1, 3, 2, 8), floats(8)
        g.give("DEPTHWISE_CONV_2D", x, *weights, kind="DepthwiseConv2D", dilationHFactor=2, **o)
        for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D"):
            g.give(name, x, kind="Pool2D", filterHeight=2, filterWidth=3, **o)
    g.give("FULLY_CONNECTED", x, floats(3, 32), None, kind="FullyConnected")
    g.give("FULLY_CONNECTED", x, floats(3, 4), floats(3), kind="FullyConnected", keepNumDims=True)
    g.give("BATCH_MATMUL", x, floats(7, 8, 3), kind="BatchMatMul", adjX=True)
    g.give("BATCH_MATMUL", x, x, kind="BatchMatMul", adjY=True)


@case()
def transposed_and_deep_convolutions(g):
    x, deep = g.input(floats(1, 3, 4, 2)), g.input(floats(1, 3, 4, 5, 2))
    for padding, size in [(SAME, (6, 12)), (SAME, (5, 10)), (VALID, (7, 13)), (VALID, (8, 15))]:
        o = {"padding": padding, "strideH": 2, "strideW": 3, "fusedActivationFunction": RELU}
        operands = [1, *size, 3], floats(3, 3, 4, 2), x, floats(3)
        g.give("TRANSPOSE_CONV", *operands, kind="TransposeConv", version=4, **o)
    o = {"kind": "Conv3D", "strideD": 1, "strideH": 2, "strideW": 3}
    g.give("CONV_3D", deep, floats(2, 3, 2, 2, 3), floats(3), dilationDFactor=2, **o)
    g.give("CONV_3D_TRANSPOSE", [1, 3, 8, 15, 3], floats(2, 3, 4, 3, 2), deep, floats(3), **o)


@case()
def resizing(g):
    x = g.input(floats(1, 5, 6, 2))
    grids = [{}, {"alignCorners": True}, {"halfPixelCenters": True}]
    for size, grid in itertools.product(([10, 11], [3, 4], [1, 9]), grids):
        g.give("RESIZE_BILINEAR", x, size, kind="ResizeBilinear", **grid)
        g.give("RESIZE_NEAREST_NEIGHBOR", x, size, kind="ResizeNearestNeighbor", **grid)


@case(atol=1e-4)
def spectra(g):
    x = g.input(floats(2, 3, 7))
    for lengths in ([1, 8], [4, 4]):
        z = g.op("RFFT2D", x, lengths, out=np.complex64)
        z = g.op("RESHAPE", z, [2, -1], out=np.complex64)
        g.give("COMPLEX_ABS", z)
        z = g.op("MUL", z, z, out=np.complex64, kind="Mul")
        g.give("REAL", z)
        g.give("IMAG", z)


def quantised(g, dtype, centre, weight_scales):
    def out(scale, zero=0):
        return g.tensor(dtype, q=scaled(scale, centre + zero))

    def layer(*shape, axis=0):
        scale = weight_scales(shape[axis])
        bias = rng.integers(-999, 999, shape[axis]).astype(I32)
        weights = g.constant(codes(*shape, dtype=dtype), scaled(scale, centre * 0.9, axis))
        return weights, g.constant(bias, scaled(np.float32(0.02) * scale))

    x = g.input(codes(1, 6, 5, 4, dtype=dtype), scaled(0.02, centre + 9))
    other = g.input(codes(1, 6, 5, 4, dtype=dtype), scaled(0.03, centre - 20))
    o = {"strideH": 1, "strideW": 2, "fusedActivationFunction": RELU6}
    g.give("CONV_2D", x, *layer(3, 3, 3, 4), out=out(0.05, -90), kind="Conv2D", **o)
    weights = layer(1, 3, 3, 8, axis=3)
    g.give("DEPTHWISE_CONV_2D", x, *weights, out=out(0.04), kind="DepthwiseConv2D", **o)
    g.give("FULLY_CONNECTED", x, *layer(5, 20), out=out(0.1), kind="FullyConnected")
    for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        g.give(name, x, out=out(0.02, 9), kind="Pool2D", filterHeight=2, filterWidth=3, **o)
    for name in ("Add", "Sub", "Mul"):
        g.give(name.upper(), x, other, out=out(0.05, 3), kind=name)
    g.give("MEAN", x, [1, 2], out=out(0.01), kind="Reducer", keepDims=True)
    g.give("SOFTMAX", x, out=out(1 / 256, -128), kind="Softmax", beta=1.0)
    g.give("LOGISTIC", x, out=out(1 / 256, -128))
    g.give("TANH", x, out=out(1 / 128))
    g.give("HARD_SWISH", x, out=out(0.02, -60))
    g.give("PAD", x, [[0, 0], [1, 0], [0, 2], [0, 0]], out=out(0.02, 9))
    g.give("RESIZE_BILINEAR", x, [12, 10], out=out(0.02, 9), kind="ResizeBilinear")
    g.give("LESS", x, other, out=bool)
    g.give("QUANTIZE", x, out=g.tensor(U8, q=scaled(0.03, 100)))
    g.give("QUANTIZE", g.give("DEQUANTIZE", x), out=out(0.011, 5))
    return x, other, out


@case(steps=1)
def int8_layers(g):
    quantised(g, I8, 0, lambda count: floats(count, low=0.002, high=0.01))


@case(steps=1)
def uint8_layers(g):
    x, other, out = quantised(g, U8, 128, lambda _: np.float32(0.005))
    g.give("CONCATENATION", x, other, out=out(0.03, -20), kind="Concatenation", axis=3)


@case(steps=1)
def int16_layers(g):
    x = g.input(codes(1, 4, 4, 2, dtype=np.int16), scaled(1e-4))
    weights = g.constant(codes(3, 2, 2, 2), scaled([0.01, 0.02, 0.005]))
    bias = g.constant(I64([90000, -5, 0]), scaled([1e-6, 2e-6, 5e-7]))
    y = g.tensor(np.int16, q=scaled(2e-3))
    g.give("CONV_2D", x, weights, bias, out=y, kind="Conv2D", strideH=1, strideW=1)
    g.give("ADD", x, x, out=g.tensor(np.int16, q=scaled(3e-4)), kind="Add", potScaleInt16=False)


def nibbles(values):
    low = values.ravel().astype(U8) & 15
    return low[::2] | low[1::2] << 4


@case(atol=1e-4)
def narrow_weights(g):
    """The input is a whole range of 8-bit steps, so LiteRT's rounding of it changes nothing."""
    steps = rng.integers(-127, 128, (2, 64))
    steps[:, :2] = 127, -127
    x, bias = g.input(np.float32(steps / 127)), floats(4)
    four = rng.integers(-7, 8, (4, 64))
    g.give(
        "FULLY_CONNECTED", x, g.constant(codes(70, 64), scaled(0.01)), None, kind="FullyConnected"
    )
    for weights in [
        g.constant(codes(4, 64), scaled(0.01)),
        g.constant(codes(4, 64), scaled([0.01, 0.02, 0.03, 0.04])),
        g.constant(codes(4, 64).view(U8), scaled(0.01)),
        g.op("DEQUANTIZE", g.constant(floats(4, 64).astype(np.float16))),
        g.op("DEQUANTIZE", g.constant(nibbles(four), scaled(0.1), "int4", four.shape)),
    ]:
        g.give("FULLY_CONNECTED", x, weights, bias, kind="FullyConnected")


def sparse(g, dense, block, index_type):
    """Compressed rows of blocks."""
    rows, columns = dense.shape
    tiles = dense.reshape(rows // block[0], block[0], -1, block[1]).transpose(0, 2, 1, 3)
    kept = tiles.any(axis=(2, 3))
    tag = getattr(schema.SparseIndexVector, index_type)
    compressed = made("DimensionMetadata", format=1, arraySegmentsType=tag, arrayIndicesType=tag)
    compressed.arraySegments = made(index_type, values=[0, *kept.sum(1).cumsum()])
    compressed.arrayIndices = made(index_type, values=list(kept.nonzero()[1]))
    axes = [axis for axis in (0, 1) if block[axis] > 1]
    levels = [made("DimensionMetadata", denseSize=len(tiles)), compressed]
    levels += [made("DimensionMetadata", denseSize=block[axis]) for axis in axes]
    order = list(range(len(levels)))
    layout = made("SparsityParameters", traversalOrder=order, blockMap=axes, dimMetadata=levels)
    return g.constant(tiles[kept], shape=(rows, columns), sparsity=layout)


@case()
def sparse_weights(g):
    x = g.input(floats(2, 8))
    for block, index_type in zip(((1, 1), (1, 4), (2, 2)), ("Uint8", "Uint16", "Int32")):
        kept = np.kron(rng.random((4 // block[0], 8 // block[1])) < 0.6, np.ones(block))
        weights = sparse(g, np.float32(floats(4, 8) * kept), block, index_type + "Vector")
        g.give("FULLY_CONNECTED", x, g.op("DENSIFY", weights), None, kind="FullyConnected")


@case()
def suppression(g):
    corners = floats(30, 2, low=0, high=1)
    boxes = g.input(np.hstack([corners, corners + floats(30, 2, low=0.3, high=0.6)]))
    scores = g.input(floats(30))
    g.give("NON_MAX_SUPPRESSION_V4", boxes, scores, 4, 0.3, -0.5, out=[I32, I32])
    g.give("NON_MAX_SUPPRESSION_V5", boxes, scores, 20, 0.3, 0.1, 0.0, out=[I32, np.float32, I32])


def post_process(g, dtype=np.float32, **options):
    arrays = floats(1, 40, 4), floats(1, 40, 4, low=0), floats(40, 4, low=0.3, high=0.7)
    q = None
    if dtype == U8:
        arrays, q = [U8(np.round(array * 100) + 110) for array in arrays], scaled(0.01, 110)
    operands = g.input(arrays[0], q), g.input(arrays[1], q), g.constant(arrays[2], q)
    scales = {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
    usual = {"num_classes": 3, "nms_iou_threshold": 0.4, "nms_score_threshold": 0.2}
    custom = flexbuffers.Dumps(scales | usual | {"max_classes_per_detection": 1} | options)
    g.give("TFLite_Detection_PostProcess", *operands, out=[np.float32] * 4, custom=custom)


@case()
def ssd_post_processor(g):
    post_process(g, max_detections=3)
    post_process(g, max_detections=2, max_classes_per_detection=2)
    post_process(g, max_detections=9, use_regular_nms=True, detections_per_class=2)
    post_process(g, U8, max_detections=30, use_regular_nms=True, nms_score_threshold=0.9)


@case(xnnpack=True)
def mediapipe_layers(g):
    x = g.input(floats(1, 4, 6, 3))
    for size in (2, 4):
        operands = x, floats(2, size, size, 3), floats(2)
        y = g.tensor(shape=(1, 8, 12, 2))
        g.give("Convolution2DTransposeBias", *operands, out=y, custom=struct.pack("3i", 1, 2, 2))
    window = struct.pack("10i", 2, 3, 2, 3, 2, 0, 0, 0, 0, 0)
    halves = [g.tensor(shape=(1, 2, 2, 3)) for _ in range(2)]
    peaks, places = g.op("MaxPoolingWithArgmax2D", x, out=halves, custom=window)
    g.output(peaks)
    g.give("MaxUnpooling2D", peaks, places, out=g.tensor(shape=(1, 4, 6, 3)), custom=window)


def counting_loop(g, x, limit, step):
    """x goes through step(body, counter, x) while the counter is under the limit."""
    array = g.arrays[0]
    condition, body = Graph(g), Graph(g)
    ports = [[s.input(a) for a in (I32(0), I32(0), array)] for s in (condition, body)]
    condition.give("LESS", *ports[0][:2], out=bool)
    counter, end, carried = ports[1]
    body.give("ADD", counter, 1, out=I32, kind="Add")
    body.output(end, step(body, counter, carried))
    indices = {"condSubgraphIndex": condition.index, "bodySubgraphIndex": body.index}
    return g.op("WHILE", 0, limit, x, out=[I32, I32, np.float32], kind="While", **indices)[2]


def squash_row(body, counter, x):
    """As the converter writes an item of a list: by the slices before and after it."""
    start = body.op("PACK", counter, 0, out=I32, kind="Pack", valuesCount=2)
    size = body.op("PACK", counter, -1, out=I32, kind="Pack", valuesCount=2)
    rest = body.op("ADD", start, [1, 0], out=I32, kind="Add")
    row = body.op("TANH", body.op("GATHER", x, counter, kind="Gather"))
    parts = [
        body.op("SLICE", x, [0, 0], size),
        body.op("EXPAND_DIMS", row, 0),
        body.op("SLICE", x, rest, [-1, -1]),
    ]
    return body.op("CONCATENATION", *parts, kind="Concatenation")


def branch(g, condition, x):
    sides = Graph(g), Graph(g)
    for side, name in zip(sides, ("EXP", "NEG")):
        side.give(name, side.input(g.arrays[0]))
    indices = {"thenSubgraphIndex": sides[0].index, "elseSubgraphIndex": sides[1].index}
    return g.op("IF", condition, x, kind="If", **indices)


@case()
def known_control_flow(g):
    x = g.input(floats(4, 3))
    g.output(counting_loop(g, x, 3, squash_row), branch(g, True, x), branch(g, False, x))
    inner = Graph(g)
    inner.give("SIN", inner.input(g.arrays[0]))
    options = {"name": "odml.example", "decompositionSubgraphIndex": inner.index}
    options["compositeAttributes"] = list(flexbuffers.Dumps({}))
    g.give("STABLEHLO_COMPOSITE", x, kind="StableHLOComposite", **options)


@case()
def long_loops(g):
    def decay(body, _, x):
        return body.op("MUL", x, 0.9999, kind="Mul")

    g.output(counting_loop(g, g.input(floats(3)), 9000, decay))


@case()
def decided_by_data(g):
    x = g.input(floats(4, 3))
    top = g.op("REDUCE_MAX", x, [0, 1], kind="Reducer")
    count = g.op("CAST", g.op("ADD", g.op("ABS", top), 2.0, kind="Add"), out=I32)
    g.output(counting_loop(g, x, count, squash_row))
    for name in ("LESS", "GREATER"):
        g.output(branch(g, g.op(name, top, 0.0, out=bool), x))
    places = g.give("WHERE", g.op("GREATER", x, 0.0, out=bool), out=I64)
    g.give("GATHER_ND", x, places)
    g.give("TOPK_V2", x, count, out=[np.float32, I32])
    ends = g.op("PACK", count, -1, out=I32, kind="Pack", valuesCount=2)
    g.give("SLICE", x, [1, 1], ends)
    g.give("STRIDED_SLICE", x, [0, 0], ends, [1, 1], kind="StridedSlice")
    g.give("RANGE", 0, count, 1, out=I32)


def handle(g, name):
    return g.op("VAR_HANDLE", out=RESOURCE, kind="VarHandle", container="", sharedName=name)


@case(STATEFUL)
def resource_variables(g):
    start = Graph(g)
    for name in ("total", "gain"):
        start.op("ASSIGN_VARIABLE", handle(start, name), floats(2, 3), out=[])
    g.op("CALL_ONCE", out=[], kind="CallOnce", initSubgraphIndex=start.index)
    total, gain = handle(g, "total"), g.op("READ_VARIABLE", handle(g, "gain"))
    term = g.op("MUL", g.input(floats(2, 3)), gain, kind="Mul")
    before = g.give("READ_VARIABLE", total)
    g.op("ASSIGN_VARIABLE", total, g.op("ADD", before, term, kind="Add"), out=[])
    g.give("READ_VARIABLE", total)


def lstm_weights(coupled=False, peepholes=False, outputs=None):
    """For 3 inputs and 4 units."""

    def gates(*shape, count=4):
        return [None if coupled and k == 0 else floats(*shape) for k in range(count)]

    looks = gates(4, count=3) if peepholes else [None] * 3
    projection = [floats(outputs, 4), floats(outputs)] if outputs else [None] * 2
    return gates(4, 3) + gates(4, outputs or 4) + looks + gates(4) + projection


@case(STATEFUL)
def lstms(g):
    x, step = g.input(floats(2, 2, 3)), g.input(floats(2, 3))
    o = {"kind": "UnidirectionalSequenceLSTM", "fusedActivationFunction": TANH}
    for weights, norms, options in [
        (lstm_weights(), [], {"cellClip": 0.3}),
        (lstm_weights(coupled=True, peepholes=True), [], {"timeMajor": True}),
        (lstm_weights(peepholes=True, outputs=5), [], {"projClip": 0.8}),
        (lstm_weights(), [floats(4) for _ in range(4)], {}),
    ]:
        states = g.variable(2, weights[7].shape[1]), g.variable(2, 4)
        g.give("UNIDIRECTIONAL_SEQUENCE_LSTM", x, *weights, *states, *norms, **o, **options)
    states = [g.variable(2, 4) for _ in range(6)]
    g.give("LSTM", step, *lstm_weights(), *states[:2], kind="LSTM", fusedActivationFunction=RELU6)
    operands = x, *lstm_weights(), *lstm_weights(), *states[2:], *[None] * 9
    o["kind"] = "BidirectionalSequenceLSTM"
    g.give("BIDIRECTIONAL_SEQUENCE_LSTM", *operands, mergeOutputs=True, **o)


@case(STATEFUL, atol=0.03)
def quantised_recurrences(g):
    def weights(*shape, dtype=I8):
        return g.constant(codes(*shape, dtype=dtype), scaled(1 / np.iinfo(dtype).max))

    def bias(scale):
        return g.constant(I32(floats(4) / scale), scaled(scale))

    step = 1 / 128
    x = g.op("QUANTIZE", g.input(floats(2, 3, 3)), out=g.tensor(I8, q=scaled(step)))
    gates = [weights(4, width) for width in (3, 4) for _ in range(4)]
    gates += [None] * 3 + [bias(step / 127) for _ in range(4)] + [None] * 2
    hidden = g.variable(2, 4, dtype=I8, q=scaled(step, 3))
    cell = g.variable(2, 4, dtype=np.int16, q=scaled(2**-11))
    o = {"kind": "UnidirectionalSequenceLSTM", "fusedActivationFunction": TANH}
    y = g.tensor(I8, q=scaled(step, 3))
    g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", x, *gates, hidden, cell, *[None] * 4, out=y, **o)
    g.subgraph.operators[-1].intermediates = [g.tensor(I8, q=scaled(step, 3)) for _ in range(5)]
    g.give("DEQUANTIZE", y)

    x = g.op("QUANTIZE", g.input(floats(2, 3)), out=g.tensor(I8, q=scaled(step)))
    memory = g.variable(2, 12, dtype=np.int16, q=scaled(2**-10))
    operands = x, weights(4, 3), weights(4, 3, dtype=np.int16), bias(2**-10 / 32767), memory
    y = g.tensor(I8, q=scaled(0.02, -128))
    g.op("SVDF", *operands, out=y, kind="SVDF", rank=1, fusedActivationFunction=RELU)
    g.give("DEQUANTIZE", y)


@case(STATEFUL, atol=0.03)
def quantised_lstm_with_norms(g):
    """With a projection too, all scaled as the converter does."""
    units, outputs, step, gain_step = 16, 6, 1 / 128, 1 / 32767

    def weights(*shape, dtype=I8, greatest=1):
        return g.constant(codes(*shape, dtype=dtype), scaled(greatest / np.iinfo(dtype).max))

    def bias(count, scale):
        return g.constant(I32(floats(count) / scale), scaled(scale))

    x = g.op("QUANTIZE", g.input(floats(2, 3, 3)), out=g.tensor(I8, q=scaled(step)))
    gates = [weights(units, width) for width in (3, outputs) for _ in range(4)]
    gates += [None] * 3 + [bias(units, gain_step / 1024) for _ in range(4)]
    gates += [weights(outputs, units, greatest=0.25), bias(outputs, step * 0.25 / 127)]
    hidden = g.variable(2, outputs, dtype=I8, q=scaled(step, 3))
    cell = g.variable(2, units, dtype=np.int16, q=scaled(2**-11))
    norms = [weights(units, dtype=np.int16) for _ in range(4)]
    o = {"kind": "UnidirectionalSequenceLSTM", "fusedActivationFunction": TANH, "cellClip": 10}
    y = g.tensor(I8, q=scaled(step, 3))
    g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", x, *gates, hidden, cell, *norms, out=y, **o)
    sums = [g.tensor(np.int16, q=scaled(2**-12)) for _ in range(4)]
    g.subgraph.operators[-1].intermediates = [*sums, g.tensor(I8, q=scaled(step, -40))]
    g.give("DEQUANTIZE", y)


@case(STATEFUL)
def other_recurrences(g):
    def cell():
        return floats(4, 3), floats(4, 4), floats(4), g.variable(2, 4)

    x, step = g.input(floats(2, 5, 3)), g.input(floats(2, 3))
    o = {"fusedActivationFunction": TANH}
    g.give("RNN", step, *cell(), kind="RNN", fusedActivationFunction=RELU)
    g.give("UNIDIRECTIONAL_SEQUENCE_RNN", x, *cell(), kind="SequenceRNN", **o)
    operands, two = (x, *cell(), *cell(), None, None, None), [np.float32] * 2
    g.give("BIDIRECTIONAL_SEQUENCE_RNN", *operands, out=two, kind="BidirectionalSequenceRNN", **o)
    operands = step, floats(6, 3), floats(6, 4), floats(3), g.variable(2, 24)
    g.give("SVDF", *operands, kind="SVDF", rank=2, fusedActivationFunction=RELU)


if __name__ == "__main__":
    corpus = Path(__file__).parent.parent / "fuzz" / "corpus" / "tflite"
    corpus.mkdir(exist_ok=True)
    for name, (fill, _, _) in (CASES | STATEFUL).items():
        (corpus / name).write_bytes(built(fill).to_bytes())
