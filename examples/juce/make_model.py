"""make_model.py OUT.onnx writes the plug-in's built-in model, a bitcrusher."""

import json
import sys

import onnx

GRAPH = """
<ir_version: 9, opset_import: ["" : 20]>
bitcrusher (float[1, 1, time] dry, float resolution, float gain, float mix)
    => (float[1, 1, time] crushed)
{
    loud = Mul(dry, gain)
    saturated = Tanh(loud)
    scaled = Mul(saturated, resolution)
    rounded = Round(scaled)
    wet = Div(rounded, resolution)
    change = Sub(wet, dry)
    part = Mul(change, mix)
    crushed = Add(dry, part)
}
"""
KNOBS = {"resolution": (1, 4, 64), "gain": (0.5, 2, 20), "mix": (0, 0.75, 1)}

model = onnx.parser.parse_model(GRAPH)
for name, (least, initial, greatest) in KNOBS.items():
    knob = {"least": least, "initial": initial, "greatest": greatest}
    model.metadata_props.add(key=f"tactus.knob.{name}", value=json.dumps(knob))
onnx.save(model, sys.argv[1])
