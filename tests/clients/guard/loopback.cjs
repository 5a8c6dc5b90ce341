// Load with --require: the client then can only reach loopback. Node's http and fetch both connect through here.
const net = require("node:net");

const LOOPBACK = new Set(["127.0.0.1", "localhost", "::1"]);
const connect = net.Socket.prototype.connect;

net.Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const host = (typeof first === "object" ? first.host : typeof second === "string" && second) || "localhost";
  if (!LOOPBACK.has(host)) throw new Error(`Loopback guard: ${host} is not loopback`);
  return connect.apply(this, args);
};
