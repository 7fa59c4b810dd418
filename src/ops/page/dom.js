// Describes markup, and changes only those nodes that differ from the description. So a selection, the focus
// and a screen reader's place all outlast an update. A string only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

// An element. `key` tells it from its siblings when their order changes. A child or an attribute that is
// null, undefined or false is left out.
export const h = (tag, { key, ...attributes }, ...children) => ({ tag, key, attributes, children });

const svgTags = new Set(["svg", "polygon", "polyline"]);
const made = new WeakMap(); // The key and the attributes that each node was last given.
const isPresent = (value) => value !== null && value !== undefined && value !== false;

function create({ tag }) {
  if (!tag) return document.createTextNode("");
  return svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function update(node, key, wanted) {
  if (wanted.tag) {
    for (const name of Object.keys({ ...made.get(node)?.attributes, ...wanted.attributes })) {
      setAttribute(node, name, wanted.attributes[name]);
    }
    fill(node, wanted.children);
  } else if (node.data !== wanted) {
    node.data = wanted;
  }
  made.set(node, { key, attributes: wanted.attributes });
}

export function setAttribute(node, name, value) {
  if (!isPresent(value)) node.removeAttribute(name);
  else if (node.getAttribute(name) !== String(value)) node.setAttribute(name, value);
}

export function hasSelection(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

// Makes these the children of `parent`.
export function fill(parent, ...children) {
  const unused = new Map([...parent.childNodes].map((node) => [made.get(node)?.key ?? node, node]));
  const seen = new Map();
  const nodes = children.flat(Infinity).filter((child) => isPresent(child) && child !== "").map((child) => {
    const kind = `${child.tag} ${child.key}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    const key = `${seen.get(kind)} ${kind}`;
    const node = unused.get(key) ?? create(child);
    unused.delete(key);
    update(node, key, child);
    return node;
  });
  for (const node of unused.values()) node.remove();

  // A node that is moved loses its selection and its focus, so the others move around it.
  const inUse = nodes.find((node) => node.parentNode && (node.contains(document.activeElement) || hasSelection(node)));
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || node === inUse) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}
