// Serves the Express proxy in each version, bare and behind the usual middleware, and prints the URLs.
import { once } from "node:events";
import { createRequire } from "node:module";
import { expressProxy } from "../../clients/js/src/express.js";
import { Formation } from "../../clients/js/src/index.js";

const require = createRequire(new URL("../../clients/js/", import.meta.url));
const [url, secret] = process.argv.slice(2);
const formation = new Formation({ url, installId: "install", secret });
const urls = {};

for (const [version, express] of Object.entries({ 4: require("express-4"), 5: require("express") })) {
  for (const isBare of [true, false]) {
    const app = express();
    const gone = new Set();
    if (!isBare) {
      app.use(
        require("compression")({ threshold: 0 }),
        express.json(),
        express.urlencoded({ extended: false }),
      );
      app.use(require("express-session")({ secret: "test", resave: false, saveUninitialized: false }));
    }
    app.post("/login", (req, res) => (req.session && (req.session.user = req.get("x-user")), res.end()));
    app.post("/logout", (req, res) =>
      req.session ? req.session.destroy(() => res.end()) : (gone.add(req.get("x-user")), res.end()),
    );
    const options = {
      actorId: async (req) => !gone.has(req.get("x-user")) && req.get("x-user"),
      actorName: () => "Ann",
      allow: ["list", "attachments"],
      context: (req) => ({ plan: req.get("x-plan") }),
      clientTools: [{ name: "ask_user", description: "Asks.", parameters: { type: "object" } }],
      origins: ["https://friend.example"],
      maxFileBytes: 300_000,
    };
    app.use("/feed/:key", expressProxy(formation, options));
    const server = app.listen(0, "127.0.0.1");
    await once(server, "listening");
    urls[`express${version}${isBare ? "" : "-parsed"}`] = `http://127.0.0.1:${server.address().port}`;
  }
}
console.log(JSON.stringify(urls));
