const LABEL_WIDTH = 44;

const rounded = (number) => number.toLocaleString(
  "en-US", { notation: "compact", maximumSignificantDigits: 3 });

// A looping agent's calls, one bar each: its history, and above that the room for its output.
class LoopPicture {
  constructor({ agent, limits, calls, title }, view) {
    this.view = view;
    this.calls = calls.map(([step, history, need, kind, name]) => (
      { step, history, need, kind, name }));
    this.fullest = most(this.calls, (call) => call.need);
    this.top = 1.12 * Math.max(1, limits.window, limits.trigger, this.fullest.need);
    const bars = (span) => this.calls.map((call, index) => this.bar(index, ...span(call))).join("");
    this.draw("room", bars((call) => [0, call.need]));
    for (const kind of ["call", "compact"]) {
      this.draw(kind, bars((call) => [0, call.kind === kind ? call.history : 0]));
    }
    this.draw("excess", bars((call) => [limits.window ?? call.need, call.need]));
    for (const [name, limit] of Object.entries(limits).filter(([, each]) => each !== null)) {
      this.draw(name, `M0 ${this.y(limit)}H1000`);
      const label = element("span", name, `${name} ${figure(limit)}`);
      label.style.top = `${this.y(limit)}%`;
      view.querySelector(".plot").append(label);
    }
    view.querySelector(".chart-title").textContent = title ?? `history of ${agent}, call by call`;
    view.querySelector(".axis > :first-child").textContent = this.calls[0].name;
    view.querySelector(".axis > :last-child").textContent = this.calls.at(-1).name;
    this.describe(this.fullest);
    this.label();
    new ResizeObserver(() => this.label()).observe(view.querySelector(".plot"));
  }

  y(amount) {
    return 100 - (100 * amount) / this.top;
  }

  bar(index, from, to) {
    const width = 1000 / this.calls.length;
    const outline = `M${index * width} ${this.y(from)}V${this.y(to)}h${0.85 * width}V${this.y(from)}Z`;
    return to > from ? outline : "";
  }

  draw(name, path) {
    this.view.querySelector(`path.${name}`).setAttribute("d", path);
  }

  // What a call needs stands on its bar: on as many as there is room for, and on the fullest.
  label() {
    const layer = this.view.querySelector(".needs");
    const stride = Math.ceil((LABEL_WIDTH * this.calls.length) / (layer.clientWidth || 1));
    const offset = this.calls.indexOf(this.fullest) % stride;
    layer.replaceChildren(...this.calls.flatMap((call, index) => {
      if (index % stride !== offset) return [];
      const label = element("b", "", rounded(call.need));
      const middle = (100 * (index + 0.425)) / this.calls.length;
      label.style.left = `clamp(${LABEL_WIDTH / 2}px, ${middle}%, 100% - ${LABEL_WIDTH / 2}px)`;
      label.style.top = `${this.y(call.need)}%`;
      return [label];
    }));
  }

  describe(call) {
    const sum = call && `${figure(call.history)} + ${figure(call.need - call.history)} for output`;
    this.view.querySelector(".sum").textContent = (
      call ? `${call.name} sends ${sum} = ${figure(call.need)}` : "no call yet");
  }

  // Outlines the latest call up to a step.
  show(at) {
    const index = this.calls.findLastIndex((call) => call.step <= at);
    this.draw("cursor", index < 0 ? "" : this.bar(index, 0, this.calls[index].need));
    this.describe(this.calls[index]);
  }
}
