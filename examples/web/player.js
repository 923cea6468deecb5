// The page's side: a mono audio node that plays a capture, and passes sound through until it has one.
export class Player extends AudioWorkletNode {
  static async create(context) {
    await context.audioWorklet.addModule(new URL("worklet.js", import.meta.url));
    const wasm = await fetch(new URL("tactus.wasm", import.meta.url));
    return new Player(context, "tactus", {
      channelCount: 1,
      channelCountMode: "explicit",
      outputChannelCount: [1],
      processorOptions: { wasm: await wasm.arrayBuffer() },
    });
  }

  // Takes a capture's bytes. If it is refused, the last one plays on.
  open(file) {
    const { port1, port2 } = new MessageChannel();
    this.port.postMessage({ file, reply: port2 }, [port2]);
    return new Promise((resolve, reject) => {
      port1.onmessage = ({ data: problem }) => (problem ? reject(new Error(problem)) : resolve());
    });
  }
}
