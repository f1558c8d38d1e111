export const byId = (id) => document.getElementById(id);

export const scroller = byId("transcript");
export const csrfHeader = { "X-CSRFToken": scroller.dataset.csrf };

/** Strings among `children` become text, never HTML. Those that are false or undefined are left out. */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

/** `data` becomes its data attributes. With an `icon`, the label is not shown but still names it. */
export function button(label, data, { look = "quiet", icon } = {}) {
  const made = element("button", `button small ${look}`, icon ? iconOf(icon) : label);
  Object.assign(made.dataset, data);
  return Object.assign(made, { type: "button" }, icon && { ariaLabel: label, title: label });
}

export function iconOf(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `${scroller.dataset.iconsUrl}#${name}`);
  svg.classList.add("icon");
  svg.append(use);
  return svg;
}

/** Gives `shown` the children of `fresh`, keeping the nodes that are alike, and so their focus, selection and scroll. */
export function morph(shown, fresh) {
  const wanted = [...fresh.childNodes];
  while (shown.childNodes.length > wanted.length) shown.lastChild.remove();
  wanted.forEach((node, index) => {
    const old = shown.childNodes[index];
    if (!old) shown.append(node);
    else if (old instanceof Text && node instanceof Text) setText(old, node.data);
    else if (!old.cloneNode().isEqualNode(node.cloneNode())) old.replaceWith(node);
    // A Copy button may be saying "Copied".
    else if (!old.matches("[data-copy]")) morph(old, node);
  });
}

function setText(node, text) {
  if (text.startsWith(node.data)) node.appendData(text.slice(node.length));
  else node.data = text;
}
