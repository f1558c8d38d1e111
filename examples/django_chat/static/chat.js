// All that the shop adds to <formation-chat>: how an order looks.

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children); // A string stays text.
  return made;
}

document.querySelector("formation-chat").cards = {
  order: ({ number, goods, euros, status }) =>
    element(
      "div",
      "order",
      element("b", "", `Order ${number}`),
      element("span", "status", status),
      element("span", "", goods),
      element("b", "", `€${euros}`),
    ),
};
