// The audio thread's side: a tac_processor inside an AudioWorkletProcessor.
import loadTactus from "./tactus.js";

const MAX_BLOCK = 1024;

// Emscripten's clock, which a worklet lacks.
globalThis.performance ??= { now: Date.now };

class Player extends AudioWorkletProcessor {
  static parameterDescriptors = [
    { name: "knob", minValue: 0, maxValue: 1, defaultValue: 0.5, automationRate: "k-rate" },
  ];

  constructor({ processorOptions }) {
    super();
    const started = this.start(processorOptions.wasm);
    this.port.onmessage = ({ data: { file, reply } }) =>
      started
        .then(() => this.open(new Uint8Array(file)))
        .then(() => reply.postMessage(null), (error) => reply.postMessage(error.message));
  }

  async start(wasm) {
    const tactus = await loadTactus({ wasmBinary: wasm, locateFile: (name) => name });
    this.processor = tactus._player_new(sampleRate, MAX_BLOCK);
    this.samples = tactus._malloc(MAX_BLOCK * Float32Array.BYTES_PER_ELEMENT);
    if (!this.processor || !this.samples) throw new Error(`cannot play at ${sampleRate} Hz`);
    this.tactus = tactus;
  }

  // There is no other thread to load on, so the sound stops meanwhile.
  open(file) {
    const { tactus } = this;
    const copy = tactus._malloc(file.length);
    if (!copy) throw new Error("the file is too large");
    tactus.HEAPU8.set(file, copy);
    const problem = tactus._player_open(this.processor, copy, file.length);
    tactus._free(copy);
    if (problem) throw new Error(tactus.UTF8ToString(problem));
  }

  // An input with no source has no channel. Plain loops leave no garbage to collect.
  process(inputs, outputs, parameters) {
    if (!this.tactus) return true;
    const input = inputs[0][0];
    const output = outputs[0][0];
    const heap = this.tactus.HEAPF32;
    const first = this.samples / Float32Array.BYTES_PER_ELEMENT;
    this.tactus._tac_processor_set_knob(this.processor, 0, parameters.knob[0]);
    for (let at = 0; at < output.length; at += MAX_BLOCK) {
      const frames = Math.min(output.length - at, MAX_BLOCK);
      for (let i = 0; i < frames; i++) heap[first + i] = input ? input[at + i] : 0;
      this.tactus._tac_processor_process(this.processor, this.samples, this.samples, frames);
      for (let i = 0; i < frames; i++) output[at + i] = heap[first + i];
    }
    return true;
  }
}

registerProcessor("tactus", Player);
