// DOM helpers. Users' text is only inserted as text nodes.

const $ = (id) => document.getElementById(id);
const formatPercent = (rate) => (rate == null ? "–" : `${(rate * 100).toFixed(1)}%`);
const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function createElement(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) if (child != null && child !== false) node.append(child);
  return node;
}

// Long names are truncated at the start, because they usually differ at the end.
const createNameNode = (name, className = "") =>
  createElement("span", { className: `name ${className}`, title: name }, createElement("bdi", {}, name));

const createLinkButton = (onclick, ...children) =>
  createElement("button", { className: "link", onclick }, children);

// Fills `select` from [value, label] pairs, and hides it if it has fewer than two options.
function setOptions(select, options, value = options[0]?.[0]) {
  select.replaceChildren();
  for (const [value, label] of options) select.append(new Option(label, value));
  select.value = value;
  select.parentElement.hidden = options.length < 2;
}

const UNSPACED_SCRIPT_PATTERN =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
let tabooPattern = null;

function setTabooWords(words) {
  const patterns = words
    .toSorted((a, b) => b.length - a.length)
    .map((word) => {
      const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
      return UNSPACED_SCRIPT_PATTERN.test(word) ? literal : `(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`;
    });
  tabooPattern = patterns.length ? new RegExp(`(${patterns.join("|")})`, "giu") : null;
}

const maskWord = (word) => [...word][0] + "*".repeat(Math.max([...word].length - 1, 1));

// Masks permanently, for text inside a control that has its own click handler.
const maskText = (text) => (tabooPattern ? text.replace(tabooPattern, maskWord) : text);

// Nodes for `text`, in which each taboo word is masked until it is clicked.
function createMaskedNodes(text) {
  if (!tabooPattern) return [text];
  return text.split(tabooPattern).map((part, index) => {
    if (index % 2 === 0) return part;
    const mask = createElement("button", { className: "mask", title: "Show the taboo word" }, maskWord(part));
    mask.onclick = (event) => {
      event.stopPropagation();
      mask.textContent = mask.textContent === part ? maskWord(part) : part;
    };
    return mask;
  });
}

const createTranscriptNode = (text) => createElement("bdi", {}, createMaskedNodes(text));
