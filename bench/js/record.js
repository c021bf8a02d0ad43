// record.js PORT COUNT FILE: saves the frames in which a server streams its events to the client.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import net from "node:net";
import { connect, decodeStream, encode } from "../../js/dist/node/index.js";

const [port, count, file] = process.argv.slice(2);
const pieces = [];
const tap = net.createServer({ allowHalfOpen: true }, (near) => {
  const far = net.connect(+port, "127.0.0.1");
  far.on("data", (piece) => pieces.push(piece));
  near.pipe(far).pipe(near);
});
await once(tap.listen(0, "127.0.0.1"), "listening");

const api = await connect(`tcp://127.0.0.1:${tap.address().port}`, { describe: false });
const events = [];
for await (const event of api.$stream("replay", +count)) events.push(event);
await api.$close();
tap.close();

const all = Buffer.concat(pieces);
const { value: greeting } = await decodeStream([all.subarray(0, 1024)]).next();
writeFileSync(`${file}.frames`, all.subarray(encode(greeting).length));
writeFileSync(`${file}.json`, JSON.stringify(events));
