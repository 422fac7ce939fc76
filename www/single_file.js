// Starts the page from the files that are packed in it. scripts/pack-site puts this behind the page's own module.
const packed = new Map([...document.querySelectorAll("[data-path]")].map((tag) => [tag.dataset.path, tag]));
const start = document.querySelector("[data-start]")?.dataset.start ?? "";

// What a user has saved in this file must not be carried into the next one.
document.querySelectorAll("[data-saved]").forEach((tag) => tag.remove());
const source = document.documentElement.outerHTML;
const template = new Blob(["<!doctype html>\n", source.slice(0, source.lastIndexOf("</body>"))]);

async function unpack(path) {
  const { textContent, dataset } = packed.get(path);
  // A course platform may forbid fetching a data URL.
  const letters = atob(textContent.slice(textContent.indexOf(",") + 1));
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
  const stored = new Blob([bytes]);
  if ("saved" in dataset) return stored;
  return new Response(stored.stream().pipeThrough(new DecompressionStream("gzip"))).blob();
}

const [glue, workerCode] = await Promise.all([unpack("worker.js"), unpack("worker_bg.wasm")]);
const loader = `\nonmessage = ({ data }) => {
  onmessage = null;
  wasm_bindgen({ module_or_path: data.arrayBuffer() }).catch(reportError);
};`;
const workerAddress = URL.createObjectURL(new Blob([glue, loader], { type: "text/javascript" }));

globalThis.footpointPack = {
  template,
  start,
  files(path) {
    const paths = [...packed.keys()].filter((own) => own === path || own.startsWith(`${path}/`));
    return Promise.all(paths.map(async (own) => new File([await unpack(own)], own)));
  },
  newWorker() {
    const worker = new Worker(workerAddress);
    worker.postMessage(workerCode);
    return worker;
  },
};
await __wbg_init({ module_or_path: (await unpack("page_bg.wasm")).arrayBuffer() });
