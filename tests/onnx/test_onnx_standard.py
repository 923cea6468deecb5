"""Holds the reader to the onnx package: to the node cases that it generates, and to its schemas."""

import re
import warnings
from collections import namedtuple

import numpy as np
import onnx
import pytest
from onnx import defs, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_support import case_runner

# Generating the cases takes longer than running them, so one worker has all these tests.
pytestmark = pytest.mark.xdist_group("node_cases")

Case = namedtuple("Case", "name model inputs outputs rtol atol")

# The operators that docs/formats.md lists as not read.
UNREAD = re.compile(
    r"ImageDecoder|LinearAttention"
    r"|SequenceMap|Optional.*|Multinomial|MaxRoiPool"
    r"|DequantizePacked|String.*|RegexFullMatch|TfIdfVectorizer|.*\..*"
)
# The only other reasons for which a case may be refused.
REFUSALS = re.compile(
    r"(element type|a tensor of) (b?float\d|u?int[24]\b|string|complex)|is not a tensor"
    r"|training mode is not supported|needs a sampling_ratio|its window has 4 axes"
    r"|is a sequence, which"
)
# These run, and give other values than the case expects.
DISPUTED = re.compile(
    # It counts what rounding up adds as padding. ONNX 1.21, ONNX Runtime and PyTorch do not.
    r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
    # Its input is nearer to -1 than an argument, which is f32, can be.
    r"|test_log1p_near_negative_one_float64"
    # The formula that they spell out cannot give the result, in ONNX's own evaluator either.
    r"|test_logsoftmax_small_log_probability_.*_expanded(_ver18)?"
)
# They draw random numbers, so only types and shapes can agree; see test_onnx_signals.py.
RANDOM = ("test_bernoulli",)
# These have results near 0 beside far larger ones, and are held to 1e-6 of the largest.
CANCELLING = ("test_dft", "test_stft", "test_geglu")
# It rounds to f16 after every node, where tactus rounds once: they differ by two steps of f16.
TOLERANCES = {"test_attention_4d_causal_fp16_expanded": 1.5e-3}
# Their first versions give a default of the wrong type or spelling, which is refused.
MISPRINTED = {"GlobalLpPool", "LpPool", "GRU"}


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def is_plain(value):
    return isinstance(value, np.ndarray | np.generic) and value.dtype.char in "?bBhHiIlLqQefd"


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        found = collect_testcases()
    return [
        Case(c.name, c.model, [*map(as_array, ins)], [*map(as_array, outs)], c.rtol, c.atol)
        for c in found
        for ins, outs in c.data_sets
    ]


@pytest.fixture
def attempt(programs, tmp_path):
    """Gives a model's outputs, or the message that refuses it. Inputs that no .npy file can hold
    are left out, since their model must be refused anyway."""
    with case_runner(programs, tmp_path) as run:
        yield lambda model, inputs: run(model, inputs if all(map(is_plain, inputs)) else [])


def is_excused(message):
    if "unsupported operators" in message:
        return all(map(UNREAD.fullmatch, re.findall(r'([\w.]+) \("', message)))
    return REFUSALS.search(message)


def agrees(ours, theirs, case):
    theirs = np.asarray(theirs)
    dtype = np.float32 if theirs.dtype == np.float64 else theirs.dtype
    if (ours.dtype, ours.shape) != (dtype, theirs.shape):
        return False
    if case.name.startswith(RANDOM):
        return set(ours.flat) <= {0, 1}
    if ours.dtype.kind != "f":
        return np.array_equal(ours, theirs)
    atol = 1e-6 * np.abs(theirs).max() if case.name.startswith(CANCELLING) else 0
    rtol, atol = TOLERANCES.get(case.name, case.rtol), max(case.atol, atol)
    return np.allclose(ours.astype(float), theirs.astype(float), rtol, atol, equal_nan=True)


def test_every_node_case_passes_or_is_refused_by_name(cases, attempt):
    surprises, passed = [], 0
    for case in cases:
        got = attempt(case.model, case.inputs)
        if isinstance(got, str):
            surprises += [] if is_excused(got) else [f"{case.name}: {got}"]
            continue
        right = all(agrees(*pair, case) for pair in zip(got, case.outputs, strict=True))
        passed += right
        if right == bool(DISPUTED.fullmatch(case.name)):
            surprises.append(f"{case.name}: {'it now passes' if right else 'the values differ'}")
    print(f"{passed} of {len(cases)} pass")
    assert not surprises, "\n".join(surprises)


