// Finds and makes elements.

export const byID = (id) => document.getElementById(id);

export const copyOf = (templateID) => byID(templateID).content.cloneNode(true);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const tableRow = (properties, cells) => element("tr", properties, ...cells.map((cell) => element("td", {}, cell)));
