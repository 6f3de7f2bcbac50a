import { readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

/** ECharts' licence asks that its NOTICE, and the licence of the d3 code in it, travel with it. */
const notices: Plugin = {
  name: "notices",
  generateBundle() {
    const texts = ["NOTICE", "licenses/LICENSE-d3"].map((name) => readFileSync(`node_modules/echarts/${name}`, "utf8"));
    this.emitFile({ type: "asset", fileName: "console/notices.txt", source: texts.join("\n\n") });
  },
};

export default defineConfig({
  base: "./",
  plugins: [notices],
  build: {
    outDir: "../src/mishu/server/console_files",
    emptyOutDir: true,
    assetsDir: "console",
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 700,
    license: { fileName: "console/licenses.txt" },
  },
});