def edited(model, opset=None, inputs=(), outputs=(), attributes=()):
    """A copy of a model of one node, with more in that node."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    node = model.graph.node[0]
    node.input.extend(inputs)
    node.output.extend(outputs)
    node.attribute.extend(attributes)
    model.opset_import[0].version = opset or model.opset_import[0].version
    return model


def same(got, want):
    return all(np.array_equal(a, b, equal_nan=True) for a, b in zip(got, want, strict=True))


def is_valid(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def ignored_parts(schema, model, run):
    """What an operator accepts although the standard does not have it."""
    node = model.graph.node[0]
    if '"novel"' not in str(run(edited(model, attributes=[helper.make_attribute("novel", 1)]))):
        yield "an attribute"
    if schema.max_input < 99:
        gaps = [""] * (schema.max_input - len(node.input))
        longer = edited(model, inputs=[*gaps, "novel"])
        longer.graph.initializer.append(numpy_helper.from_array(np.array([1]), "novel"))
        if f'input {schema.max_input} ("novel")' not in str(run(longer)):
            yield "an input"
    if schema.max_output < 99:
        gaps = [""] * (schema.max_output - len(node.output))
        if f"output {schema.max_output} " not in str(run(edited(model, outputs=[*gaps, "novel"]))):
            yield "an output"
    later = run(edited(model, opset=defs.onnx_opset_version() + 1))
    if "is newer than tactus" not in str(later) and schema.attributes and schema.name != "Constant":
        yield "a later opset"


def wrong_defaults(schema, model, run):
    """Spelling out the defaults of a version must change nothing."""
    model = edited(model, opset=schema.since_version)
    if not is_valid(model):
        return
    want = run(model)
    given = {a.name for a in model.graph.node[0].attribute}
    defaults = [
        a.default_value
        for a in schema.attributes.values()
        if a.default_value.type and a.name not in given
    ]
    if isinstance(want, str):
        yield from [] if is_excused(want) or schema.since_version < 7 else [want]
    elif isinstance(got := run(edited(model, attributes=defaults)), str):
        yield from [] if schema.since_version == 1 and schema.name in MISPRINTED else [got]
    elif not same(got, want):
        yield "its defaults differ"


def test_every_operator_follows_its_schemas(cases, attempt):
    versions = {}
    for schema in defs.get_all_schemas_with_history():
        has_no_case = re.match("Random|Loop|(?!Reverse).*Sequence", schema.name)
        if not schema.domain and not UNREAD.fullmatch(schema.name) and not has_no_case:
            versions.setdefault(schema.name, []).append(schema)

    examples = {}  # For each operator, the case that leaves the most to defaults.
    single = [case for case in cases if len(case.model.graph.node) == 1]
    for case in sorted(single, key=lambda case: len(case.model.graph.node[0].attribute)):
        op = case.model.graph.node[0].op_type
        wanted = op in versions and op not in examples and "expanded" not in case.name
        if wanted and not isinstance(attempt(case.model, case.inputs), str):
            examples[op] = case
    assert set(examples) == set(versions)

    surprises = []
    for op, case in examples.items():

        def run(model, inputs=case.inputs):
            return attempt(model, inputs)

        newest = max(versions[op], key=lambda schema: schema.since_version)
        surprises += [f"{op} ignores {part}" for part in ignored_parts(newest, case.model, run)]
        for schema in versions[op]:
            found = wrong_defaults(schema, case.model, run)
            surprises += [f"{op}-{schema.since_version}: {text}" for text in found]
    assert not surprises, "\n".join(surprises)


def in_f16(model):
    model = edited(model)
    for port in [*model.graph.input, *model.graph.output]:
        if port.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
            port.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    return model


def test_every_operator_on_f16_rounds_only_its_result(cases, attempt):
    """The first input is in the hundreds, where an f16 square overflows and a sum loses bits."""
    surprises, tried = [], set()
    for case in cases:
        plain = case.inputs and all(map(is_plain, case.inputs))
        if len(case.model.graph.node) > 1 or not plain or case.inputs[0].dtype != np.float32:
            continue
        with np.errstate(over="ignore"):
            inputs = [np.float32(300) * case.inputs[0], *case.inputs[1:]]
            narrow = [x.astype(np.float16) if x.dtype == np.float32 else x for x in inputs]
            want = attempt(case.model, [x.astype(y.dtype) for x, y in zip(narrow, inputs)])
            if isinstance(want, str) or not is_valid(model := in_f16(case.model)):
                continue
            tried.add(model.graph.node[0].op_type)
            got = attempt(model, narrow)
            if isinstance(got, str) or not all(
                np.allclose(ours, theirs.astype(ours.dtype), 1e-3, 1e-7, equal_nan=True)
                for ours, theirs in zip(got, want)
            ):
                surprises.append(case.name)
    assert {"LRN", "LpPool", "Mean", "Gemm", "SoftmaxCrossEntropyLoss"} <= tried
    assert not surprises, "\n".join(surprises)
