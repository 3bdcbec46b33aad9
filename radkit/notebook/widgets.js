// The browser's half of widgets.py. Text from a trace only ever becomes an image or a text node.

const POLL_MS = 200;
const PLAY_MS = 650;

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
  el.append(bar, caption, image);
  return (svg, words) => {
    image.src = "data:image/svg+xml," + encodeURIComponent(svg);
    image.alt = caption.title = caption.textContent = words;
  };
}

function scrubber(model, el) {
  const { pieces, frames, captions } = model.get("reel");
  const last = frames.length - 1;
  const slider = element("input", "", { type: "range", max: last, ariaLabel: "Step of the recording" });
  const counter = element("span", "radkit-counter");
  const play = button("Play", () => (timer ? pause() : start()));
  const back = button("Back", () => step(-1));
  const next = button("Next", () => step(1));
  const show = screen(el, play, back, next, slider, counter);
  let timer = null;

  function seek(index) {
    slider.value = index; // The slider keeps it within bounds.
    const at = slider.valueAsNumber;
    counter.textContent = `${at + 1} / ${frames.length}`;
    show(frames[at].map((piece) => pieces[piece]).join(""), captions[at]);
    if (at === last) pause();
  }

  function step(distance) {
    pause();
    seek(slider.valueAsNumber + distance);
  }

  function start() {
    if (slider.valueAsNumber === last) seek(0);
    timer = setInterval(() => seek(slider.valueAsNumber + 1), PLAY_MS);
    play.textContent = "Pause";
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  }

  slider.oninput = () => step(0);
  seek(last);
  return pause;
}

function monitor(model, el) {
  const state = element("span", "radkit-state");
  const stop = button("Stop", () => model.send("stop"));
  const show = screen(el, state, stop);
  let timer = null;

  function update() {
    const following = model.get("following");
    state.textContent = following ? "Live" : "Stopped";
    state.classList.toggle("radkit-following", following);
    stop.hidden = !following;
    show(model.get("svg"), model.get("caption"));
  }

  // The next poll waits for the answer to this one, so that none pile up behind a busy kernel.
  function pollSoon() {
    clearTimeout(timer);
    if (model.get("following")) timer = setTimeout(() => model.send("poll"), POLL_MS);
  }

  for (const name of ["svg", "caption", "following"]) model.on(`change:${name}`, update);
  model.on("msg:custom", pollSoon);
  update();
  pollSoon();
  return () => {
    model.off("msg:custom", pollSoon);
    clearTimeout(timer);
  };
}

export default {
  render: ({ model, el }) => (model.get("reel") ? scrubber : monitor)(model, el),
};
