// The pipes to the parent. Requests are JSON with a length in front, and replies are JSON lines.

const { stdin, stdout, exit } = Deno;
const { parse, stringify } = JSON;
const decoder = new TextDecoder();
const encoder = new TextEncoder();

function read(size) {
  const bytes = new Uint8Array(size);
  for (let filled = 0; filled < size;) {
    filled += stdin.readSync(bytes.subarray(filled)) ?? exit(0);
  }
  return bytes;
}

export function receive() {
  const size = new DataView(read(8).buffer).getBigUint64(0, true);
  return parse(decoder.decode(read(Number(size))));
}

// False if the message is too long to send.
export function send(message, limit = Infinity) {
  const text = stringify(message, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
  const bytes = encoder.encode(text + "\n");
  if (bytes.length > limit) return false;
  for (let written = 0; written < bytes.length;) written += stdout.writeSync(bytes.subarray(written));
  return true;
}
