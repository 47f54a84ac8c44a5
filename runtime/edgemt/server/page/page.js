// Whatever comes from the user or the server goes into the page as text, never as markup.

const $ = (id) => document.getElementById(id);
const AUTO = "auto";

let settings, languages;
// Each new request aborts the one before it, so an old answer can never replace a newer one.
let typing = new AbortController();
let uploading = new AbortController();

async function call(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Is edgemt serve still running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `The server answered with status ${response.status}.`);
}

function choices() {
  return { source: $("source").value, target: $("target").value, api_key: $("key").value };
}

async function postText(q, signal) {
  const body = JSON.stringify({ ...choices(), q });
  const headers = { "Content-Type": "application/json" };
  return (await call("translate", { method: "POST", headers, body, signal })).json();
}

async function postFile(file, signal) {
  const body = new FormData();
  for (const field of Object.entries({ ...choices(), file })) body.append(...field);
  return (await call("translate_file", { method: "POST", body, signal })).json();
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const languageOf = (code) => languages.find((language) => language.code === code);

function showWarnings(list, warnings = []) {
  list.replaceChildren(...warnings.map((textContent) => element("li", { textContent })));
}

function showTranslation({ translatedText = "", warnings, detectedLanguage, error = "" }) {
  const detected = detectedLanguage?.language;
  Object.assign($("translation"), { textContent: translatedText, lang: $("target").value });
  $("translation").setAttribute("aria-busy", false);
  $("status").textContent = detected ? `Detected: ${languageOf(detected)?.name ?? detected}` : "";
  $("error").textContent = error;
  $("copy").disabled = !translatedText;
  showWarnings($("warnings"), warnings);
}

async function translateText(pause = 0) {
  typing.abort();
  const { signal } = (typing = new AbortController());
  const q = $("text").value;
  const counts = [[...q].length, settings.charLimit].map((count) => count.toLocaleString("en"));
  $("count").textContent = counts.join(" / ");
  if (!q.trim()) return showTranslation({});
  $("translation").setAttribute("aria-busy", true);
  $("status").textContent = "Translating…";
  $("copy").disabled = true;
  await new Promise((resolve) => setTimeout(resolve, pause));
  const answer = await postText(q, signal).catch((error) => ({ error: error.message }));
  if (!signal.aborted) showTranslation(answer);
}

async function fetchTranslatedFile(file, signal) {
  if (file.size > settings.fileByteLimit) {
    throw new Error(`${file.name} is past the limit of ${settings.fileByteLimit / 1e6} MB.`);
  }
  const name = file.name.replace(/\.[^.]*$/, (suffix) => `.${$("target").value}${suffix}`);
  const { translatedFileUrl, warnings } = await postFile(file, signal);
  // The server gives the file out once. The copy in the page can be saved any number of times.
  const response = await call(`download_file/${translatedFileUrl.split("/").pop()}`, { signal });
  return { name, warnings, blob: await response.blob() };
}

function showFile({ status = "", error = "", warnings }) {
  const older = $("file-status").querySelector("a");
  if (older) URL.revokeObjectURL(older.href);
  $("file-status").replaceChildren(status);
  $("file-error").textContent = error;
  showWarnings($("file-warnings"), warnings);
}

async function translateFile([file, ...others]) {
  if (!file) return;
  uploading.abort();
  const { signal } = (uploading = new AbortController());
  if (others.length) return showFile({ error: "Drop one file at a time." });
  showFile({ status: `Translating ${file.name}…` });
  try {
    const { name, warnings, blob } = await fetchTranslatedFile(file, signal);
    if (signal.aborted) return;
    const href = URL.createObjectURL(blob);
    showFile({ status: element("a", { href, download: name, textContent: `Save ${name}` }), warnings });
  } catch (error) {
    if (!signal.aborted) showFile({ error: error.message });
  }
}

function offer(select, offered, wanted) {
  select.replaceChildren(...offered.map(({ code, name }) => new Option(name, code)));
  select.value = (offered.find(({ code }) => code === wanted) ?? offered[0]).code;
}

function chooseTarget(wanted) {
  const source = languageOf($("source").value);
  const targets = source?.targets ?? languages.flatMap((language) => language.targets);
  offer($("target"), languages.filter(({ code }) => targets.includes(code)), wanted);
  $("swap").hidden = !languageOf($("target").value).targets.includes(source?.code);
  $("text").lang = source?.code ?? "";
  translateText();
}

function swap() {
  const source = $("source").value;
  $("source").value = $("target").value;
  if (!$("copy").disabled) $("text").value = $("translation").textContent;
  chooseTarget(source);
}

async function copy() {
  getSelection().selectAllChildren($("translation"));
  try {
    await navigator.clipboard.writeText($("translation").textContent);
    $("status").textContent = "Copied.";
  } catch {
    // Without HTTPS, a page on another device has no clipboard.
    $("status").textContent = "Selected, for you to copy.";
  }
}

function listen() {
  $("text").oninput = $("key").oninput = () => translateText(settings.frontendTimeout);
  $("source").onchange = $("target").onchange = () => chooseTarget($("target").value);
  $("swap").onclick = swap;
  $("copy").onclick = copy;
  $("choose").onclick = () => $("file").click();
  $("file").onchange = () => {
    translateFile($("file").files);
    $("file").value = ""; // So that the same file can be chosen again.
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      $("drop").classList.toggle("ready", type === "dragover");
      if (type === "drop") translateFile(event.dataTransfer.files);
    });
  }
}

async function start() {
  const get = async (path) => (await call(path)).json();
  [settings, languages] = await Promise.all([get("frontend/settings"), get("languages")]);
  languages.sort((one, other) => one.name.localeCompare(other.name));
  // The settings spell some codes in another way, so their languages are found by name.
  const codeOf = ({ name }) => languages.find((language) => language.name === name)?.code;
  const sources = languages.filter(({ targets }) => targets.length);
  offer($("source"), [{ code: AUTO, name: "Detect language" }, ...sources], codeOf(settings.language.source));
  chooseTarget(codeOf(settings.language.target));
  $("key-row").hidden = !settings.keyRequired;
  $("file").accept = settings.supportedFilesFormat.join();
  $("formats").textContent = `${settings.supportedFilesFormat.join(" ")}, up to ${settings.fileByteLimit / 1e6} MB`;
  listen();
}

start().catch((error) => ($("error").textContent = error.message));
