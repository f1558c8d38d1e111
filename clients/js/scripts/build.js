// Makes src/element into one file, for this package and for the Python client. With --check it only compares.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

import { build, transform } from "esbuild";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const COPIES = ["dist/element.js", "../python/src/formation_client/static/formation_client/element.js"];

const cssAsText = {
  name: "css-as-text",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.css$/ }, async ({ path }) => {
      const { code } = await transform(readFileSync(path, "utf8"), { loader: "css", minify: true });
      return { contents: code, loader: "text" };
    }),
};

function licenceOf(name) {
  const folder = join(ROOT, "node_modules", name);
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return `${name}\n\n${readFileSync(join(folder, file), "utf8").replaceAll("\r", "").trim()}`;
}

const { outputFiles, metafile } = await build({
  absWorkingDir: ROOT,
  entryPoints: ["src/element/index.js"],
  bundle: true,
  format: "esm",
  target: "es2023",
  minify: true,
  legalComments: "none",
  preserveSymlinks: true,
  metafile: true,
  write: false,
  plugins: [cssAsText],
});
const packages = Object.keys(metafile.inputs).flatMap(
  (path) => /^node_modules\/([^/]+)/.exec(path)?.[1] ?? [],
);
const notices = [...new Set(packages)].sort().map(licenceOf).join("\n\n---\n\n");
const text = `// Generated from clients/js/src/element by \`npm run build\`. The licences of what it includes are at the end.
${outputFiles[0].text}/*!\n${notices}\n*/\n`;

for (const path of COPIES.map((copy) => join(ROOT, copy))) {
  if (!process.argv.includes("--check")) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } else if (readFileSync(path, "utf8") !== text) {
    console.error(`${path} is out of date. Run \`npm run build\` in clients/js.`);
    process.exitCode = 1;
  }
}
