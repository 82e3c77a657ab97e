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

/** A file of the output folder as a relative address. */
const address = (path) => path.split("/").map(encodeURIComponent).join("/");

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** The item after `current`, going round. */
const after = (items, current) => items[(items.indexOf(current) + 1) % items.length];

/** A case's name, with its folders dimmed. */
function nameParts(name) {
  const cut = name.lastIndexOf("/") + 1;
  return [element("span.folder", {}, name.slice(0, cut)), element("span.file", {}, name.slice(cut))];
}

