// Makes a node like another by changing only what differs, so that focus, scrolling and selected text survive.

export function morph(node, wanted) {
  if (node.isEqualNode(wanted)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && name !== "open") node.removeAttribute(name); // Only the reader closes a <details>.
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  if (!node.hasAttribute("data-own")) morphChildren(node, wanted);
}

// Moving an element resets it, so each one that stays is left in place and the new ones go in around it.
function morphChildren(parent, wanted) {
  const have = keyed(parent);
  const want = keyed(wanted);
  for (const [key, node] of have) if (!want.has(key)) node.remove();
  let next = parent.firstChild;
  for (const [key, child] of want) {
    const existing = have.get(key);
    if (existing && existing === next) next = next.nextSibling;
    else parent.insertBefore(existing ?? child, next);
    if (existing) morph(existing, child);
  }
}

// An element is known by its id, or by its tag and turn. A text is known by the element before it.
function keyed(parent) {
  const nodes = new Map();
  const turns = {};
  let key = "";
  for (const node of parent.childNodes) {
    if (node.nodeType !== Node.ELEMENT_NODE) {
      key += "+";
    } else if (node.id) {
      key = `${node.nodeName}#${node.id}#`;
    } else {
      turns[node.nodeName] = (turns[node.nodeName] ?? 0) + 1;
      key = `${node.nodeName} ${turns[node.nodeName]}`;
    }
    nodes.set(key, node);
  }
  return nodes;
}
