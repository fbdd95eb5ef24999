// Bundles the page into ../bundle, which is committed, so that building phased needs no Node.js.
import { readdir, readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const { metafile } = await build({
  entryPoints: { page: "main.ts" },
  outdir: "../bundle",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
});

const libraries = new Set(Object.keys(metafile.inputs).flatMap((path) => path.match(/^node_modules\/[^/]+/) ?? []));
let licences = "";
for (const folder of [...libraries].sort()) {
  const name = (await readdir(folder)).find((file) => /^licen[cs]e/i.test(file));
  licences += `\n==> ${folder.split("/")[1]} <==\n\n${await readFile(`${folder}/${name}`, "utf8")}`;
}
await writeFile("../bundle/LICENSES", licences);
