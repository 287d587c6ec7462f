// Bundles src/ into the Python package, with the licence of each library that the bundle holds.
import { createHash } from "node:crypto";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const OUT = "../src/tumorsense/app/static";
const text = (path) => readFileSync(path, "utf8").replaceAll("\r\n", "\n");

// NiiVue's Zarr reader would double the bundle with codecs that are never used here.
const withoutZarr = {
  name: "without-zarr",
  setup(bundler) {
    bundler.onResolve({ filter: /^zarrita$/ }, ({ path }) => ({ path, namespace: "empty" }));
    bundler.onLoad({ filter: /./, namespace: "empty" }, () => ({ contents: "module.exports = {}" }));
  },
};

// A test compares this digest with the sources, and so finds a bundle that was not rebuilt.
const digest = createHash("sha256");
for (const path of ["package-lock.json", ...globSync("src/*").sort()]) digest.update(text(path));

const { metafile } = await build({
  entryPoints: { room: "src/main.js" },
  outdir: OUT,
  bundle: true,
  format: "esm",
  minify: true,
  lineLimit: 2000,
  legalComments: "none",
  banner: { js: `/* Built from viewer/ (${digest.digest("hex")}). Licences: LICENSES.txt */` },
  loader: { ".frag": "text" },
  plugins: [withoutZarr],
  metafile: true,
});

const folders = Object.keys(metafile.inputs).map((path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0]);
const notices = [...new Set(folders.filter(Boolean))].sort().map((folder) => {
  const { name, version } = JSON.parse(text(`${folder}/package.json`));
  // NiiVue's package leaves out the licence that its repository has.
  const licence = name === "@niivue/niivue" ? "niivue-LICENSE" : globSync(`${folder}/{LICENSE*,license}`)[0];
  return `${name} ${version}\n\n${text(licence).trim()}\n`;
});
writeFileSync(`${OUT}/LICENSES.txt`, notices.join(`\n${"-".repeat(80)}\n\n`));
