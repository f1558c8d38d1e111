// Durable Streams' development server, which its makers say is not for production.
// It is file-backed: it syncs each append to disk before readers see it.
const { DurableStreamTestServer, FileBackedStreamStore } = require("@durable-streams/server");

const server = new DurableStreamTestServer({ host: "127.0.0.1", port: Number(process.env.PORT), compression: false });
// With its default of 100 it closes files that are being written, and refuses those appends.
server.store = new FileBackedStreamStore({ dataDir: process.argv[2], maxFileHandles: 4096 });
server.start();
