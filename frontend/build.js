import { build } from "esbuild";
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

const vendor = "../static/vendor";

const { metafile } = await build({
  entryPoints: ["codemirror.js"],
  outfile: `${vendor}/codemirror.js`,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
  banner: { js: "/* CodeMirror 6. The licences are in LICENSES.txt, beside this file. */" },
});
copyFileSync("node_modules/htmx.org/dist/htmx.min.js", `${vendor}/htmx.min.js`);

const bundled = Object.keys(metafile.inputs).flatMap((path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
const notices = [...new Set([...bundled, "node_modules/htmx.org"])].sort().map((folder) => {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`));
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  return `${name} ${version}\n\n${readFileSync(`${folder}/${licence}`, "utf8").trim()}\n`;
});
writeFileSync(`${vendor}/LICENSES.txt`, notices.join(`\n${"-".repeat(80)}\n\n`));
