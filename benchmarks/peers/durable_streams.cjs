// The Durable Streams server, file-backed: it syncs each append to disk before readers see it.
const { DurableStreamTestServer } = require("@durable-streams/server");

const options = { host: "127.0.0.1", port: Number(process.env.PORT), dataDir: process.argv[2], compression: false };
new DurableStreamTestServer(options).start();
