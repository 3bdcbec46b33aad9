// The browser's half of scrubber.py.

const PLAY_MS = 650;

function scrubber(el, { pieces, frames, captions }) {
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
  // JupyterLab takes the focus away at any key, and would fold a heading at an arrow.
  slider.dataset.lmSuppressShortcuts = true;
  slider.onkeydown = (event) => {
    const distance = { ArrowLeft: -1, ArrowRight: 1, Home: -last, End: last }[event.key];
    if (distance === undefined) return;
    event.preventDefault();
    event.stopPropagation();
    step(distance);
    slider.focus();
  };
  seek(last);
}
