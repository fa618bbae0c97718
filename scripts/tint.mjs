// Has Tint, the WGSL compiler of Chrome, validate each kernel in a folder. It is stricter than wgpu.
//   node scripts/tint.mjs FOLDER      after install_dawn from environment.sh
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { create } from "../.venv-dawn/node_modules/webgpu/index.js";

const dawn = create(["backend=null"]);
const device = await (await dawn.requestAdapter()).requestDevice();
const folder = process.argv[2];
const names = readdirSync(folder).sort();
let refused = 0;
for (const name of names) {
  const code = readFileSync(join(folder, name), "utf8");
  device.pushErrorScope("validation");
  const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
  await device.popErrorScope();
  const error = messages.find((message) => message.type === "error");
  if (error) {
    refused++;
    console.log(`${name}:${error.lineNum}: ${error.message}\n${code.split("\n")[error.lineNum - 1]}`);
  }
}
console.log(`Tint refused ${refused} of ${names.length} kernels`);
process.exit(refused || !names.length ? 1 : 0);
