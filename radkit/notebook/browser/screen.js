// What the slider and the live view share. Text from a trace only ever becomes an image or a text node.

function element(tag, className, properties = {}) {
  return Object.assign(document.createElement(tag), { className }, properties);
}

function button(label, onclick) {
  return element("button", "", { textContent: label, onclick });
}

function screen(el, ...controls) {
  const bar = element("div", "radkit-bar");
  const caption = element("div", "radkit-caption");
  const image = element("img", "radkit-picture");
  bar.append(...controls);
  el.classList.add("radkit-view");
  el.replaceChildren(bar, caption, image);
  return (svg, words) => {
    image.src = "data:image/svg+xml," + encodeURIComponent(svg);
    image.alt = caption.title = caption.textContent = words;
  };
}
