// Builds elements. A string child always becomes a text node, so no user's text is ever markup.

const byId = (id) => document.getElementById(id);

/** `element("a.big", { href, onclick }, ...children)`. Children that are null or false are left out. */
function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(2)) {
    if (child != null && child !== false) node.append(child);
  }
  return node;
}

/** How long a long task may keep the page from answering. */
const BUSY_MILLISECONDS = 30;
let busySince = 0;

/** Lets the page answer and draw, if it has not for a while. Long tasks await this often. */
async function breathe() {
  if (performance.now() - busySince < BUSY_MILLISECONDS) return;
  await new Promise((resolve) => {
    // A timer would be slowed to a crawl in a tab that is not in front.
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
  busySince = performance.now();
}

const isSamePixel = (a, b) => a?.[0] === b[0] && a[1] === b[1];

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** The item after `current`, going round. */
const after = (items, current) => items[(items.indexOf(current) + 1) % items.length];

/** A case's name, with its folders dimmed. */
function nameParts(name) {
  const cut = name.lastIndexOf("/") + 1;
  return [element("span.folder", {}, name.slice(0, cut)), element("span.file", {}, name.slice(cut))];
}

